import pytest
import torch
from torch import nn
from transformers.activations import ACT2FN

from sidelight.features.layers import Int8Conv, Int8Linear, PackedLinear, TanhGelu
from sidelight.features.runtime import Runtime

pytestmark = pytest.mark.skipif(
    not Runtime.of("int8", torch.device("cpu")).int8, reason="needs an x86 CPU"
)


def rounded(tensor, largest, levels):
    return (tensor / largest * levels).round() * largest / levels


@torch.no_grad()
def test_int8_layers_are_the_plain_ones_on_rounded_numbers():
    torch.manual_seed(0)
    linear, conv = nn.Linear(64, 8), nn.Conv2d(16, 8, 3, stride=2, padding=2, dilation=2)
    rows, picture = torch.randn(2, 5, 64) * torch.rand(2, 5, 1), torch.rand(1, 16, 9, 9)
    # The largest products, which would overflow 16 bits with weights of 8.
    rows[0, 0], linear.weight[0], picture[..., :5], conv.weight[0] = 1, 1, 1, 1
    found = Int8Linear(linear)(rows), Int8Conv(conv)(picture)
    for weight in (linear.weight, conv.weight):
        weight.copy_(rounded(weight, weight.abs().amax([*range(1, weight.dim())], True), 63))
    expected = linear(rounded(rows, rows.abs().amax(-1, True), 127)), conv(rounded(picture, 1, 255))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("kind", [PackedLinear, Int8Linear])
@torch.no_grad()
def test_a_row_does_not_depend_on_its_batch_and_in_8_bits_no_bit_does(kind):
    torch.manual_seed(0)
    linear, rows = nn.Linear(768, 768), torch.randn(300, 768)
    layer = kind(linear)
    together, (slack, error) = layer(rows), (0, 0.05) if kind is Int8Linear else (1e-5, 1e-5)
    for n in (1, 2, 5, 11, 77):
        torch.testing.assert_close(layer(rows[3 : 3 + n]), together[3 : 3 + n], atol=slack, rtol=0)
    torch.testing.assert_close(together, linear(rows), atol=error, rtol=0)


@torch.no_grad()
def test_in_8_bits_a_towers_gelu_is_swapped_for_one_of_the_same_values():
    tower = nn.Sequential(ACT2FN["gelu_pytorch_tanh"], ACT2FN["gelu"])
    Runtime.of("int8", torch.device("cpu")).quantise_linears(tower)
    assert [type(module) is TanhGelu for module in tower] == [True, False]
    values = torch.cat([torch.linspace(-12, 12, 4001), torch.tensor([-1e20, 1e20])])
    expected = nn.functional.gelu(values, approximate="tanh")
    torch.testing.assert_close(tower[0](values), expected, atol=1e-6, rtol=1e-6)
