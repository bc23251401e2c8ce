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
            pairs=Pairs(*(_grown(own, 0, count) for own in vars(pairs).values())),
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
    places = pack.places // had * longest + pack.places % had
    return Pack(
        ids=_grown(pack.ids, 0, windows * longest),
        positions=_grown(pack.positions, 0, windows * longest),
        rows=_grown(_grown(pack.rows, 1, longest), 0, windows),
        # Nothing reads an added window, and yet its attention must have a key.
        mask=_grown(_grown(pack.mask, 1, longest), 0, windows, True),
        places=_grown(places, 0, windows * longest),
        owners=_grown(pack.owners, 0, windows),
    )


def _bucketed_pictures(pictures: Pictures) -> Pictures:
    def along(feature: Masked | None, axis: int, smallest: int) -> Masked | None:
        if feature is None:
            return None
        size = _bucket(feature.mask.shape[axis], smallest)
        return Masked(_grown(feature.values, axis, size), _grown(feature.mask, axis, size))

    return replace(
        pictures,
        regions=along(pictures.regions, 1, 4),
        vit=along(pictures.vit, 1, 4),
        captions=along(along(pictures.captions, 1, 1), 2, _SMALLEST),
    )
