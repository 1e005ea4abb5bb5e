"""Stages 1 and 2 together: examples to the features of every view."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from noneof.arrays import Array, prefixed
from noneof.encoding.chunk import Chunk
from noneof.encoding.encoder import Encoder
from noneof.encoding.passes import PLAIN, Pass
from noneof.features import Features, Reading
from noneof.fusion import needs_head, scorer_of
from noneof.inputs.example import Example
from noneof.inputs.loader import Loader
from noneof.pooling import pool
from noneof.progress import progress
from noneof.scorers.base import Head, Scorer
from noneof.settings import View


@dataclass(frozen=True)
class Route:
    """A view with its encoder and the passes that were chosen for it."""

    view: View
    encoder: Encoder
    passes: tuple[Pass, ...] = (PLAIN,)

    @cached_property
    def scorer(self) -> Scorer:
        return scorer_of(self.view)

    def select(self, arrays: dict[str, Array]) -> dict[str, Array]:
        """What the view keeps of one pass."""
        parts = [p for p in self.encoder.parts if p in (self.view.modalities or [p])]
        kept = {"vectors": pool(arrays, self.view.pooling, parts)}
        if needs_head(self.scorer) and "logits" in arrays:
            kept["logits"] = arrays["logits"]
            if self.scorer.reads == "head_input":
                kept["head_input"] = arrays["head_input"]
        return kept


@dataclass(frozen=True)
class Extractor:
    """The arrays of view N are named `N.vectors`, and so on. A model's `logits` decide the class."""

    routes: Sequence[Route]
    loader: Loader

    @property
    def model_heads(self) -> dict[int, Head]:
        return {n: head for n, route in enumerate(self.routes) if (head := route.encoder.head)}

    def extract(self, examples: Sequence[Example], description: str = "Encoding") -> Features:
        chunks = self.stream(examples, description, total=len(examples), cached=True)
        return Features.join([features for _, features in chunks])

    def stream(
        self, examples: Iterable[Example], description: str, *, total: int | None, cached: bool
    ) -> Iterator[tuple[list[Example], Features]]:
        remaining = iter(examples)
        with progress(description, total) as bar:
            while chunk := list(islice(remaining, self.loader.chunk_size)):
                yield chunk, self._features(Chunk(chunk, self.loader, cached))
                bar.update(len(chunk))

    @cached_property
    def _jobs(self) -> list[tuple[Encoder, Pass, list[int | None]]]:
        """Each distinct pass, and who reads it: views by number, and the classifier as None."""
        readers: list[tuple[int | None, Route]] = list(enumerate(self.routes))
        if head := next((route for route in self.routes if route.encoder.labels), None):
            # A user's own classifier must predict as it always did, whatever the masks.
            readers.append((None, head if head.view.finetune else replace(head, passes=(PLAIN,))))
        jobs: dict[tuple[Encoder, str], tuple[Encoder, Pass, list[int | None]]] = {}
        for reader, route in readers:
            for run in route.passes:
                jobs.setdefault((route.encoder, run.key), (route.encoder, run, []))[2].append(
                    reader
                )
        return list(jobs.values())

    def _features(self, chunk: Chunk) -> Features:
        # Each pass is pooled at once, so only one pass's layers are in memory at a time.
        results = []
        for encoder, run, readers in self._jobs:
            encoded = chunk.encode(encoder, run)
            for reader in readers:
                results.append(Features(encoded.readings, self._select(reader, encoded.arrays)))
        readings = [_agreed(seen) for seen in zip(*(r.readings for r in results), strict=True)]
        if not len(readable := Features(readings).readable):
            return Features(readings)
        by_pass = defaultdict(list)
        for result in results:
            for name, rows in result.take(readable).arrays.items():
                by_pass[name].append(rows)
        arrays = {name: np.mean(passes, axis=0) for name, passes in by_pass.items()}
        for number, route in enumerate(self.routes):
            if route.scorer.reads == "passes":
                arrays[f"{number}.passes"] = np.stack(by_pass[f"{number}.vectors"], axis=1)
        return Features(readings, arrays)

    def _select(self, reader: int | None, arrays: dict[str, Array]) -> dict[str, Array]:
        if not arrays:
            return {}
        if reader is None:
            return {"logits": arrays["logits"]}
        return prefixed(str(reader), self.routes[reader].select(arrays))


def _agreed(readings: Sequence[Reading]) -> Reading:
    """An error in any pass makes an input unreadable, and a cut in any makes it truncated."""
    return max(readings, key=lambda reading: (reading.error is not None, reading.truncated))
