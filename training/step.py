"""One update: a batch to tensors, forward, backward and the optimiser.

Nothing in it makes the host wait for a GPU.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.parallel import DistributedDataParallel

from ..batching.buckets import bucketed
from ..batching.pictures import PictureTable
from ..corpus.errors import SidelightError
from ..features.bank import Bank
from ..features.layers import swap
from ..features.runtime import has_bfloat16
from ..inference.model import Model
from ..models.distributed import total, worker_count
from ..models.dropout import Dropout
from ..models.encoder import PackedEncoder
from ..models.frozen import FrozenLayers
from ..models.inputs import Batch, Supervision, Targets
from ..models.network import Network
from .distributed import share
from .examples import Example, collate_supervision, collate_targets, filler
from .graphs import Graphed
from .optimiser import clip_and_step, make_optimiser
from .settings import TrainSettings

# A larger batch keeps a GPU busy anyway, and padding it could cost more memory than there is.
_MOST_TOKENS_IN_A_GRAPH = 2048


class _Objective(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch, targets: Targets, known: Supervision) -> dict[str, Tensor]:
        losses = self.network.losses(batch, targets, known)
        return (
            {"train/loss": torch.stack([part.float() for part in losses.parts.values()]).sum()}
            | {f"train/{name}_loss": part for name, part in losses.parts.items()}
            | {f"mined/{name}": count for name, count in losses.counts.items()}
        )


class Stepper:
    def __init__(
        self,
        model: Model,
        pictures: PictureTable,
        bank: Bank | None,
        settings: TrainSettings,
        steps: int,
        objective: nn.Module | None = None,
    ) -> None:
        """`objective` stands in for the network's own losses, and is called as `_Objective` is."""
        self.model, self.pictures, self.bank, self.settings = model, pictures, bank, settings
        self.frozen = _freeze(model.network, settings) if settings.frozen_layers else None
        self.schedule = make_optimiser(model.network, settings, steps)
        self.rows: Tensor = model.network.encoder.transformer.get_input_embeddings().rows
        if settings.adversarial and not self.frozen:
            self.rows.requires_grad_()  # FGM reads their gradient, even if they are frozen.
        self.filler = filler(model)
        self.bfloat16 = settings.precision == "bfloat16" or (
            settings.precision == "auto" and has_bfloat16(model.device)
        )
        self.objective: nn.Module = objective or _Objective(model.network)
        if worker_count() > 1:
            self.objective = DistributedDataParallel(
                self.objective, broadcast_buffers=False, find_unused_parameters=True
            )
        if model.device.type == "cpu":
            swap(model.network, nn.Dropout, lambda module: Dropout(module.p).train(module.training))
        self.graphs = Graphed(self._gradients) if _wants_graphs(settings, model) else None
        if self.graphs and bank:
            self.bank = replace(bank, index=None)  # A graph cannot hold FAISS's search.

    def __call__(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        device, size = self.model.device, self.settings.batch_size if self.graphs else len(examples)
        part = share(examples, size, self.filler)
        batch = self.model.collate([example.passage for example in part], self.pictures)
        targets, known = collate_targets(part, device), collate_supervision(part, self.bank, device)
        if not self.graphs:
            figures = self._gradients(batch, targets, known)
        elif sum(len(pack.ids) for pack in batch.packs) > _MOST_TOKENS_IN_A_GRAPH:
            figures = self.graphs.eagerly(batch, targets, known)
        else:
            figures = self.graphs(*bucketed(batch, targets), known)
        norm = clip_and_step(self.schedule, self.settings.max_gradient_norm)
        return _over_workers(figures) | {"train/gradient_norm": norm}

    def precision(self) -> torch.autocast:
        kind = self.model.device.type
        return torch.autocast(kind, torch.bfloat16, enabled=self.bfloat16, cache_enabled=False)

    def _gradients(self, batch: Batch, targets: Targets, known: Supervision) -> dict[str, Tensor]:
        self.model.network.zero_grad(set_to_none=not self.graphs)
        figures = self._pass(batch, targets, known)
        if distance := self.settings.adversarial:
            with self.frozen.fgm(distance) if self.frozen else _fgm(self.rows, distance):
                self._pass(batch, targets, known)
        return figures

    def _pass(self, batch: Batch, targets: Targets, known: Supervision) -> dict[str, Tensor]:
        with self.precision():
            figures = self.objective(batch, targets, known)
        figures["train/loss"].backward()
        return {name: value.detach() for name, value in figures.items()}


def _freeze(network: Network, settings: TrainSettings) -> FrozenLayers | None:
    encoder, count = network.encoder, settings.frozen_layers
    if count >= (layers := len(encoder.blocks)):
        raise SidelightError(
            f"train.frozen_layers is {count}, which leaves none of the encoder's {layers} "
            "separate layers to learn. Lower it."
        )
    for parameter, depth in encoder.depths().items():
        if depth >= layers - count:
            parameter.requires_grad_(False)
    if not isinstance(encoder, PackedEncoder):
        return None
    frozen = encoder.frozen = FrozenLayers(encoder, min(count, network.layers_below_prefix))
    frozen.outputs = [] if settings.adversarial else None
    return frozen


@contextmanager
def _fgm(weights: Tensor, distance: float) -> Iterator[None]:
    """The fast gradient method: for a while, `weights` lie where the loss rises the most."""
    assert weights.grad is not None
    values = weights.detach()
    before = values.clone()
    values.add_(F.normalize(weights.grad.flatten(), dim=0).view_as(values), alpha=distance)
    yield
    values.copy_(before)


def _wants_graphs(settings: TrainSettings, model: Model) -> bool:
    if settings.cuda_graphs != "auto":
        return settings.cuda_graphs
    network = model.network
    all_ours = isinstance(network.encoder, PackedEncoder) and not network.settings.plugin_module
    return model.device.type == "cuda" and worker_count() == 1 and all_ours


def check_graphs(settings: TrainSettings, device: torch.device) -> None:
    if settings.cuda_graphs is True and (device.type != "cuda" or worker_count() > 1):
        raise SidelightError("train.cuda_graphs needs one CUDA GPU and one worker. Set it to auto.")


def _over_workers(figures: dict[str, Tensor]) -> dict[str, Tensor]:
    if worker_count() == 1:
        return figures
    sums = total(torch.stack([value.float() for value in figures.values()]))
    return {
        name: value / worker_count() if name.startswith("train/") else value
        for name, value in zip(figures, sums, strict=True)
    }
