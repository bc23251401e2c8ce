"""Padding a training batch to one of a few fixed shapes, as CUDA graphs need. No loss changes."""

from dataclasses import replace

from torch import Tensor
from torch.nn import functional as F

from ..models.inputs import Batch, Masked, Pack, Pairs, Pictures, Targets

_SMALLEST = 32
_IGNORED = -100  # by cross_entropy


def bucketed(batch: Batch, targets: Targets) -> tuple[Batch, Targets]:
    # Words index the tokens of all packs end to end, so only the last pack may grow.
    *earlier, last = batch.packs
    last = _bucketed_pack(last)
    words = max(last.rows.shape[1], _bucket(batch.mask.shape[1]))
    pairs, count = targets.pairs, _bucket(len(targets.relations))
    return (
        Batch(
            packs=(*earlier, last),
            words=_grown(batch.words, 1, words),
            mask=_grown(batch.mask, 1, words),
            similar=None if batch.similar is None else _grown(batch.similar, 1, words),
            pictures=_bucketed_pictures(batch.pictures),
        ),
        replace(
            targets,
            tags=_grown(targets.tags, 1, words),
            pairs=Pairs(*(_grown(tensor, 0, count) for tensor in vars(pairs).values())),
            relations=_grown(targets.relations, 0, count, _IGNORED),
        ),
    )


def _bucket(size: int, smallest: int = _SMALLEST) -> int:
    return max(smallest, 1 << (size - 1).bit_length())


def _grown(tensor: Tensor, axis: int, size: int, value: int = 0) -> Tensor:
    return F.pad(
        tensor, [0, 0] * (tensor.dim() - 1 - axis) + [0, size - tensor.shape[axis]], value=value
    )


def _bucketed_pack(pack: Pack) -> Pack:
    had = pack.rows.shape[1]
    windows, longest = _bucket(len(pack.rows), 1), _bucket(had)
    unpad = pack.unpad // had * longest + pack.unpad % had
    return Pack(
        ids=_grown(pack.ids, 0, windows * longest),
        positions=_grown(pack.positions, 0, windows * longest),
        rows=_grown(_grown(pack.rows, 1, longest), 0, windows),
        # Nothing reads an added window, and yet its attention must have a key.
        mask=_grown(_grown(pack.mask, 1, longest), 0, windows, True),
        unpad=_grown(unpad, 0, windows * longest),
        owners=_grown(pack.owners, 0, windows),
    )


def _bucketed_pictures(pictures: Pictures) -> Pictures:
    def bucketed(feature: Masked) -> Masked:
        items = _bucket(feature.mask.shape[1], 4)
        values, mask, picture = (_grown(tensor, 1, items) for tensor in vars(feature).values())
        if mask.dim() == 3:
            values, mask = (_grown(tensor, 2, _bucket(mask.shape[2])) for tensor in (values, mask))
        return Masked(values, mask, picture)

    return Pictures(**{name: bucketed(feature) for name, feature in vars(pictures).items()})
