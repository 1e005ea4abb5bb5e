"""When to stop, which epoch to keep, and the folder from which a killed run goes on."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypedDict

from filelock import FileLock, Timeout

from noneof.support.cache import Cache

# A loss must fall by this share to count as progress.
_LOSS_PROGRESS = 0.05


class Epoch(TypedDict):
    epoch: int
    accuracy: float
    loss: float
    silhouette: float


def best_epoch(history: list[Epoch], margin: float) -> Epoch:
    """Of the epochs within `margin` of the best accuracy, the one with the best silhouette."""
    return max(_accurate(history, margin), key=lambda epoch: epoch["silhouette"])


def contenders(history: list[Epoch], margin: float) -> set[int]:
    """The epochs that could still be chosen, however the later ones turn out."""
    accurate = _accurate(history, margin)
    rivals = ([e for e in accurate if e["accuracy"] >= bar["accuracy"]] for bar in accurate)
    return {max(group, key=lambda epoch: epoch["silhouette"])["epoch"] for group in rivals}


def has_stalled(history: list[Epoch], patience: int) -> bool:
    """Whether the last epochs improved neither the accuracy nor the loss."""
    before, recent = history[:-patience], history[-patience:]
    if not before:
        return False
    accuracy = max(e["accuracy"] for e in before)
    loss = (1 - _LOSS_PROGRESS) * min(e["loss"] for e in before)
    return all(e["accuracy"] <= accuracy and e["loss"] > loss for e in recent)


@contextmanager
def run_folder(key: str, cache: Cache) -> Iterator[Path]:
    """A run's own folder in the cache. Without the cache it is temporary, and cannot resume."""
    root = cache.folder / "training"
    cache.get([key])  # Switches off a cache that cannot be written.
    if not cache.enabled:
        with tempfile.TemporaryDirectory(prefix="noneof-") as temporary:
            yield Path(temporary)
        return
    root.mkdir(mode=0o700, exist_ok=True)
    with FileLock(root / f"{key}.lock"):
        (folder := root / key).mkdir(exist_ok=True)
        os.utime(folder)
        yield folder
        _prune(root, cache.limit, folder)


def _accurate(history: list[Epoch], margin: float) -> list[Epoch]:
    top = max(epoch["accuracy"] for epoch in history)
    return [epoch for epoch in history if epoch["accuracy"] >= top - margin - 1e-12]


def _prune(root: Path, limit: float, current: Path) -> None:
    used = 0
    for folder in sorted(root.glob("*/"), key=lambda path: -path.stat().st_mtime):
        used += sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        if used > limit and folder != current:
            with suppress(Timeout), FileLock(f"{folder}.lock", timeout=0):
                shutil.rmtree(folder, ignore_errors=True)
