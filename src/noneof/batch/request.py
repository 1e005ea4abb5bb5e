"""What a run, or a call to the service, asks of a detector."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Protocol, Self

from noneof.errors import NoneofError
from noneof.inputs.example import Example
from noneof.verdict import Row, as_row, fields_of


class Detecting(Protocol):
    """What a run needs of `Detector`, which itself starts runs."""

    def stream(
        self,
        inputs: Any,
        *,
        false_alarm: float | None,
        guarantee: float | None,
        explain: bool,
        top: int,
        split: bool,
    ) -> Iterator[Any]: ...

    def summary(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Request:
    false_alarm: float | None = None
    guarantee: float | None = None
    explain: bool = False
    top: int = 0
    split: bool = False

    def check(self, kind: str) -> Self:
        if self.split and kind != "documents":
            raise NoneofError(f"--split cuts documents, and this detector reads {kind}. Drop it.")
        if not isinstance(self.top, Integral) or self.top < 0:
            raise NoneofError(f"`top` is {self.top!r}. Give how many classes to list, such as 3.")
        return self

    def fields(self, summary: Mapping[str, Any]) -> list[str]:
        """What is written of each verdict, for the detector of this summary."""
        return fields_of(
            summary["kind"], self.explain, self.top > 0, self.split, "fields" in summary
        )

    def rows_by_input(
        self, detector: Detecting, examples: Iterable[Example]
    ) -> Iterator[list[Row]]:
        """Without `split`, a prepared example has one row."""
        if self.split:
            return (list(self.rows(detector, [example])) for example in examples)
        return ([row] for row in self.rows(detector, examples))

    def rows(self, detector: Detecting, examples: Iterable[Example]) -> Iterator[Row]:
        return map(as_row, detector.stream(examples, **vars(self)))
