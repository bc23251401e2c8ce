"""An inverted-file index for a bank that is too large to scan at every step."""

import logging
import math
from typing import Any

import torch
from torch import Tensor

log = logging.getLogger(__name__)

_RECALL, _QUERIES, _NEIGHBOURS = 0.97, 128, 64


def approximate_index(vectors: Tensor) -> Any:
    """Its codes have 8 bits a number. It searches as few lists as give a sample of the vectors
    97% of their true neighbours, so a bank without clusters is slower, and no less right.
    """
    import faiss

    count, width = vectors.shape
    log.info("Indexing the bank's %d rows.", count)
    lists = int(2 * math.sqrt(count))
    index: Any = faiss.index_factory(width, f"IVF{lists},SQ8", faiss.METRIC_INNER_PRODUCT)
    index.cp.min_points_per_centroid = index.cp.max_points_per_centroid = min(40, count // lists)
    index.train(vectors.numpy())
    index.add(vectors.numpy())
    queries = vectors[:: max(1, count // _QUERIES)].contiguous()
    nearest = nearest_rows(vectors, queries, _NEIGHBOURS)
    while index.nprobe < lists and recall(index, queries, nearest) < _RECALL:
        index.nprobe *= 2
    return index


def nearest_rows(vectors: Tensor, queries: Tensor, count: int) -> Tensor:
    """Exactly, by a scan of every row."""
    return (queries @ vectors.T).topk(count, dim=1).indices


def recall(index: Any, queries: Tensor, nearest: Tensor) -> float:
    """The share of the queries' `nearest` rows that the index finds."""
    found = torch.from_numpy(index.search(queries.numpy(), nearest.shape[1])[1])
    return (nearest[:, :, None] == found[:, None]).any(dim=2).float().mean().item()
