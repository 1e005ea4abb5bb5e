"""Where a run's verdicts are made: in this process, or on Ray."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from noneof.batch import on_ray
from noneof.batch.journal import RowSource
from noneof.batch.request import Detecting, Request
from noneof.errors import NoneofError


@contextmanager
def started(
    engine: str,
    ray_address: str | None,
    detector: Detecting,
    saved: on_ray.SavedDetector,
    request: Request,
) -> Iterator[RowSource]:
    if engine == "ray":
        if saved.folder is None:
            raise NoneofError("Ray's workers load the detector from its folder. Call `save` first.")
        with on_ray.connected(ray_address):
            yield partial(on_ray.judge_on_ray, saved, request, detector.summary()["kind"])
    elif engine != "local":
        raise NoneofError(f"There is no engine {engine!r}. Choose local or ray.")
    elif ray_address:
        raise NoneofError("--ray-address applies to Ray only. Add --engine ray.")
    else:
        yield partial(request.rows_by_input, detector)
