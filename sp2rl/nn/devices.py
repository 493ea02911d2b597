"""Where a network runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

from sp2rl.errors import InputError


def device_of(name: Any) -> torch.device:
    """The device that a user named, if this machine has it."""
    try:
        probe = torch.zeros(1, device=name)
        probe.cpu()
    except Exception as error:  # Each kind of device fails in its own way.
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"cannot use the device {name!r}: {cause}") from None
    return probe.device


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Elsewhere PyTorch emulates it, slowly."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed PyTorch inside this block, and leave the caller's random state as it was."""
    on_cpu = device.type == "cpu"
    with torch.random.fork_rng([] if on_cpu else [device], device_type=device.type):
        (torch.default_generator if on_cpu else torch).manual_seed(seed)
        yield
