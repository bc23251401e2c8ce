"""OFA's picture stem: the first three stages of a ResNet v1.5, with frozen statistics."""

import torch
from torch import Tensor, nn
from torch.nn import functional

CHANNELS = 1024
STRIDE = 16

# OFA builds even the two smallest from bottleneck blocks, unlike the ResNets of those names.
_DEPTHS = {
    "resnet18": (2, 2, 2),
    "resnet34": (3, 4, 6),
    "resnet50": (3, 4, 6),
    "resnet101": (3, 4, 23),
    "resnet152": (3, 8, 36),
}


class FrozenBatchNorm(nn.Module):
    """Batch normalisation that needs no count of batches, which a frozen stem does not save."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))
        self.running_mean = nn.Buffer(torch.zeros(channels))
        self.running_var = nn.Buffer(torch.ones(channels))

    def forward(self, x: Tensor) -> Tensor:
        return functional.batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias)


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, *, stride: int = 1) -> None:
        super().__init__()
        inner = outputs // 4
        self.conv1, self.bn1 = _normed_conv(inputs, inner, size=1)
        self.conv2, self.bn2 = _normed_conv(inner, inner, size=3, stride=stride)
        self.conv3, self.bn3 = _normed_conv(inner, outputs, size=1)
        self.downsample = (
            nn.Identity()
            if inputs == outputs
            else nn.Sequential(*_normed_conv(inputs, outputs, size=1, stride=stride))
        )

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn1(self.conv1(x)).relu_()
        y = self.bn2(self.conv2(y)).relu_()
        return (self.downsample(x) + self.bn3(self.conv3(y))).relu_()


class ResNet(nn.Module):
    """Pictures (B, 3, side, side) to patches (B, CHANNELS, side / STRIDE, side / STRIDE)."""

    def __init__(self, name: str) -> None:
        super().__init__()
        first, second, third = _DEPTHS[name]
        self.conv1, self.bn1 = _normed_conv(3, 64, size=7, stride=2)
        self.layer1 = _stage(64, 256, depth=first, stride=1)
        self.layer2 = _stage(256, 512, depth=second, stride=2)
        self.layer3 = _stage(512, CHANNELS, depth=third, stride=2)

    def forward(self, pixels: Tensor) -> Tensor:
        x = self.bn1(self.conv1(pixels)).relu_()
        x = functional.max_pool2d(x, kernel_size=3, stride=2, padding=1)
        return self.layer3(self.layer2(self.layer1(x)))


def _normed_conv(
    inputs: int, outputs: int, *, size: int, stride: int = 1
) -> tuple[nn.Conv2d, FrozenBatchNorm]:
    conv = nn.Conv2d(inputs, outputs, size, stride=stride, padding=size // 2, bias=False)
    return conv, FrozenBatchNorm(outputs)


def _stage(inputs: int, outputs: int, *, depth: int, stride: int) -> nn.Sequential:
    rest = (Bottleneck(outputs, outputs) for _ in range(depth - 1))
    return nn.Sequential(Bottleneck(inputs, outputs, stride=stride), *rest)
