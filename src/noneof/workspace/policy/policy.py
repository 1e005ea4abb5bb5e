"""What the pipeline asks of whoever decides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from noneof.detector.backend import Backend
from noneof.verdict import Verdict
from noneof.workspace.ledger.classes import Labelling
from noneof.workspace.ledger.standing import Decision


@dataclass(frozen=True)
class Version:
    """A detector, with its number in the workspace."""

    number: int
    backend: Backend


class Policy(Protocol):
    """Decides what is filed. A workspace has its cap, and `sort` and `review` a fixed detector."""

    #: If so, nothing learns from the ledger, and it keeps no texts of files.
    is_fixed: bool

    def at_work(self) -> Version: ...

    def files_nothing(self) -> bool:
        """If so, every item will be judged again, and its features are worth caching."""

    def decide(
        self, verdicts: Mapping[int, Verdict], version: int, is_backlog: bool
    ) -> list[Decision]:
        """A decision on each field of these items that is still open."""

    def unseen_pairs(self, labels: Mapping[int, Labelling]) -> list[tuple[int, int]]:
        """The fields that go together, but were never seen with these labels together."""
