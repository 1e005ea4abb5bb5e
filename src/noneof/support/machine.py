"""What this machine offers, found without importing a model library."""

import os
import sys
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


def cores() -> int:
    """The cores to work on. OMP_NUM_THREADS lowers it, as schedulers such as Ray set it."""
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(usable, int(asked)), 1) if asked.isdigit() else usable


def one_blas_thread() -> AbstractContextManager[Any]:
    """For small problems: idle BLAS threads spin, and slow whatever else runs."""
    limit: AbstractContextManager[Any] = _blas().limit(limits=1)
    return limit


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def serves_on_cpu(device: str) -> bool:
    """Whether inference stays on the CPU. `auto` leaves it only for an NVIDIA GPU that works."""
    if device != "auto":
        return device == "cpu"
    driver = os.path.join(os.environ.get("SYSTEMROOT", ""), "System32", "nvcuda.dll")
    if not any(map(os.path.exists, ("/dev/nvidiactl", "/dev/dxg", driver))):
        return True
    import torch

    return not torch.cuda.is_available()
