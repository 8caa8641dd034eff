"""Where networks run."""

import os
from contextlib import AbstractContextManager

import torch

from railapp.errors import InputError
from railapp.learning.fallback import cpu_only


def choose_device(wanted: str = "auto") -> torch.device:
    """CUDA, else an Apple GPU, else the CPU; or the one asked for, if this computer has it."""
    wanted = "cpu" if cpu_only.get() else wanted
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted != "auto" and not available[wanted]:
        raise InputError(f'device: "{wanted}" is not available on this computer; use "auto"')
    # Networks of this size gain little from more threads, and lose a lot when a core is busy.
    torch.set_num_threads(min(max((os.cpu_count() or 1) // 2, 1), 4))
    return torch.device(next(name for name, there in available.items() if there and wanted in ("auto", name)))


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple GPU" if device.type == "mps" else "CPU"


def has_fast_bfloat16(device: torch.device) -> bool:
    """Only processors with bfloat16 instructions gain from it; on others it is emulated and far slower."""
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def precision(device: torch.device, reduced: bool) -> AbstractContextManager[object]:
    return torch.autocast("cpu", torch.bfloat16, enabled=reduced and device.type == "cpu")
