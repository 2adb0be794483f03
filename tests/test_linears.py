import copy

import pytest
import torch

from imagine.linears import with_fast_linears, with_packed_frozen_linears, with_packed_linears


@pytest.fixture
def model():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(24, 40), torch.nn.GELU(), torch.nn.Linear(40, 8, bias=False))


@pytest.mark.parametrize("faster", [with_fast_linears, with_packed_linears])
@pytest.mark.parametrize("rows", [1, 50])
@torch.no_grad()
def test_faster_layers_give_the_same_outputs(model, faster, rows):
    inputs = torch.randn(2, 24, rows).mT
    torch.testing.assert_close(faster(copy.deepcopy(model))(inputs), model(inputs), atol=1e-5, rtol=0)


def test_gradients_pass_through_packed_frozen_layers_unchanged(model):
    inputs = torch.randn(2, 50, 24, requires_grad=True)
    model[2].requires_grad_(False)
    gradients = [
        torch.autograd.grad(each(inputs).square().sum(), [inputs, each[0].weight])
        for each in (model, with_packed_frozen_linears(copy.deepcopy(model)))
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=0)
