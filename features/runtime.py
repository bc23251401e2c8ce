"""How an extractor runs here: its device, its precision, and how many pictures go at once."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_weights

from .declaration import Precision
from .layers import Int8Conv, Int8Linear, PackedLinear, TanhGelu, swap

_AT_ONCE = 16


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype
    int8: bool
    batched: bool

    @classmethod
    def of(cls, lowest: Precision, device: torch.device) -> "Runtime":
        """The fastest that the device has: half precision on CUDA, and 8 bits on an x86 CPU."""
        half = device.type == "cuda" and lowest != "float32"
        dtype = torch.float16 if half else torch.float32
        return cls(device, dtype, lowest == "int8" and _x86(device), device.type != "cpu")

    @property
    def precision(self) -> Precision:
        return "int8" if self.int8 else "float32" if self.dtype == torch.float32 else "half"

    def prepare(self, model: Any) -> Any:
        _fold_norms(model)
        for module in model.modules():
            if isinstance(module, nn.Conv2d):  # torch has this layout for no other rank.
                module.weight.data = module.weight.data.contiguous(
                    memory_format=torch.channels_last
                )
        return model.to(device=self.device, dtype=self.dtype)

    def quantise_linears(self, part: nn.Module) -> None:
        if self.int8:
            from transformers.activations import GELUTanh

            swap(part, nn.Linear, Int8Linear)
            swap(part, GELUTanh, lambda _: TanhGelu())

    def quantise_convolutions(self, *parts: nn.Module) -> None:
        if self.int8:
            swap(nn.ModuleList(parts), nn.Conv2d, Int8Conv)

    def in_batches(
        self,
        subjects: Sequence[Any],
        preprocess: Callable[[Any], Tensor],
        run: Callable[[Tensor], Sequence[Any]],
    ) -> list[list[Any]]:
        """`preprocess` gives a subject's pixels (images, 3, h, w), and `run` a result per image.

        A CPU is fastest on one subject at a time. A GPU takes those of one shape together, while
        threads preprocess the next.
        """
        results: dict[int, list[Any]] = {}

        def finish(group: dict[int, Tensor]) -> None:
            batch = torch.cat([pixels.to(self.device) for pixels in group.values()])
            with torch.inference_mode():
                found = iter(run(batch.to(dtype=self.dtype, memory_format=torch.channels_last)))
            results.update({n: list(islice(found, len(pixels))) for n, pixels in group.items()})

        groups: dict[Any, dict[int, Tensor]] = {}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for n, pixels in enumerate((pool.map if self.batched else map)(preprocess, subjects)):
                groups.setdefault(shape := pixels.shape[1:], {})[n] = pixels
                if not self.batched or len(groups[shape]) == _AT_ONCE:
                    finish(groups.pop(shape))
        for group in groups.values():
            finish(group)
        return [results[index] for index in range(len(subjects))]


def channels_first(picture: Image.Image) -> Tensor:
    """(1, 3, h, w), in 8 bits: a quarter of the bytes for a GPU to take."""
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1)[None]


def normalised(pixels: Tensor, mean: Sequence[float], std: Sequence[float]) -> Tensor:
    """From values between 0 and 255."""
    centre, spread = pixels.new_tensor([mean, std])[..., None, None]
    return (pixels / 255 - centre) / spread


def pack_linears(part: nn.Module) -> None:
    """For inference, where `part` is in single precision on an x86 CPU."""
    weights = next(part.parameters())
    if _x86(weights.device) and weights.dtype == torch.float32:
        swap(part, nn.Linear, PackedLinear)


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than single precision."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = getattr(torch.cpu, "get_capabilities", dict)()  # torch 2.10 cannot tell.
    return device.type == "cpu" and bool(capabilities.get("avx512_bf16"))


def _x86(device: torch.device) -> bool:
    return device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def _fold_norms(model: nn.Module) -> None:
    """A fixed batch norm becomes a part of the convolution before it."""
    for parent, conv, name, norm in list(_normed_convolutions(model)):
        statistics = (norm.running_mean, norm.running_var, getattr(norm, "eps", 1e-5))
        conv.weight, conv.bias = fuse_conv_bn_weights(
            conv.weight, conv.bias, *statistics, norm.weight, norm.bias
        )
        parent.set_submodule(name, nn.Identity())


def _normed_convolutions(model: nn.Module) -> Iterator[tuple[nn.Module, nn.Conv2d, str, Any]]:
    for parent in model.modules():
        for (_, conv), (name, norm) in pairwise(parent.named_children()):
            # Other norms, such as timm's BatchNormAct2d, do more than normalise.
            plain = type(norm).__name__ in ("BatchNorm2d", "DetrFrozenBatchNorm2d")
            if type(conv) is nn.Conv2d and plain:
                yield parent, conv, name, norm
