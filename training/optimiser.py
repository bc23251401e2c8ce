"""AdamW with a linear warm-up and decay, slower in lower layers and faster in new ones."""

import torch
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR

from ..models.network import Network
from .settings import TrainSettings

_LARGEST_FACTOR = 100


def make_optimiser(network: Network, settings: TrainSettings, steps: int) -> LambdaLR:
    """The schedule, whose `optimizer` is the optimiser."""
    depths = network.encoder.depths()
    speeds = {parameter: settings.layer_decay**depth for parameter, depth in depths.items()}
    if network.entities:
        factor = _entity_rate_factor(settings, len(network.labels.entities))
        speeds |= dict.fromkeys(network.entities.emit.parameters(), factor)
    groups: dict[tuple[float, bool], list[torch.nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        if not parameter.requires_grad:
            continue
        # Decay would also wear down the scores by which the CRF forbids transitions.
        decays = parameter.dim() > 1 and not name.startswith("entities.crf.")
        speed = speeds.get(parameter, settings.head_rate_factor)
        groups.setdefault((speed, decays), []).append(parameter)
    optimiser = torch.optim.AdamW(
        [
            {
                "params": parameters,
                "lr": settings.learning_rate * speed,
                "weight_decay": settings.weight_decay if decays else 0.0,
            }
            for (speed, decays), parameters in groups.items()
        ],
        fused=True,
    )
    warmup = round(settings.warmup * steps)

    def share(step: int) -> float:
        return (step + 1) / warmup if step < warmup else (steps - step) / max(1, steps - warmup)

    return LambdaLR(optimiser, share)


def _entity_rate_factor(settings: TrainSettings, labels: int) -> float:
    """The more labels there are, the fewer updates see each one."""
    if settings.entity_rate_factor != "auto":
        return settings.entity_rate_factor
    return max(settings.head_rate_factor, min(labels, _LARGEST_FACTOR))


def clip_and_step(schedule: LambdaLR, largest_norm: float) -> Tensor:
    """Returns the gradient's norm before clipping."""
    optimiser = schedule.optimizer
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    norm = torch.nn.utils.clip_grad_norm_(parameters, largest_norm)
    optimiser.step()
    schedule.step()
    return norm
