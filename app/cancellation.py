"""Stopping a forward pass whose answer nobody waits for any more."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from torch import nn

# Set by whoever runs the model, for its own thread.
is_abandoned: ContextVar[Callable[[], bool]] = ContextVar("is_abandoned", default=lambda: False)


class Abandoned(Exception):
    pass


def make_cancellable(network: nn.Module) -> None:
    """Looks before each encoder layer and each other part, since one long text takes minutes."""
    lists = (module for module in network.modules() if isinstance(module, nn.ModuleList))
    parts = (grandchild for child in network.children() for grandchild in child.children())
    for module in {*parts, *(layer for layers in lists for layer in layers)}:
        module.register_forward_pre_hook(_stop_if_abandoned)


def _stop_if_abandoned(*_: Any) -> None:
    if is_abandoned.get()():
        raise Abandoned
