"""A round of learning: from the new answers to a new version, which must not be clearly worse."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from noneof.detector import Detector
from noneof.errors import NothingNewError, without_notices
from noneof.inputs.example import Example
from noneof.inputs.labels import NONE_OF_THESE, label_key
from noneof.support.binomial import binomial
from noneof.workspace.items import as_example
from noneof.workspace.ledger import AMONG, Ledger, Record
from noneof.workspace.versions import Version, Versions, rejudging

# Answers that confirm a verdict of so low a risk teach the least, so some of them judge new versions.
_SURE = 0.2
_MOST_HELD_BACK = 100
_OF_THE_ROWS = 0.1
# No more of them are replaced in a round, or a run of bad answers would be its own judge.
_RENEWED = 0.25
# A version is clearly worse if chance would make it look so bad this seldom.
_CLEAR = 0.01


@dataclass(frozen=True)
class Lesson:
    item: Record
    example: Example

    @property
    def confirms(self) -> bool:
        risk = self.item["risk"]
        is_sure = risk is not None and risk <= _SURE and not self.example.drawn
        return is_sure and bool(self.item["answer"] == self.item["closest"])


def untried_answers(ledger: Ledger) -> int:
    """How many have come since the last round, whatever came of that."""
    tried = ledger.value("SELECT last_answer FROM versions ORDER BY number DESC LIMIT 1")
    return ledger.last("answers") - int(tried)


def learn(ledger: Ledger, versions: Versions, into: Path) -> None:
    record, last = versions.record(), ledger.last("answers")
    if record["last_answer"] == last:
        return
    version = versions.at_work()
    answered = ledger.column(
        "SELECT item FROM answers WHERE number > ? AND number <= ? GROUP BY item ORDER BY max(number)",
        record["last_answer"],
        last,
    )
    earlier = set(json.loads(record["held_back"])) - set(answered)
    old, new = (_lessons(ledger, numbers, into) for numbers in (sorted(earlier), answered))
    room = min(_MOST_HELD_BACK, int(_OF_THE_ROWS * version.detector.summary()["rows"]))
    joining = max(room - len(old), int(_RENEWED * room))
    spared = [*old, *[lesson for lesson in new if lesson.confirms][1::2][:joining]]
    held = spared[max(len(spared) - room, 0) :]
    held_numbers = [lesson.item["number"] for lesson in held]
    taught = [each.example for each in (*old, *new) if each.item["number"] not in held_numbers]
    if candidate := _updated(version, taught):
        refusal = _refusal(ledger, version.rejudging, rejudging(candidate), held)
        versions.enter(candidate, last, held_numbers, refusal)
    else:
        with ledger.writing():
            ledger.change("versions", version.number, held_back=held_numbers, last_answer=last)
            ledger.change("versions", ledger.last("versions"), last_answer=last)


def _lessons(ledger: Ledger, numbers: list[int], into: Path) -> list[Lesson]:
    items = (i for i in ledger.items(numbers) if i["teaches"] and i["outcome"] != "unreadable")
    # Once anything is filed, what waits is no fair sample of what comes.
    can_calibrate = ledger.note("pile") is not None and not ledger.value(
        "SELECT total(filed) FROM tallies WHERE week = ''"
    )
    return [
        Lesson(item, replace(example, drawn=can_calibrate and item["lot"] is not None))
        for item in items
        if (example := as_example(item, into))
    ]


def _updated(version: Version, examples: list[Example]) -> Detector | None:
    """None if the examples change nothing."""
    if not version.takes_new_classes:
        known = set(map(label_key, version.detector.classes))
        examples = [
            each if label_key(str(each.label)) in known else replace(each, label=NONE_OF_THESE)
            for each in examples
        ]
    try:
        with without_notices():
            return version.detector.update(examples) if examples else None
    except NothingNewError:
        return None


def _refusal(
    ledger: Ledger, current: Detector, candidate: Detector, held: list[Lesson]
) -> str | None:
    """A sign test. A class that did not exist when an answer was given cannot be judged by it."""
    query = f"SELECT number, classes FROM versions WHERE number {AMONG}"
    found = ledger.run(query, [lesson.item["version"] for lesson in held])
    classes_then = {number: json.loads(classes) for number, classes in found}
    if not held:
        return None
    examples, losses, wins = [lesson.example for lesson in held], 0, 0
    verdicts = zip(held, current.predict(examples), candidate.predict(examples), strict=True)
    for lesson, before, after in verdicts:
        if after.closest in classes_then[lesson.item["version"]]:
            right = lesson.item["answer"]
            losses += before.closest == right != after.closest
            wins += after.closest == right != before.closest
    if binomial(losses + wins, 0.5)[losses:].sum() > _CLEAR:
        return None
    return f"of {len(held)} answers that it did not learn, it spoils {losses} and mends {wins}"
