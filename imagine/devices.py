"""Which processor a model runs on."""

import functools
from typing import Any

from imagine.errors import ImagineError

_LARGE_ROWS = 32


def pick_device(wanted: str = "auto") -> str:
    import torch

    if wanted == "auto":
        return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        torch.empty(1, device=wanted)
    except (RuntimeError, AssertionError) as error:
        raise ImagineError(f"This machine has no device '{wanted}'. Use cpu, cuda, cuda:N, mps or auto.") from error
    return wanted


def free_gpu_gb(device: str) -> float:
    import torch

    if device.startswith("cuda"):
        return torch.cuda.mem_get_info(device)[0] / 1e9
    return torch.mps.recommended_max_memory() / 1e9 if device == "mps" else 0.0


def usual_dtype(device: str) -> Any:
    import torch

    if device == "cpu":
        return torch.float32
    return torch.float16 if device.startswith("cuda") and not torch.cuda.is_bf16_supported() else torch.bfloat16


@functools.cache
def has_fast_bfloat16() -> bool:
    """Whether the CPU multiplies bfloat16 in hardware. Emulating it is slower than float32."""
    import torch

    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def with_fast_linears(model: Any) -> Any:
    """For inference on a CPU: large float32 products go to oneDNN, at the same precision.

    torch sends them to MKL, which on AMD processors is less than half as fast.
    """
    import torch

    def multiply(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs.contiguous(), weight, bias, "none", [], "")

    def forward(layer: torch.nn.Linear, inputs: torch.Tensor) -> torch.Tensor:
        large = inputs.numel() >= _LARGE_ROWS * layer.in_features and not torch.is_grad_enabled()
        return (multiply if large else torch.nn.functional.linear)(inputs, layer.weight, layer.bias)

    try:
        multiply(torch.ones(2, 2), torch.ones(2, 2), None)
    except (AttributeError, RuntimeError):
        return model
    for layer in model.modules():
        if type(layer) is torch.nn.Linear and layer.weight.is_cpu and layer.weight.dtype == torch.float32:
            vars(layer)["forward"] = functools.partial(forward, layer)
    return model


def free_memory() -> None:
    import gc
    import sys

    gc.collect()
    if (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        torch.cuda.empty_cache()
