"""Verdicts from Ray Data. Every node needs the detector and any files at the same paths."""

import logging
import os
import pickle
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from noneof.batch.request import Detecting, Request
from noneof.errors import NoneofError, require
from noneof.inputs.example import Example, text_size
from noneof.support.batches import batched
from noneof.support.progress import progress
from noneof.verdict import Row

# A task's share of the inputs, and how many tasks for each core the driver holds at a time.
_TEXTS_A_TASK = 512
_FILES_A_TASK = 16
_TASKS_A_CORE = 16
_WAVE_BYTES = 200_000_000


@dataclass(frozen=True)
class SavedDetector:
    """How a worker opens the detector. By `fingerprint` it knows that it has the right one."""

    load: Callable[..., Detecting]
    #: None if it has not been saved.
    folder: Path | None
    fingerprint: str
    #: Those of a workspace, which are not saved with it.
    limits: Hashable
    device: str
    cache: bool
    password: str | None = field(repr=False)


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Join a cluster, or start a local one on loopback with no dashboard or usage statistics."""
    require("ray", "ray")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address is None:
        # Ray reads this on import. Without it, Ray on Linux listens on the machine's address.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray

    local: dict[str, Any] = {} if address else {"include_dashboard": False}
    try:
        ray.init(address or "local", log_to_driver=False, logging_level=logging.ERROR, **local)
    except (ConnectionError, ValueError) as error:
        raise NoneofError(
            f"Ray does not answer at {address!r} ({error}). Check the address."
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


def judge_on_ray(
    saved: SavedDetector, request: Request, kind: str, examples: Iterable[Example]
) -> Iterator[list[Row]]:
    """In input order. The inputs go in waves, so the driver's memory stays flat."""
    import ray.data

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.execution_options.preserve_order = True
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    size = _TEXTS_A_TASK if kind == "text" else _FILES_A_TASK
    remaining = (replace(e, path=e.path.absolute()) if e.path else e for e in examples)
    tasks = batched(remaining, size, text_size)
    resources = ray.cluster_resources()
    width = _TASKS_A_CORE * max(int(resources.get("CPU", 1)), 1)
    device, options = placement(saved.device, resources)
    saved = replace(saved, device=device)
    with progress("Judging on Ray", None) as advance:
        packed = (pickle.dumps((saved, request, task)) for task in tasks)
        for wave in batched(packed, width, len, _WAVE_BYTES):
            items = [{"task": task} for task in wave]
            blocks = ray.data.from_items(items, override_num_blocks=len(wave))
            for row in blocks.map(_judge, **options).iter_rows():
                if isinstance(verdicts := pickle.loads(row["verdicts"]), NoneofError):
                    raise verdicts
                advance(len(verdicts))
                yield from verdicts


def placement(device: str, resources: Mapping[str, float]) -> tuple[str, dict[str, Any]]:
    """The workers' device, and what each task asks of Ray. Ray shows a task only its own GPU."""
    if device.startswith("cuda") and not resources.get("GPU"):
        raise NoneofError("The Ray cluster has no GPU. Use --device cpu.")
    if device.startswith("cuda") or (device == "auto" and resources.get("GPU")):
        # Ray would end a GPU worker after each task, and the model would be loaded again.
        return "cuda", {"num_cpus": 1, "num_gpus": 1, "max_calls": 0}
    return "cpu" if device == "auto" else device, {"num_cpus": 1}


def _judge(row: dict[str, bytes]) -> dict[str, bytes]:
    saved, request, examples = pickle.loads(row["task"])
    try:
        return {"verdicts": pickle.dumps(list(request.rows_by_input(_opened(saved), examples)))}
    except NoneofError as error:
        return {"verdicts": pickle.dumps(NoneofError(f"On a Ray worker: {error}"))}


@lru_cache(maxsize=1)
def _opened(saved: SavedDetector) -> Detecting:
    """Loaded once in each worker process."""
    detector = saved.load(
        saved.folder, saved.limits, device=saved.device, cache=saved.cache, password=saved.password
    )
    if detector.summary()["fingerprint"] != saved.fingerprint:
        raise NoneofError(
            f"{saved.folder} holds another detector here. Copy the same one to every node."
        )
    return detector
