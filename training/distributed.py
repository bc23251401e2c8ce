"""Training under torchrun: joining the other workers, and each one's share of a batch."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed as dist

from ..models.distributed import worker_count

# The others wait while the first scores the dev split.
_PATIENCE = timedelta(hours=6)


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """This worker's own device. Outside torchrun, the one given."""
    if not dist.is_torchelastic_launched():
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield device
    finally:
        dist.destroy_process_group()


def rank() -> int:
    """Worker 0 alone scores, logs and writes."""
    return dist.get_rank() if dist.is_initialized() else 0


def share[Item](batch: Sequence[Item], size: int, filler: Item) -> list[Item]:
    """This worker's part of a batch that is filled up to at least `size`. All are equally long."""
    part = list(batch[rank() :: worker_count()])
    return part + [filler] * (-(-size // worker_count()) - len(part))


def from_the_first[Item](read: Callable[[], Item]) -> Item:
    """What worker 0 reads, since other machines need not have its files."""
    box = [read() if rank() == 0 else None]
    if dist.is_initialized():
        dist.broadcast_object_list(box)
    return box[0]  # pyright: ignore[reportReturnType]
