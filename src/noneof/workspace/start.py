"""A start without labels: the detector takes in the pile, and `status` says how far the answers have come."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from noneof.detector import Detector
from noneof.inputs.example import Example
from noneof.insight import discovery
from noneof.insight.monitor import described
from noneof.support.binomial import exact_interval
from noneof.workspace.classes import Classes
from noneof.workspace.items import as_example
from noneof.workspace.ledger import Ledger
from noneof.workspace.questions import positions, seen_from
from noneof.workspace.versions import Versions

# A pile is drawn from so many of the latest items, once they have grown by this factor.
_LATEST = 10_000
_GROWTH = 1.25
_MOST_GROUPED = 1500
# More answers still help while so many of them change at least this share of the suggestions.
_ANSWERS = 20
_CHANGED = 0.02
# After so many answers, the cap's need of random ones comes first.
_ENOUGH_ANSWERS = 200
# The default false-alarm rate needs so many random ones, before any counts for the cap.
ANSWERS_FOR_A_RATE = 19


def is_open(ledger: Ledger) -> bool:
    """Until the first answer, a larger pile may call for another kind of detector, or another model."""
    return ledger.note("pile") is not None and not ledger.last("answers")


def has_outgrown_its_pile(ledger: Ledger) -> bool:
    return (pile := ledger.note("pile")) is not None and ledger.last("items") > _GROWTH * pile


def take_in(ledger: Ledger, versions: Versions, into: Path, coming: Sequence[Example] = ()) -> None:
    """Enters a version whose pile is the latest items, and those that are about to come."""
    record, latest = (
        versions.record(),
        "SELECT * FROM items WHERE teaches ORDER BY number DESC LIMIT ?",
    )
    found = (as_example(item, into) for item in ledger.run(latest, _LATEST)[::-1])
    pile, before = [*filter(None, found), *coming], versions.at_work().detector
    if is_anew := is_open(ledger):
        classes, config = Classes(ledger), before._state.config
        named = ((classes.present(name), words) for name, words in ledger.note("names"))
        detector = Detector(
            seed=config.seed, unknown_label=config.unknown_label, **versions.opening
        )
        detector._start({name: words for name, words in named if name is not None}, pile)
    else:
        detector = before._with_pile(pile)
    if detector is not before:
        versions.enter(detector, record["last_answer"], json.loads(record["held_back"]), None)
    with ledger.writing():
        ledger.set_note("pile", ledger.last("items") + len(coming))
        if is_anew:  # Another model puts the items elsewhere.
            ledger.run("UPDATE items SET position = NULL, doubt = NULL")
            ledger.set_note("kind", detector.summary()["kind"])
            ledger.set_note("edits", ledger.note("edits") + 1)


def note_changes(ledger: Ledger, answers: int, changed: float) -> None:
    """Keeps enough of the latest rounds, each with the share of the suggestions that it changed."""
    rounds = [*(ledger.note("rounds") or []), [answers, changed]]
    while sum(count for count, _ in rounds[1:]) >= _ANSWERS:
        rounds.pop(0)
    ledger.set_note("rounds", rounds)


def answers_help(ledger: Ledger) -> bool:
    answers, changed = np.sum(ledger.note("rounds") or [[0, 0]], axis=0)
    return bool(answers < _ANSWERS or changed * _ANSWERS / answers >= _CHANGED)


def is_hurried(ledger: Ledger, lacking: int) -> bool:
    """Whether random answers are needed more than chosen ones."""
    has_enough = ledger.last("answers") >= _ENOUGH_ANSWERS or not answers_help(ledger)
    return ledger.note("pile") is not None and lacking > 0 and has_enough


def progress(ledger: Ledger, versions: Versions) -> dict[str, Any] | None:
    """None for a workspace that started with labels."""
    if ledger.note("pile") is None:
        return None
    state = versions.at_work().detector._state
    rows, accuracy = state.evidence.rows, state.model.figures["accuracy"]
    count = int(np.sum(~rows.picked & (rows.classes >= 0) & ~rows.imageless))
    low, high = (0, 1) if accuracy is None else exact_interval(round(accuracy * count), count)
    return {
        "random_answers": count,
        "accuracy": {"estimate": accuracy, "low": low, "high": high},
        "answers_help": answers_help(ledger),
    }


def open_groups(ledger: Ledger, versions: Versions, into: Path) -> list[dict[str, Any]]:
    """The pile's groups in which no item has an answer yet."""
    items = ledger.run(
        "SELECT * FROM items WHERE position NOTNULL ORDER BY answer ISNULL, number DESC LIMIT ?",
        _MOST_GROUPED,
    )
    if len(items) < discovery.SMALLEST_GROUP:
        return []
    groups, others, vectors = [], [], positions([item["position"] for item in items])
    for members in discovery.parted(seen_from(vectors.mean(axis=0), vectors)):
        own = [items[row] for row in members.tolist()]
        # An answer to a typical member would be no fair one, so the random questions go last.
        own.sort(key=lambda item: item["lot"] is not None)
        examples = [example for item in own if (example := as_example(item, into))]
        if examples and all(item["answer"] is None for item in own):
            groups.append(examples)
        else:
            others += examples
    return described(versions.at_work().detector._state, groups, others)
