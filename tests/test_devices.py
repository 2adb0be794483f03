import torch

from imagine.devices import with_fast_linears


def test_fast_linears_change_no_result():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(48, 96), torch.nn.Linear(96, 8, bias=False))
    inputs = torch.randn(2, 48, 70).mT
    with torch.no_grad():
        expected = model(inputs)
        torch.testing.assert_close(with_fast_linears(model)(inputs), expected, atol=1e-5, rtol=0)
