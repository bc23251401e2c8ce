"""Replaying a step's forward and backward pass as one CUDA graph per shape of batch.

At the papers' batch sizes a GPU waits for Python to launch a step's many small kernels.
"""

from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

Figures = dict[str, Tensor]
Replay = Callable[[], Figures]
# Each graph keeps its inputs, so the rare shapes of a long tail run eagerly.
_MOST_GRAPHS = 24
_WARM_UP_STEPS = 3


class CudaRecorder:
    def __init__(self) -> None:
        # Graphs never run at the same time, and so can share their working memory.
        self.pool, self.stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()

    def warm_up(self, work: Replay) -> Figures:
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            figures = work()
        torch.cuda.current_stream().wait_stream(self.stream)
        return figures

    def record(self, work: Replay) -> Replay:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self.pool, self.stream):
            figures = work()

        def replay() -> Figures:
            graph.replay()
            return {name: value.clone() for name, value in figures.items()}

        return replay


class Graphed:
    """`work` takes frozen dataclasses of tensors, and must keep its gradients in place."""

    def __init__(self, work: Callable[..., Figures]) -> None:
        self.work, self.recorder = work, CudaRecorder()
        self.seen: dict[Any, int] = {}
        self.graphs: dict[Any, tuple[list[Tensor], Replay]] = {}

    def eagerly(self, *inputs: Any) -> Figures:
        return self.recorder.warm_up(lambda: self.work(*inputs))

    def __call__(self, *inputs: Any) -> Figures:
        tensors = list(_tensors(inputs))
        shape = tuple(tensor.shape for tensor in tensors)
        self.seen[shape] = self.seen.get(shape, 0) + 1
        if shape not in self.graphs:
            if self.seen[shape] <= _WARM_UP_STEPS or len(self.graphs) >= _MOST_GRAPHS:
                return self.eagerly(*inputs)
            self.graphs[shape] = tensors, self.recorder.record(lambda: self.work(*inputs))
        fixed, replay = self.graphs[shape]
        for buffer, tensor in zip(fixed, tensors, strict=True):
            if buffer is not tensor:  # The bank is the same at every step.
                buffer.copy_(tensor)
        return replay()


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, tuple) or is_dataclass(value) or isinstance(value, SimpleNamespace):
        for part in value if isinstance(value, tuple) else vars(value).values():
            yield from _tensors(part)
