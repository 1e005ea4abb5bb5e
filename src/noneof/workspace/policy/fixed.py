"""The policy of `sort` and `review`: one detector, whose own verdict says what needs a person."""

from collections.abc import Mapping
from dataclasses import dataclass

from noneof.verdict import Outcome, Verdict
from noneof.workspace.ledger.classes import Labelling
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.standing import Decision
from noneof.workspace.policy.policy import Version

# Where the accepted inputs of a detector without classes go.
_KNOWN = "known"


@dataclass
class FixedPolicy:
    """The `Policy` that files whatever its detector does not flag."""

    ledger: Ledger
    version: Version
    is_fixed = True

    def __post_init__(self) -> None:
        classes, names = self.ledger.classes, self.version.backend.detector.classes
        with self.ledger.writing():
            if not classes.now().fields:
                classes.add_field("label", names, None)
            for name in names:
                classes.entered(name, since=0)

    def at_work(self) -> Version:
        return self.version

    def files_nothing(self) -> bool:
        return False

    def unseen_pairs(self, labels: Mapping[int, Labelling]) -> list[tuple[int, int]]:
        return []

    def decide(
        self, verdicts: Mapping[int, Verdict], version: int, is_backlog: bool
    ) -> list[Decision]:
        decisions = []
        for item, verdict in verdicts.items():
            name = _KNOWN if verdict.closest is None else verdict.closest
            label = self.ledger.classes.entered(name, since=0) if not verdict.review else None
            outcome: Outcome = (
                "unreadable" if verdict.error else "review" if verdict.review else "filed"
            )
            decisions.append(Decision(item, "verdict", "detector", label=label, outcome=outcome))
        return decisions
