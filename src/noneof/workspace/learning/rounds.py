"""A round of learning: from the new answers to a new version, which must not be clearly worse."""

import json
from dataclasses import dataclass, replace

from noneof.detector.backend import Backend, Edits
from noneof.inputs.example import Example
from noneof.inputs.fields import with_values
from noneof.inputs.labels import NONE_OF_THESE, class_index, label_key
from noneof.support.binomial import binomial
from noneof.workspace.learning.versions import Versions
from noneof.workspace.ledger.classes import FIRST_FIELD, Classes, members
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.standing import Standing
from noneof.workspace.policy import people
from noneof.workspace.policy.cap import ANSWERS, TRAFFIC
from noneof.workspace.records import Records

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
    """An answered item, as a labelled example."""

    standing: Standing
    example: Example

    @property
    def confirms(self) -> bool:
        risk = self.standing.risk
        is_sure = risk is not None and risk <= _SURE and not self.example.drawn
        return (
            is_sure
            and self.standing.answer == self.standing.closest
            and self.example.label is not None
        )

    @property
    def follows_the_mark(self) -> bool:
        return self.standing.evidence == "marked" and self.standing.answer == self.standing.closest


def learn(ledger: Ledger, versions: Versions, records: Records) -> None:
    """Enters a version that has the answers since the one at work, and has lost those that were undone."""
    record, last, classes = ledger.versions.at_work(), ledger.decisions.last(), ledger.classes.now()
    backend, latest = (
        versions.at_work().backend,
        ledger.items.latest(TRAFFIC, ledger.items.last() + 1),
    )
    candidate = backend.without_new_wrappings(
        [Example("", e["text"]) for e in latest if e["text"]][::-1]
    )
    if record["learned"] >= last and candidate is backend:
        return
    held = list[Lesson]()
    for field, name in classes.fields.items():
        decided = ledger.decisions.items_between(record["learned"], last, field)
        withdrawn, twins = _withdrawn(ledger, decided, record["learned"], field)
        # Whoever takes what is marked would only teach the detector its own guesses.
        trusting = people.trusting(ledger.queries.measured(field, ANSWERS))
        lessons = [
            each
            for each in _lessons(ledger, records, [*twins, *decided], field)
            if not (each.follows_the_mark and each.standing.person in trusting)
        ]
        if field == FIRST_FIELD:
            earlier = set(json.loads(record["held_back"])) - {*decided, *twins}
            old = _lessons(ledger, records, sorted(earlier), field)
            held = _held_back(ledger, backend, old, lessons, decided)
            lessons = [
                each for each in (*old, *lessons) if not any(each is other for other in held)
            ]
        taught = _as_it_can_learn(backend, [each.example for each in lessons])
        candidate = candidate.updated(taught, Edits(withdraw=withdrawn, field=name)) or candidate
    held_back = [lesson.standing.item for lesson in held]
    if candidate is not backend:
        versions.enter(candidate, last, held_back, _refusal(backend, candidate, held, classes))
    else:
        with ledger.writing():
            ledger.versions.change(record["number"], held_back=held_back, learned=last)
            ledger.versions.change(ledger.versions.last(), learned=last)


def _held_back(
    ledger: Ledger, backend: Backend, old: list[Lesson], new: list[Lesson], decided: list[int]
) -> list[Lesson]:
    """The answers in the first field that are to judge the next version, and so are not learned."""
    room = min(_MOST_HELD_BACK, int(_OF_THE_ROWS * backend.detector.summary()["rows"]))
    joining = max(room - len(old), int(_RENEWED * room))
    # An answer that overrules another must be learned, or the first would stay in the detector.
    first = ledger.decisions.first_answers(decided, FIRST_FIELD)
    spare = [e for e in new if e.confirms and e.standing.answered == first.get(e.standing.item)]
    spared = [*old, *spare[1::2][:joining]]
    return spared[max(len(spared) - room, 0) :]


def _withdrawn(
    ledger: Ledger, decided: list[int], learned: int, field: int
) -> tuple[list[str], list[int]]:
    """The contents whose learned answer no longer counts. Where a copy's still does, that copy instead."""
    silent = [
        n for n, own in ledger.decisions.standings(decided).items() if not own[field - 1].teaches
    ]
    firsts = ledger.decisions.first_answers(silent, field)
    had_taught = ledger.items.get(n for n, first in firsts.items() if first <= learned)
    copies = ledger.items.having("content", (item["content"] for item in had_taught))
    standings = ledger.decisions.standings(item["number"] for item in copies)
    teaching = {
        i["content"]: i["number"] for i in copies if standings[i["number"]][field - 1].teaches
    }
    return list({item["content"] for item in copies} - teaching.keys()), list(teaching.values())


def _lessons(ledger: Ledger, records: Records, numbers: list[int], field: int) -> list[Lesson]:
    standings, classes = ledger.decisions.standings(numbers), ledger.classes.now()
    teaching = [number for number in dict.fromkeys(numbers) if standings[number][field - 1].teaches]
    # Once anything is filed, what waits is no fair sample of what comes.
    can_calibrate = ledger.note("pile") is not None and not ledger.tallies.sum("filed")
    items, lessons = {item["number"]: item for item in ledger.items.get(teaching)}, []
    for number, example in records.examples(list(items.values())).items():
        own = standings[number][field - 1]
        names = tuple(classes[n].name for n in members(own.answer) if classes[n].retired is None)
        example = with_values(
            example, {classes.fields[field]: names if field in classes.of_tags else names[0]}
        )
        is_drawn = can_calibrate and own.draw is not None
        lessons.append(
            Lesson(own, replace(example, source=items[number]["content"], drawn=is_drawn))
        )
    return lessons


def _as_it_can_learn(backend: Backend, examples: list[Example]) -> list[Example]:
    """To a model with a head of its own, a new class is none of its classes."""
    if backend.takes_new_classes:
        return examples
    known = class_index(backend.detector.classes)
    return [
        e if label_key(str(e.label)) in known else replace(e, label=NONE_OF_THESE, labels=())
        for e in examples
    ]


def _refusal(
    current: Backend, candidate: Backend, held: list[Lesson], classes: Classes
) -> str | None:
    """Why the candidate is clearly worse on the held-back answers, by a sign test, if it is."""
    examples, losses, wins = [lesson.example for lesson in held], 0, 0
    verdicts = (backend.judge(examples, cached=True) for backend in (current, candidate))
    for lesson, before, after in zip(held, *verdicts, strict=False):
        right, own = lesson.example.label, classes.find(after.verdict.closest)
        # A class that did not exist when an answer was given cannot be judged by it.
        if own and own.since < lesson.standing.judged:
            losses += before.verdict.closest == right != after.verdict.closest
            wins += after.verdict.closest == right != before.verdict.closest
    if binomial(losses + wins, 0.5)[losses:].sum() > _CLEAR:
        return None
    return f"of {len(held)} answers that it did not learn, it spoils {losses} and mends {wins}"
