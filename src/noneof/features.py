"""Arrays about inputs, as they pass from stage to stage."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from noneof.support.arrays import Array


@dataclass(frozen=True, slots=True)
class Reading:
    """What was read of one input. `length` is in words, or in samples or pixels."""

    length: int = 0
    truncated: bool = False
    error: str | None = None
    pages: tuple[int, ...] = ()
    text_source: str | None = None

    @property
    def rows(self) -> int:
        return 0 if self.error else len(self.pages) or 1


@dataclass(frozen=True)
class Features:
    """Each array has one row for each text, picture, sound or page. An unreadable input has none."""

    readings: list[Reading]
    arrays: dict[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.readings)

    @cached_property
    def counts(self) -> Array:
        return np.array([reading.rows for reading in self.readings], dtype=np.int64)

    @cached_property
    def starts(self) -> Array:
        return np.asarray(self.counts.cumsum() - self.counts)

    @cached_property
    def readable(self) -> Array:
        return np.flatnonzero(self.counts)

    def take(self, inputs: Sequence[int] | Array) -> "Features":
        inputs = np.asarray(inputs, dtype=np.int64)
        counts = self.counts[inputs]
        rows = np.repeat(self.starts[inputs] - (counts.cumsum() - counts), counts)
        rows += np.arange(len(rows))
        readings = [self.readings[index] for index in inputs.tolist()]
        return Features(readings, {name: array[rows] for name, array in self.arrays.items()})

    def mean_by_input(self, values: Array) -> Array:
        """Average values of rows over each readable input's pages."""
        if len(values) == len(self.readable):
            return values.astype(np.float64, copy=False)
        kept = self.readable
        counts = self.counts[kept].reshape(-1, *[1] * (values.ndim - 1))
        return np.asarray(np.add.reduceat(values, self.starts[kept]) / counts)

    @property
    def vectors(self) -> Array:
        """The first view's vector of each readable input."""
        return self.mean_by_input(self.arrays["0.vectors"])

    @staticmethod
    def join(parts: Sequence["Features"]) -> "Features":
        filled = [part.arrays for part in parts if part.arrays]
        names = filled[0] if filled else ()
        return Features(
            [reading for part in parts for reading in part.readings],
            {name: np.concatenate([arrays[name] for arrays in filled]) for name in names},
        )
