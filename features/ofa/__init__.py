"""An inference-only OFA captioner (Wang et al., 2022) that reads the released checkpoints."""

from .captioner import OfaCaptioner
from .checkpoint import FILES

__all__ = ["FILES", "OfaCaptioner"]
