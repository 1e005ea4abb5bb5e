"""What noneof knows of a document or an issue. It is the data of the thing's link."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from noneof.connectors.trackers.system import Thing
from noneof.verdict import Change, Item

_AUTOMATIC = "detector", "rule", "copy", "system"
Names = frozenset[str]


@dataclass(frozen=True)
class Known:
    """Labels go by their ids, and fields by their names."""

    #: Its labels as they should be by now, and the number of the last edit that was read.
    labels: Names = frozenset()
    edit: int = 0
    is_closed: bool = False
    #: The labels that noneof has put, that the system's own classifier has, and that other programs have.
    ours: Names = frozenset()
    guessed: Names = frozenset()
    foreign: Names = frozenset()
    #: The labels that someone has taken off, and the fields that a person has set there.
    refused: Names = frozenset()
    theirs: Names = frozenset()
    #: The labels that a write may or may not have changed.
    writing: Names = frozenset()
    #: Whether its history has to be read, and how often that has lagged behind its labels.
    is_unchecked: bool = True
    waits: int = 0

    #: The item as of this change: its decided fields, and whether it needs a person or a rule holds it.
    change: int = 0
    wanted: dict[str, Any] = field(default_factory=dict)
    asks: bool = False
    is_held: bool = False
    #: The fields in which a person's answer is yet to be written.
    answered: Names = frozenset()

    @classmethod
    def of(cls, data: dict[str, Any]) -> Self:
        known: dict[str, Any] = {
            k: frozenset(v) if isinstance(v, list) else v for k, v in data.items()
        }
        return cls(**known)

    def to_data(self) -> dict[str, Any]:
        return {k: sorted(v) if isinstance(v, frozenset) else v for k, v in vars(self).items()}

    def matches(self, thing: Thing) -> bool:
        return (self.labels, self.is_closed) == (thing.labels, thing.is_closed)

    def wanting(self, labelled: Change | Item) -> Self:
        wanted = {
            name: own for name, own in labelled.labels.items() if name not in labelled.undecided
        }
        known = replace(
            self, wanted=wanted, asks=labelled.pending or labelled.outcome == "unreadable"
        )
        if isinstance(labelled, Item):
            return replace(known, is_held=labelled.rule is not None and not wanted)
        if labelled.number <= self.change:
            return self
        new = {name for name, own in wanted.items() if (name, own) not in self.wanted.items()}
        answered = self.answered if labelled.by in _AUTOMATIC else self.answered | new
        return replace(known, change=labelled.number, answered=answered)
