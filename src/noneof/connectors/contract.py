"""What a connector must do, and what the pipeline promises it.

A connector has up to three jobs here: give what is new, apply changes, and report what people changed.
Its fourth, to give the labelled history, comes before there is a ledger, and is a function beside it.
It knows nothing of detectors or caps, and keeps its state in its `Store`.

The pipeline calls it only inside its `turn`, and asks for its report before it gives it changes, so
that nothing a person did is overwritten. The process may be killed between any two steps, and the
same arrivals and changes may come again, so every step must be safe to repeat. A connector whose
system is away raises `AwayError`, and is asked again later.
"""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from noneof.inputs.example import Example, Label, Value
from noneof.verdict import Change, Item


@dataclass(frozen=True)
class Link:
    """What a connector knows of one thing in its system, such as a file or a mail."""

    key: str
    #: The id of the item that the thing is.
    item: str | None = None
    #: Where it was last seen, and where it has yet to go.
    place: str | None = None
    name: str | None = None
    wanted: str | None = None
    #: By these it is known wherever it turns up.
    digest: str | None = None
    size: int | None = None
    present: bool = True
    data: dict[str, Any] = dataclasses.field(default_factory=dict)


class Store(Protocol):
    """A connector's own part of the ledger."""

    @property
    def writing(self) -> Callable[[], AbstractContextManager[None]]:
        """A transaction. Reports that are recorded inside it are a part of it."""

    def part(self, name: str) -> "Store":
        """A store for links of another kind."""

    def find(self, column: str, *values: object) -> list[Link]:
        """The links that have one of these values there. Without values, those that have any."""

    def names_in(self, place: str) -> dict[str, str]:
        """The key of each link that is present there, by its name."""

    def count(self) -> int: ...

    def places(self) -> list[str]: ...

    def put(self, links: Iterable[Link]) -> None: ...

    def drop(self, keys: Iterable[str]) -> None: ...

    def note(self, key: str) -> Any: ...

    def set_note(self, key: str, value: object) -> None: ...


@dataclass(frozen=True)
class Arrival:
    """A file or a text that is new. With its `digest`, its `name` tells it from any other."""

    example: Example
    name: str
    digest: str
    #: Where it came from, for people.
    source: str
    #: The id that its sender gave it.
    key: str | None = None
    #: Whether it is offered again even after it was released, and whether releasing removes it.
    lingers: bool = False
    is_moved: bool = False
    #: It is left where it is if all of it would get this outcome.
    stays_if: str | None = None


@dataclass(frozen=True)
class Report:
    """A person has put a thing into a class, or with None has put it back to be asked about."""

    #: Those that the thing holds. A mail has one for each attachment.
    items: Sequence[str]
    label: Value | None
    by: str | None = None
    #: None for the first.
    field: str | None = None
    #: Whether the thing is closed. The label is then where it ended up, and None asks nothing.
    is_final: bool = False
    #: Whether it was deleted. Nothing is then asked or learned of it, in any field.
    is_gone: bool = False
    #: In a field of tags, those that were put or taken off. About the others, an earlier answer stands.
    touched: tuple[Label, ...] | None = None


class Renaming(NamedTuple):
    old: Label
    #: None if it was deleted.
    new: Label | None
    field: str | None = None


#: Records a report, and gives the ids of the items that it has labelled.
Recorder = Callable[[Report], list[str]]


class Connector:
    """Does none of the jobs. A subclass overrides those that it has."""

    #: While a workspace runs, it is visited after so many seconds, or at once if there is a change.
    #: After a fault it is left for so many, and for twice as long after each further one.
    rest_seconds = 0.0
    fault_seconds = 0.0
    #: If not, no loop visits it, and it is asked for its report whenever a person wants a question.
    is_visited = True
    #: Whether the last visit saw an input that is not ready yet.
    awaits = False
    #: Whether its inputs are files, which get a copy in the filed folder.
    has_files = True
    #: If not, it only brings inputs, and nothing can be undelivered to it.
    takes_changes = True

    def __init__(self, title: str, store: Store) -> None:
        self.title, self.store = title, store
        #: Raises `AwayError` if this ledger must leave the system alone, as a copy of a workspace must.
        self.guard: Callable[[], None] = lambda: None

    def turn(self) -> AbstractContextManager[object]:
        """Keeps other threads and processes out. It may be entered again from within."""
        return nullcontext()

    def is_in_use(self) -> bool:
        """A filed folder is not, until there is a file for it."""
        return True

    def is_quiet(self) -> bool:
        """Whether a cheap look shows that a visit would find nothing."""
        return False

    def arrivals(self, watching: bool) -> Iterator[list[Arrival]]:
        """What is new, a batch at a time. While `watching`, it must not wait for anything."""
        return iter(())

    def release(self, arrival: Arrival, items: Sequence[Item]) -> None:
        """The arrival is recorded, and its copy is safe."""

    def apply(self, changes: Sequence[Change]) -> None:
        """Makes them visible in its system, with whatever earlier calls left undone."""

    def report(self, record: Recorder) -> None:
        """Records what people have changed, in the transaction in which it notes having seen that."""

    def renamed(self) -> list[Renaming]:
        """The classes whose place people have renamed, or emptied into another."""
        return []

    def undelivered(self) -> int:
        """How many things have yet to get their change."""
        return len(self.store.find("wanted"))

    def warnings(self) -> list[str]:
        """What needs someone's attention, though the system is there."""
        return []

    def paths(self, ids: Sequence[str]) -> dict[str, Path]:
        """Where these items' files lie on this machine."""
        return {}

    def names(self, ids: Sequence[str]) -> dict[str, str]:
        """What these items' files are called, or were when they were last seen."""
        return {}

    def original(self, id: str) -> Example | None:
        """An item's file, for showing it to a person."""
        path = self.paths([id]).get(id)
        return Example(id, path=path) if path and path.is_file() else None

    def skip(self, ids: Sequence[str]) -> None:
        """A person has passed over these items."""
