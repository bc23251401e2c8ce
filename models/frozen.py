"""The encoder's lowest layers, when they do not learn: their states are computed once."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.nn import functional as F

from .encoder import PackedEncoder, TextEncoder
from .inputs import Pack

# About 700,000 tokens of a base encoder. Those beyond are computed at each step.
_MOST_BYTES = 2 * 2**30
# FGM's distance of 1 is about this share of the length of one of RoBERTa's embeddings.
_SHARE_OF_A_STATE = 0.3


class FrozenLayers:
    """They run without dropout.

    Only evaluation mode adds to the cache. Its batches are always the same, so a run that carries
    on from a checkpoint has the same states, to the last bit.
    """

    def __init__(self, encoder: PackedEncoder, layers: int) -> None:
        self.encoder, self.layers = encoder, layers
        self.cache: dict[bytes, Tensor] = {}
        self.size = 0
        self.outputs: list[Tensor] | None = None  # For FGM: this step's, with their gradients.
        self._perturbed: list[Tensor] = []

    @property
    def is_full(self) -> bool:
        return self.size >= _MOST_BYTES

    def __call__(self, pack: Pack) -> Tensor:
        if self._perturbed:
            return self._perturbed.pop(0)
        states = self._cached(pack) if pack.ids.is_cpu else self._computed(pack)
        if self.encoder.training and self.outputs is not None:
            self.outputs.append(states.requires_grad_())
        return states

    @contextmanager
    def fgm(self, distance: float) -> Iterator[None]:
        """For one more pass over the same batch, the states lie where the loss rises the most."""
        assert self.outputs
        states = torch.cat([output.detach() for output in self.outputs])
        gradient = torch.cat([output.grad for output in self.outputs])  # type: ignore
        length = distance * _SHARE_OF_A_STATE * states.norm(dim=1).mean()
        states = states + length * F.normalize(gradient.flatten(), dim=0).view_as(states)
        self._perturbed = list(states.split([len(output) for output in self.outputs]))
        self.outputs.clear()
        yield
        assert not self._perturbed

    @torch.no_grad()
    def _computed(self, pack: Pack) -> Tensor:
        encoder = self.encoder
        for part in (encoder.transformer.embeddings, *encoder.blocks[: self.layers]):
            part.eval()
        return encoder.through(slice(self.layers), encoder.embed(pack), pack=pack, prefix=None)[0]

    def _cached(self, pack: Pack) -> Tensor:
        lengths = pack.mask.sum(dim=1).tolist()
        windows = [ids.numpy().tobytes() for ids in pack.ids.split(lengths)]
        if not all(window in self.cache for window in windows):
            states = self._computed(pack)
            if self.encoder.training or self.is_full:
                return states
            self.size += states.nbytes
            for window, part in zip(windows, states.split(lengths), strict=True):
                self.cache.setdefault(window, part)
        return torch.cat([self.cache[window] for window in windows])


@contextmanager
def reusing_states(encoder: TextEncoder, layers: int) -> Iterator[None]:
    """While predicting on the same tokens again, these lowest layers run only once."""
    if not isinstance(encoder, PackedEncoder):
        yield
        return
    encoder.frozen = FrozenLayers(encoder, layers)
    try:
        yield
    finally:
        encoder.frozen = None
