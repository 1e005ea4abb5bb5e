"""One run of `predict`, in a form that can travel to other processes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from noneof.detector import Detector
from noneof.inputs.example import Example
from noneof.insight.explain import explain
from noneof.verdict import Row, as_row


@dataclass(frozen=True)
class Job:
    """`checksum` is the detector's, so a worker never answers from another one at the same path."""

    folder: Path
    checksum: str
    device: str
    cache: bool
    false_alarm: float | None
    guarantee: float | None
    explain: bool
    password: str | None = field(repr=False)

    def rows(self, detector: Detector, examples: Iterable[Example]) -> Iterator[Row]:
        fitted = detector._fitted
        cutoff = fitted.cutoff(self.false_alarm, self.guarantee)
        return map(
            as_row,
            explain(fitted, examples, cutoff) if self.explain else fitted.predict(examples, cutoff),
        )
