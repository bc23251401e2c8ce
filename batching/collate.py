"""Passages to one batch: their windows packed end to end, and their words padded."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..models.inputs import Batch, Pack, Pairs
from .context import Context
from .passages import Passage
from .pictures import PictureTable, move
from .tokens import WordTokenizer, split_windows

# Bounds the encoder's memory on a very long text.
_TOKENS_PER_PACK = 8192


def collate(
    passages: Sequence[Passage],
    tokenizer: WordTokenizer,
    max_length: int,
    pictures: PictureTable,
    context: Context | None = None,
) -> Batch:
    """`max_length` counts a window's tokens, without its first, its last and its context."""
    device, inputs = pictures.device, pictures.load([passage.pictures for passage in passages])
    windows: list[tuple[int, list[int]]] = []
    words: list[list[int]] = []
    tokens = 0
    for owner, passage in enumerate(passages):
        words.append([])
        ending = [tokenizer.last, *(context.token_ids(inputs[owner], tokenizer) if context else ())]
        for window in split_windows(
            [len(token_ids) for token_ids in passage.token_ids], max_length
        ):
            ids = [tokenizer.first]
            for word in window.seen:
                if word in window.kept:
                    words[-1].append(tokens + (len(ids) if passage.token_ids[word] else 0))
                ids.extend(passage.token_ids[word])
            windows.append((owner, ids + ending))
            tokens += len(ids) + len(ending)
    similar = [passage.similar for passage in passages if passage.similar is not None]
    return Batch(
        packs=tuple(_pack(part, device) for part in _portions(windows)),
        words=move(pad(words), device),
        mask=move(_mask([len(row) for row in words]), device),
        similar=move(pad_sequence(similar, batch_first=True), device) if similar else None,
        pictures=pictures.stack(inputs),
    )


def collate_pairs(pairs: Sequence[tuple[int, range, range]], device: torch.device) -> Pairs:
    """Each pair is a passage's index in the batch, and two ranges of its words."""
    rows = [(post, a.start, a.stop, b.start, b.stop) for post, a, b in pairs]
    table = move(torch.tensor(rows, dtype=torch.long).reshape(-1, 5), device)
    return Pairs(table[:, 0], table[:, 1:3], table[:, 3:])


def pad(rows: Sequence[Sequence[int]]) -> Tensor:
    longest = max(map(len, rows))
    return torch.tensor([[*row, *[0] * (longest - len(row))] for row in rows], dtype=torch.long)


def _mask(lengths: Sequence[int]) -> Tensor:
    return torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]


def _portions(windows: list[tuple[int, list[int]]]) -> Iterator[list[tuple[int, list[int]]]]:
    portion, size = [], 0
    for window in windows:
        if portion and size + len(window[1]) > _TOKENS_PER_PACK:
            yield portion
            portion, size = [], 0
        portion.append(window)
        size += len(window[1])
    yield portion


def _pack(windows: list[tuple[int, list[int]]], device: torch.device) -> Pack:
    lengths = [len(ids) for _, ids in windows]
    mask = _mask(lengths)
    positions = torch.arange(mask.shape[1]).expand_as(mask)
    starts = torch.tensor([0, *accumulate(lengths[:-1])])
    return Pack(
        ids=move(torch.tensor([token for _, ids in windows for token in ids]), device),
        positions=move(positions[mask], device),
        rows=move((starts[:, None] + positions) * mask, device),
        mask=move(mask, device),
        unpad=move(mask.flatten().nonzero()[:, 0], device),
        owners=move(torch.tensor([owner for owner, _ in windows]), device),
    )
