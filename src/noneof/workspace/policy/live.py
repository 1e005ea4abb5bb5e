"""A workspace's policy: its rules come first, its latest version judges, and its live caps decide."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches

from noneof.detector.detector import Detector
from noneof.inputs.example import Label
from noneof.inputs.labels import label_key
from noneof.verdict import Verdict
from noneof.workspace.ledger.classes import FIRST_FIELD, Labelling, number_of
from noneof.workspace.ledger.items import context_of
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.standing import FILED, Decision
from noneof.workspace.policy.cap import Cap, Case
from noneof.workspace.policy.controller import NOTHING
from noneof.workspace.policy.copies import Copies
from noneof.workspace.policy.policy import Version
from noneof.workspace.rules import Rule, Text
from noneof.workspace.settings import SettingsFile

# While no answer comes, the limits are worked out again after so many items.
_STALE_ITEMS = 100
_FIRST_AUDITS = 10
# A rule's label that is so like a class is taken for a slip of the pen.
_MISSPELT = 0.85


class LivePolicy:
    """The `Policy` of a workspace."""

    is_fixed = False

    def __init__(
        self, ledger: Ledger, settings: SettingsFile, at_work: Callable[[], Version]
    ) -> None:
        self._ledger, self._settings, self._at_work = ledger, settings, at_work
        self._caps: dict[int, tuple[object, Cap]] = {}

    def at_work(self) -> Version:
        return self._at_work()

    def cap(self, field: int = FIRST_FIELD) -> Cap:
        """The field's cap as the ledger now has it."""
        ledger, settings = self._ledger, self._settings.current()
        answers = ledger.decisions.last_said(), ledger.versions.at_work()["learned"]
        state = answers, ledger.items.last() // _STALE_ITEMS, ledger.note("classes"), settings
        if not (known := self._caps.get(field)) or known[0] != state:
            self._caps[field] = known = state, Cap(ledger, settings, field)
        return known[1]

    def files_nothing(self) -> bool:
        return bool(self.cap().lacking())

    def decide(
        self, verdicts: Mapping[int, Verdict], version: int, is_backlog: bool
    ) -> list[Decision]:
        ledger, decisions = self._ledger, []
        rules, threads = self._rules_for(verdicts), ledger.queries.threads(verdicts)
        earlier, labels = (
            ledger.decisions.standings(verdicts),
            defaultdict[int, dict[int, Labelling]](dict),
        )
        ruled = {item: self._labels_of(rule) for item, rule in rules.items()}
        for item in {*ruled, *earlier}:
            labels[item] = ruled.get(item, {}) | {
                s.field: s.label for s in earlier.get(item, ()) if s.label
            }
        for field, name in ledger.classes.now().fields.items():
            due = [
                n for n in verdicts if n not in earlier or earlier[n][field - 1].can_be_judged_again
            ]
            # A rule that labels other fields leaves this one to the detector.
            titles = {
                n: rules[n].title for n in due if n in rules and (field in ruled[n] or not ruled[n])
            }
            copies, cases = Copies(ledger, due, field, titles), {}
            for item in due:
                verdict = verdicts[item].of(name)
                is_barred = self._is_barred(
                    verdict.closest, field, labels[item], threads.get(item, {})
                )
                own = titles.get(item), ruled.get(item, {}).get(field)
                cases[item] = Case(verdict, item in copies.first, item in threads, is_barred, *own)
            made = self.cap(field).decide(cases, version, self._room(field, is_backlog))
            for each in made:
                labels[each.item] |= (
                    {field: each.label} if each.label and each.outcome in FILED else {}
                )
            decisions += copies.with_one_question(made)
        return decisions

    def unseen_pairs(self, labels: Mapping[int, Labelling]) -> list[tuple[int, int]]:
        if len(labels) < 2:
            return []
        classes = self._ledger.classes.now()
        named = {classes.fields[field]: classes.name(label) for field, label in labels.items()}
        return [
            (classes.field(a), classes.field(b))
            for a, b in self.at_work().backend.unseen_pairs(named)
        ]

    def doubt_about(self, rule: Rule) -> str | None:
        """Why a rule's label cannot be used, so that it holds its items instead."""
        classes = self._ledger.classes.now()
        for name, value in rule.values.items():
            field = classes.field(name)
            for label in value if isinstance(value, list) else [value]:
                keys = {label_key(each): each for each in classes.names(field)}
                if own := classes.find(label, field):
                    if own.retired is not None and not own.since:
                        return f"{label!r} is retired"
                elif alike := get_close_matches(label_key(label), keys, 1, _MISSPELT):
                    return f"there is no class {label!r}, but there is {keys[alike[0]]!r}"
        return None

    def detector(self) -> Detector:
        """The version at work, with `review` on whatever would not be filed now."""
        classes = self.cap().classes
        caps = {name: self.cap(n) for n, name in classes.fields.items() if self._room(n, False) > 0}

        def limit(field: str, label: Label | list[Label]) -> float:
            if not (cap := caps.get(field)):
                return NOTHING
            return cap.limit(
                classes.labelling(label if isinstance(label, list) else [label], cap.field)
            )

        return self.at_work().backend.with_limits(limit)

    def _rules_for(self, items: Collection[int]) -> dict[int, Rule]:
        """The first rule that fits each item, where one does."""
        rules, found = self._settings.current().rules, {}
        for item in self._ledger.items.get(items) if rules else ():
            text, context = Text(item["text"], item["words"], item["covering"]), context_of(item)
            if rule := next((each for each in rules if each.fits(text, context)), None):
                found[item["number"]] = rule
        return found

    def _labels_of(self, rule: Rule) -> dict[int, Labelling]:
        """By field. A name that is new starts a class."""
        classes, labels = self._ledger.classes, {}
        for name, value in () if self.doubt_about(rule) else rule.values.items():
            field = classes.now().field(name)
            labels[field] = classes.all_entered(
                value if isinstance(value, list) else [value], field, since=0
            )
        return labels

    def _is_barred(
        self,
        closest: Label | list[Label] | None,
        field: int,
        others: Mapping[int, Labelling],
        thread: Mapping[int, Labelling],
    ) -> bool:
        """Whether a class differs from its thread's, or would make a pair that was never seen."""
        if isinstance(closest, list) or not (others or thread):
            return False
        if not (own := number_of(self._ledger.classes.now().find(closest, field))):
            return False
        pairs = self.unseen_pairs({**others, field: own})
        return thread.get(field, own) != own or any(field in pair for pair in pairs)

    def _room(self, field: int, is_backlog: bool) -> int:
        """How many more audits may be opened. A backlog could all go at once, so it waits for its audits."""
        tallies, most = self._ledger.tallies, self._settings.current().max_open_audits
        if is_backlog:
            most = min(most, max(tallies.sum("audits", field), _FIRST_AUDITS))
        return most - tallies.sum("open_audits", field)
