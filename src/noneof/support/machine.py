"""What this machine offers, found without importing a model library."""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

from noneof.support.arrays import Array

# Windows refuses to rename or delete a file that is mapped, so saving over a loaded detector would fail.
CAN_REPLACE_MAPPED_FILES = sys.platform != "win32"
_FEW_VALUES = 1_500_000
_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = [["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]]
Item = TypeVar("Item")
Result = TypeVar("Result")
_COUNTING = threading.Lock()
_limits: list[Any] = []


def cores() -> int:
    """The cores to work on. OMP_NUM_THREADS lowers it, as schedulers such as Ray set it."""
    usable, asked = _usable_cores(), os.environ.get("OMP_NUM_THREADS", "")
    return max(min(usable, int(asked)), 1) if asked.isdigit() else usable


def keep_within_cpu_quota() -> None:
    """OpenMP and BLAS start a thread for each of the host's cores, even under a container's quota."""
    if _usable_cores() < (os.cpu_count() or 1) and "OMP_NUM_THREADS" not in os.environ:
        os.environ["OMP_NUM_THREADS"] = str(cores())  # For the libraries that load later.
        for pool in ThreadpoolController().lib_controllers:
            pool.set_num_threads(min(pool.num_threads, cores()))


@cache
def _usable_cores() -> int:
    """Those that this process may run on, within a container's quota."""
    count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # Without a quota, the first number is "max" or -1.
            quota, period = map(int, " ".join((_CGROUP / n).read_text() for n in names).split())
            count = min(count, math.ceil(quota / period)) if quota > 0 else count
    return count


def on_all_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """For NumPy work of many steps, of which BLAS alone would spread only the products."""
    if len(items) == 1:
        return [work(items[0])]
    with one_blas_thread(), ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(work, items))


def blas_threads_for(vectors: Array) -> AbstractContextManager[Any]:
    """To fit on these. On few, one thread is quicker, and much so on a busy machine."""
    return threadpool_limits(1, "blas") if vectors.size <= _FEW_VALUES else nullcontext()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For small problems: idle BLAS threads spin, and slow whatever else runs.

    The limit holds for the whole process, so the last caller to leave is the one that lifts it.
    """
    with _COUNTING:
        _limits.append(_limits[0] if _limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _COUNTING:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def serves_on_cpu(device: str) -> bool:
    """Whether inference stays on the CPU. `auto` leaves it only for an NVIDIA GPU that works."""
    if device != "auto":
        return device == "cpu"
    driver = os.path.join(os.environ.get("SYSTEMROOT", ""), "System32", "nvcuda.dll")
    has_driver = any(map(os.path.exists, ("/dev/nvidiactl", "/dev/dxg", driver)))
    if not has_driver or find_spec("torch") is None:
        return True
    import torch

    return not torch.cuda.is_available()
