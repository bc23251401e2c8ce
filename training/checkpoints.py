"""One checkpoint per project, so that a stopped run carries on to the same weights."""

import json
import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from ..corpus.atomic import replacing
from ..corpus.errors import SidelightError
from .distributed import from_the_first

log = logging.getLogger(__name__)

# A checkpoint of a base encoder is 1.5 GB, so it is written rarely.
_SECONDS_BETWEEN = "300"


@dataclass
class Progress:
    """`totals` sums the figures of the epoch under way, and `history` has the finished ones'."""

    step: int = 0
    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    best_score: float = -1.0
    best_state: dict[str, Tensor] = field(default_factory=dict)
    totals: dict[str, Tensor] = field(default_factory=dict)


class Checkpoint:
    def __init__(self, path: Path, identify: Callable[[], str]) -> None:
        """`identify` hashes all that training depends on. It is called only when needed."""
        self.path, self.identify = path, cache(identify)
        self.saved_at = time.monotonic()
        seconds = os.environ.get("SIDELIGHT_CHECKPOINT_SECONDS", _SECONDS_BETWEEN)
        if not seconds.isdecimal():
            raise SidelightError(f"SIDELIGHT_CHECKPOINT_SECONDS is {seconds}. Give a whole number.")
        self.seconds = int(seconds)

    def save_if_due(self, progress: Progress, network: nn.Module, schedule: LambdaLR) -> None:
        if time.monotonic() - self.saved_at < self.seconds:
            return
        optimiser = schedule.optimizer.state_dict()
        groups = {
            "network": network.state_dict(),
            "best": progress.best_state,
            "totals": progress.totals,
        } | {f"optimiser {number}": state for number, state in optimiser["state"].items()}
        facts = {
            "progress": {k: v for k, v in vars(progress).items() if not isinstance(v, dict)},
            "totals": list(progress.totals),
            "groups": optimiser["param_groups"],
            "schedule": schedule.state_dict(),
        }
        tensors = {
            f"{g}:{k}": v.cpu().contiguous()
            for g, group in groups.items()
            for k, v in group.items()
        }
        with replacing(self.path) as scratch:
            save_file(tensors, scratch, {"run": self.identify(), "facts": json.dumps(facts)})
        self.saved_at = time.monotonic()

    def restore(self, network: nn.Module, schedule: LambdaLR) -> Progress:
        """From the start, unless there is a whole checkpoint of this very run."""
        saved = from_the_first(self._read)
        if saved is None:
            return Progress()
        facts, groups = saved
        network.load_state_dict(groups["network"])
        state = {
            int(g.split()[1]): group for g, group in groups.items() if g.startswith("optimiser")
        }
        schedule.optimizer.load_state_dict({"state": state, "param_groups": facts["groups"]})
        schedule.load_state_dict(facts["schedule"])
        device = next(network.parameters()).device
        totals = {name: groups["totals"][name].to(device) for name in facts["totals"]}
        log.info("Carrying on from step %d.", facts["progress"]["step"])
        return Progress(**facts["progress"], best_state=groups["best"], totals=totals)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

    def _read(self) -> tuple[dict[str, Any], dict[str, dict[str, Tensor]]] | None:
        try:
            with safe_open(self.path, "pt") as file:
                metadata = file.metadata() or {}
        except (FileNotFoundError, SafetensorError):
            return None
        if metadata.get("run") != self.identify():
            log.info("The checkpoint is of other settings or data, so training starts afresh.")
            return None
        groups = {"best": {}, "totals": {}}
        for name, tensor in load_file(self.path).items():
            group, _, key = name.partition(":")
            groups.setdefault(group, {})[key] = tensor.clone()
        return json.loads(metadata["facts"]), groups
