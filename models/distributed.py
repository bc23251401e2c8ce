"""Under torchrun each worker holds a share of the batch. These make the losses those of the whole.

With one worker they change nothing. No gradient passes through them.
"""

from torch import Tensor
from torch import distributed as dist


def worker_count() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def total(tensor: Tensor) -> Tensor:
    if not dist.is_initialized():
        return tensor
    summed = tensor.detach().clone()
    dist.all_reduce(summed)
    return summed


def gathered(tensor: Tensor) -> Tensor:
    """All workers' rows, which must be equally many."""
    if not dist.is_initialized():
        return tensor
    rows = tensor.new_empty(worker_count() * len(tensor), *tensor.shape[1:])
    dist.all_gather(list(rows.chunk(worker_count())), tensor.detach().contiguous())
    return rows


def divisor(count: Tensor) -> Tensor:
    """What a worker's sum is divided by, so that the mean over workers is the mean over items."""
    return total(count).clamp(min=1) / worker_count()
