import pytest
import torch
from torch import nn

from sidelight.training.sparse_backward import sparse_backward


def gradients(layer, inputs, of_outputs, lost):
    with sparse_backward(layer, lost):
        outputs = layer(inputs)
    assert "forward" not in vars(layer) and torch.equal(outputs, layer(inputs))
    return torch.autograd.grad(outputs, [inputs, *layer.parameters()], of_outputs)


@pytest.mark.parametrize("seed", range(8))
def test_it_is_the_plain_pass_with_the_smallest_tokens_at_zero(seed):
    torch.manual_seed(seed)
    layer, lost = nn.Linear(5, 7, bias=bool(seed % 2)), 0.05
    inputs = torch.randn(2, 9, 5, requires_grad=True)
    whole = torch.randn(2, 9, 7) * torch.rand(2, 9, 1) ** 3
    cut, allowed = whole.clone(), lost * whole.square().sum()
    for row in sorted(cut.view(-1, 7), key=torch.norm):
        allowed -= row.square().sum()
        if allowed > 0:
            row.zero_()
    assert not torch.equal(cut, whole)
    wanted = gradients(layer, inputs, cut, 0)[:2] + gradients(layer, inputs, whole, 0)[2:]
    torch.testing.assert_close(gradients(layer, inputs, whole, lost), wanted)


@pytest.mark.parametrize("value", [0.0, float("nan")])
def test_a_gradient_of_zeros_or_of_no_number_is_passed_on(value):
    layer, inputs = nn.Linear(5, 7), torch.randn(3, 5, requires_grad=True)
    sparse, plain = (gradients(layer, inputs, torch.full((3, 7), value), n) for n in (0.1, 0))
    torch.testing.assert_close(sparse, plain, equal_nan=True)
