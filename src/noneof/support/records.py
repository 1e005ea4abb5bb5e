"""Records that hold arrays with a row for each text or page, and what is done to all of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, is_dataclass
from functools import cached_property
from typing import Any, Self, TypeVar, cast

import numpy as np

from noneof.support.arrays import Array

Record = TypeVar("Record")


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
class ByInput:
    """The fields that a subclass adds have a row for each text, picture, sound or page.

    An unreadable input has a reading, and no row.
    """

    readings: list[Reading]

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

    def take(self, inputs: Sequence[int] | Array) -> Self:
        inputs = np.asarray(inputs, dtype=np.int64)
        counts = self.counts[inputs]
        shifts = self.starts[inputs] - (counts.cumsum() - counts)
        rows = np.repeat(shifts, counts) + np.arange(counts.sum())
        readings = [self.readings[number] for number in inputs.tolist()]
        return type(self)(readings, *combine(lambda only: only[0][rows], [self._arrays]))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        readings = [reading for part in parts for reading in part.readings]
        filled = [part._arrays for part in parts if len(part.readable)]
        return cls(readings, *combine(np.concatenate, filled)) if filled else cls(readings)

    def mean_by_input(self, values: Array) -> Array:
        """Average values of rows over each readable input's pages."""
        if len(values) == len(self.readable):
            return values.astype(np.float64, copy=False)
        sums = np.add.reduceat(values, self.starts[self.readable])
        return np.asarray((sums.T / self.counts[self.readable]).T)

    @property
    def _arrays(self) -> tuple[Any, ...]:
        return _values(self)[1:]


def combine(function: Callable[[list[Array]], Array], records: Sequence[Record]) -> Record:
    """A record like these, in which each array is `function` of the arrays that they have there."""
    alike: Sequence[Any] = records
    first = alike[0]
    combined: Any
    if first is None:
        combined = None
    elif isinstance(first, dict):
        combined = {key: combine(function, [record[key] for record in alike]) for key in first}
    elif isinstance(first, tuple):
        combined = tuple(combine(function, same) for same in zip(*alike, strict=True))
    elif is_dataclass(first):
        combined = type(alike[0])(*combine(function, [_values(record) for record in alike]))
    else:
        combined = function(list(alike))
    return cast(Record, combined)


def _values(record: Any) -> tuple[Any, ...]:
    return tuple(getattr(record, name) for name in record.__dataclass_fields__)
