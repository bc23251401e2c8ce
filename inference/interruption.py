"""Points in a forward pass at which its thread may pause or stop: one long text takes minutes."""

from collections.abc import Callable
from contextvars import ContextVar

from torch import nn

# Set by whoever runs the model, for its own thread. It may block, or raise.
between_layers: ContextVar[Callable[[], None]] = ContextVar("between_layers", default=lambda: None)


def make_interruptible(network: nn.Module) -> None:
    """Before each encoder layer, and each part of the prefix, the fusion and the heads."""
    lists = (module for module in network.modules() if isinstance(module, nn.ModuleList))
    parts = (grandchild for child in network.children() for grandchild in child.children())
    for module in {*parts, *(layer for layers in lists for layer in layers)}:
        module.register_forward_pre_hook(lambda *_: between_layers.get()())
