"""When a workspace learns, and what it does around each round."""

import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from noneof.errors import NoneofError
from noneof.inputs.example import Example
from noneof.support.batches import batched
from noneof.workspace.intake import as_inputs, parts_of
from noneof.workspace.learning import rounds, start
from noneof.workspace.learning.versions import Versions
from noneof.workspace.ledger.items import Entry
from noneof.workspace.pipeline import Pipeline

# It learns once so many answers have come, or once people have paused for so long.
ENOUGH_ANSWERS = 50
QUIET_SECONDS = 60.0
# After a start without labels, a tenth more answers are enough, but no fewer than these.
FEW_ANSWERS = 5
_JUDGED_AT_ONCE = 256
_READ_AGAIN = 1000


class Learner:
    """Runs rounds of learning, and judges again what waits."""

    def __init__(self, pipeline: Pipeline, versions: Versions, kept_versions: int) -> None:
        self._pipeline, self._ledger, self._records = pipeline, pipeline.ledger, pipeline.records
        self._versions, self._kept_versions = versions, kept_versions

    def is_due(self) -> bool:
        ledger = self._ledger
        if ledger.note("paused"):
            return False
        latest, count = ledger.decisions.latest(), ledger.decisions.count(ledger.versions.tried())
        if not latest or not count:
            return start.has_outgrown_its_pile(ledger)
        few = (
            max(ledger.decisions.count() // 10, FEW_ANSWERS)
            if ledger.note("pile")
            else ENOUGH_ANSWERS
        )
        # A clock that was ahead must not put learning off.
        return (
            count >= min(few, ENOUGH_ANSWERS) or not 0 <= time.time() - latest.time < QUIET_SECONDS
        )

    def learn(self) -> int:
        """One round, unless learning is paused. Gives the version at work."""
        ledger, versions = self._ledger, self._versions
        with versions.lock:
            answers = ledger.decisions.count(learned := ledger.versions.at_work()["learned"])
            try:
                if not ledger.note("paused"):
                    if versions.at_work().backend.loader.reads_files:
                        self._pipeline.filed.check()  # Or its answers would be passed over for good.
                    if start.has_outgrown_its_pile(ledger):
                        start.take_in(ledger, versions, self._records)
                    rounds.learn(ledger, versions, self._records)
            except NoneofError as error:
                ledger.set_note("fault", str(error))
                raise
            finally:
                versions.prune(self._kept_versions)
            ledger.set_note("fault", None)
            record = ledger.versions.at_work()
        if (changed := self.judge_again()) is not None and record["learned"] > learned:
            start.note_changes(ledger, answers, changed)
        return int(record["number"])

    def expect(self, coming: Iterable[Example]) -> None:
        """At a start without labels, inputs that outnumber the items so far are learned from first."""
        ledger, versions = self._ledger, self._versions
        if not start.is_open(ledger):
            return
        pile = as_inputs(list(coming), versions.at_work().backend)
        if len(pile) > max(ledger.items.last(), ledger.note("pile")):
            with versions.lock:
                start.take_in(ledger, versions, self._records, pile)
                versions.prune(self._kept_versions)
            self.read_again()
            self.judge_again()

    def judge_again(self) -> float | None:
        """Judges what waits. Gives the share of it that has another likeliest class now, if any waits."""
        ledger, classes, changed = self._ledger, self._ledger.classes.now(), 0
        retired = [each.number for field in classes.fields for each in classes.retired(field)]
        waiting = ledger.queries.stale(ledger.versions.at_work()["number"], retired)
        for numbers in batched(waiting, _JUDGED_AT_ONCE):
            version, before = self._versions.at_work(), ledger.decisions.standings(numbers)
            examples = self._records.examples(ledger.items.get(numbers))
            found = version.backend.judge(
                (replace(e, id=str(n)) for n, e in examples.items()), cached=True
            )
            by_item = {id: list(own) for id, own in groupby(found, lambda each: each.verdict.id)}
            # Several verdicts on one file need a person, as they did.
            single = {
                int(id): own[0] for id, own in by_item.items() if id.isdecimal() and len(own) == 1
            }
            self._records.judge_again(
                {n: e for n, e in single.items() if not e.verdict.error}, version.number
            )
            after = ledger.decisions.standings(numbers)
            changed += sum(before[n][0].closest != after[n][0].closest for n in numbers)
            self._pipeline.catch_up()
        return changed / len(waiting) if waiting else None

    def read_again(self) -> None:
        """Tries the unreadable files once more, as their password or their reader may be here now."""
        ledger, version = self._ledger, self._versions.at_work()
        for numbers in batched(ledger.queries.unreadable(_READ_AGAIN), _JUDGED_AT_ONCE):
            files = [
                each
                for each in self._records.examples(ledger.items.get(numbers)).values()
                if each.path
            ]
            for file, (part, *more) in zip(
                files, parts_of(files, version.backend, split=False, with_words=True), strict=True
            ):
                if not more and not part.judged.verdict.error:
                    is_text = version.backend.kind == "text"
                    example = next(version.backend.loader.files([file])) if is_text else file
                    self._records.enter([Entry(example, file.id)], [part.judged], version.number)
        self._pipeline.catch_up()
