"""Which processor a model runs on."""

import ctypes
import functools
import platform
from typing import Any

from imagine.errors import ImagineError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
"""From glibc's malloc.h."""


def pick_device(wanted: str = "auto") -> str:
    import torch

    reuse_freed_memory()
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


def free_gb(device: str) -> float:
    import psutil

    return psutil.virtual_memory().available / 1e9 if device == "cpu" else free_gpu_gb(device)


def is_out_of_memory(error: Exception) -> bool:
    """Only CUDA has a class of error for it."""
    return any(words in str(error).lower() for words in ("out of memory", "can't allocate memory", "not enough memory"))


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


@functools.cache
def reuse_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and faulting it in again costs a CPU a sixth of its time."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)


def free_memory() -> None:
    import gc
    import sys

    gc.collect()
    if (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        torch.cuda.empty_cache()
