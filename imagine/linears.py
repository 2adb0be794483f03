"""Faster linear layers for frozen float32 weights on a CPU.

torch sends such products to MKL, which repacks the weights on every call, and on AMD processors is up to half as fast
as oneDNN. oneDNN's operators are private to torch, so a build without them is left as it is.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch

Product = Callable[[torch.Tensor], torch.Tensor]
_LARGE_ROWS = 32


def _multiply(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs.contiguous(), weight, bias, "none", [], "")


def _packed(weight: torch.Tensor) -> torch.Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous())


@functools.cache
def _has_onednn() -> bool:
    try:
        _multiply(torch.ones(2, 2), _packed(torch.ones(2, 2)), None)
    except (AttributeError, RuntimeError):
        return False
    return True


def _frozen_layers(model: torch.nn.Module) -> list[torch.nn.Linear]:
    linears = [layer for layer in model.modules() if type(layer) is torch.nn.Linear and _has_onednn()]
    return [layer for layer in linears if layer.weight.is_cpu and layer.weight.dtype == torch.float32]


def with_fast_linears(model: Any) -> Any:
    """For inference with any model: large products go to oneDNN, and the weights stay as they are."""

    def forward(layer: torch.nn.Linear, inputs: torch.Tensor) -> torch.Tensor:
        large = inputs.numel() >= _LARGE_ROWS * layer.in_features and not torch.is_grad_enabled()
        return (_multiply if large else torch.nn.functional.linear)(inputs, layer.weight, layer.bias)

    for layer in _frozen_layers(model):
        vars(layer)["forward"] = functools.partial(forward, layer)
    return model


def with_packed_linears(model: Any) -> Any:
    """Faster still, for inference with a model that reads its weights only by calling their layers."""
    for layer in _frozen_layers(model):
        vars(layer)["forward"] = functools.partial(_multiply, weight=_packed(layer.weight), bias=layer.bias)
        layer.weight = torch.nn.Parameter(torch.empty(0), requires_grad=False)
    return model


class _FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: torch.Tensor, there: Product, back: Product) -> torch.Tensor:
        context.back = back
        return there(inputs)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return context.back(gradients[0]), None, None


def with_packed_frozen_linears(model: Any) -> Any:
    """For tuning adapters: gradients pass through the frozen layers. Their weights take three times the memory."""

    def forward(there: Product, back: Product, inputs: torch.Tensor) -> torch.Tensor:
        return _FrozenProduct.apply(inputs, there, back)

    for layer in _frozen_layers(model):
        if not layer.weight.requires_grad:
            there = functools.partial(_multiply, weight=_packed(layer.weight), bias=layer.bias)
            back = functools.partial(_multiply, weight=_packed(layer.weight.T), bias=None)
            vars(layer)["forward"] = functools.partial(forward, there, back)
    return model
