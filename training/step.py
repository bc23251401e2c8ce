"""One update: a batch to tensors, forward, backward and the optimiser.

Nothing in it makes the host wait for a GPU.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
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
from .adversarial import fgm, hardest
from .distributed import share
from .examples import Example, collate_supervision, collate_targets, filler
from .graphs import Graphed
from .optimiser import clip_and_step, make_optimiser
from .rows import UsedRows
from .settings import TrainSettings
from .sparse_backward import sparse_backward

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
        self.embeddings: UsedRows = model.network.encoder.transformer.get_input_embeddings()
        if settings.adversarial and not self.frozen:
            self.embeddings.rows.requires_grad_()  # FGM reads their gradient, frozen or not.
        self.filler = filler(model)
        self.bfloat16 = settings.precision == "bfloat16" or (
            settings.precision == "auto" and has_bfloat16(model.device)
        )
        # Elsewhere the products are cheaper, and choosing the tokens would make the host wait.
        is_slow = model.device.type == "cpu" and not self.bfloat16
        self.lost_gradient = settings.sparse_backward if is_slow else 0.0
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
        batch, targets, known = self._collate(examples)
        if not self.graphs:
            # A GPU would have to wait for the host's choice, and saves little on fewer posts.
            choosing = self.model.device.type == "cpu" and not self.frozen
            figures = self._gradients(batch, targets, known, examples if choosing else ())
        elif sum(len(pack.ids) for pack in batch.packs) > _MOST_TOKENS_IN_A_GRAPH:
            figures = self.graphs.eagerly(batch, targets, known)
        else:
            figures = self.graphs(*bucketed(batch, targets), known)
        norm = clip_and_step(self.schedule, self.settings.max_gradient_norm)
        return _over_workers(figures) | {"train/gradient_norm": norm}

    def precision(self) -> torch.autocast:
        kind = self.model.device.type
        return torch.autocast(kind, torch.bfloat16, enabled=self.bfloat16, cache_enabled=False)

    def _collate(self, examples: Sequence[Example]) -> tuple[Batch, Targets, Supervision]:
        device, size = self.model.device, self.settings.batch_size if self.graphs else len(examples)
        part = share(examples, size, self.filler)
        batch = self.model.collate([example.passage for example in part], self.pictures)
        return batch, collate_targets(part, device), collate_supervision(part, self.bank, device)

    def _gradients(
        self, batch: Batch, targets: Targets, known: Supervision, examples: Sequence[Example] = ()
    ) -> dict[str, Tensor]:
        """Given the batch's `examples`, the adversarial pass takes only the hardest."""
        self.model.network.zero_grad(set_to_none=not self.graphs)
        figures, weight = self._pass(batch, targets, known), 1.0
        if distance := self.settings.adversarial:
            count = max(1, round(self.settings.adversarial_share * len(examples)))
            if count < len(examples):
                batch, targets, known = self._collate(hardest(examples, self.embeddings, count))
                weight = count / len(examples)
            with self.frozen.fgm(distance) if self.frozen else fgm(self.embeddings.rows, distance):
                self._pass(batch, targets, known, weight)
        return figures

    def _pass(
        self, batch: Batch, targets: Targets, known: Supervision, weight: float = 1.0
    ) -> dict[str, Tensor]:
        blocks = self.model.network.encoder.blocks
        with self.precision(), sparse_backward(blocks, self.lost_gradient):
            figures = self.objective(batch, targets, known)
        (weight * figures["train/loss"]).backward()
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
