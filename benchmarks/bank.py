"""A training step's search of DEHA's bank, at 10,000 rows and at a million. It needs 12 GiB."""

import statistics
import time
from collections.abc import Iterator

import faiss
import torch
from torch import Tensor
from torch.nn import functional as F

from sidelight.features.approximate import nearest_rows, recall
from sidelight.features.bank import Bank, searchable, vectors_of

from .harness import Folders, Row, seconds_each

_WIDTH, _TOPICS, _BATCH, _NEIGHBOURS = 2048, 500, 16, 64


def _vectors(topics: Tensor, count: int) -> Tensor:
    """Each is one of the topics, and as much noise."""
    return F.normalize(torch.randn(count, _WIDTH) + topics[torch.randint(_TOPICS, [count])])


def rows(folders: Folders) -> Iterator[Row]:
    torch.manual_seed(0)
    topics, milliseconds = torch.randn(_TOPICS, _WIDTH), []
    queries = _vectors(topics, 20 * _BATCH)
    for count in (10_000, 1_000_000):
        flat = faiss.IndexFlatIP(_WIDTH)
        flat.codes.resize(count * flat.code_size)
        flat.ntotal = count
        vectors = vectors_of(flat)
        for part in vectors.split(10_000):
            part.copy_(_vectors(topics, len(part)))
        start = time.perf_counter()
        index = searchable(flat, vectors, torch.device("cpu"))
        indexing, bank = time.perf_counter() - start, Bank(*[vectors] * 4, index)
        seconds = seconds_each(
            lambda q, bank=bank: bank.search(q, _NEIGHBOURS), queries.split(_BATCH)
        )
        milliseconds.append(1000 * statistics.median(seconds))
    yield Row(
        "a step's search of a million rows", milliseconds[1], "ms", "of 10,000", milliseconds[0]
    )
    found = recall(index, queries, nearest_rows(vectors, queries, _NEIGHBOURS))
    yield Row(f"its recall, from {index.nprobe} lists", 100 * found, "%")
    yield Row("making its index", indexing, "s")
