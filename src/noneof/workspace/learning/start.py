"""A start without labels. The detector learns from the unlabelled items too, which are its *pile*."""

import json
import math
import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np

from noneof.detector.backend import Backend
from noneof.detector.detector import Detector
from noneof.inputs.example import Example
from noneof.support.binomial import exact_interval
from noneof.workspace.learning.versions import Versions
from noneof.workspace.ledger.classes import is_active
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.policy.questions import answers_until, positions, seen_from
from noneof.workspace.records import Records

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
_ANSWERS_FOR_A_RATE = 19
# An answer on a flagged item does not count for the cap, and about this share is not flagged.
_UNFLAGGED = 0.95


def is_open(ledger: Ledger) -> bool:
    """Whether a larger pile may still call for another kind of detector. The first answer ends that."""
    return ledger.note("pile") is not None and not ledger.tallies.sum("answered")


def has_outgrown_its_pile(ledger: Ledger) -> bool:
    return (pile := ledger.note("pile")) is not None and ledger.items.last() > _GROWTH * pile


def take_in(
    ledger: Ledger, versions: Versions, records: Records, coming: Sequence[Example] = ()
) -> None:
    """Enters a version whose pile is the latest items, and those that are about to come."""
    record, before = ledger.versions.at_work(), versions.at_work().backend
    latest = [
        item for item in ledger.items.latest(_LATEST, ledger.items.last() + 1) if not item["erased"]
    ]
    pile = [*records.examples(latest[::-1]).values(), *coming]
    if is_anew := is_open(ledger):
        named = ((ledger.classes.now().find(name), words) for name, words in ledger.note("names"))
        names = {own.name: words for own, words in named if own and is_active(own)}
        unfitted = Detector(
            seed=before.seed, unknown_label=before.unknown_label, **versions.opening
        )
    if (
        backend := Backend.without_labels(unfitted, names, pile)
        if is_anew
        else before.with_pile(pile)
    ):
        versions.enter(backend, record["learned"], json.loads(record["held_back"]), None)
    with ledger.writing():
        ledger.set_note("pile", ledger.items.last() + len(coming))
        if backend and is_anew:  # Another model puts the items elsewhere.
            ledger.items.drop_positions()
            ledger.set_note("kind", backend.kind)
            ledger.set_note("model", secrets.token_hex(8))


def note_changes(ledger: Ledger, answers: int, changed: float) -> None:
    """Keeps enough of the latest rounds, each with the share of the suggestions that it changed."""
    rounds = [*(ledger.note("rounds") or []), [answers, changed]]
    while sum(count for count, _ in rounds[1:]) >= _ANSWERS:
        rounds.pop(0)
    ledger.set_note("rounds", rounds)


def answers_help(ledger: Ledger) -> bool:
    answers, changed = np.sum(ledger.note("rounds") or [[0, 0]], axis=0)
    return bool(answers < _ANSWERS or changed * _ANSWERS / answers >= _CHANGED)


def needs_random_answers(ledger: Ledger, lacking: int) -> bool:
    """Whether random answers, which the cap is `lacking`, are needed more than chosen ones."""
    if ledger.note("pile") is None or not lacking:
        return False
    return ledger.tallies.sum("answered") >= _ENOUGH_ANSWERS or not answers_help(ledger)


def progress(ledger: Ledger, versions: Versions, lacking: int) -> dict[str, Any] | None:
    """How far the answers have come. None for a workspace that started with labels."""
    if ledger.note("pile") is None:
        return None
    backend = versions.at_work().backend
    count, accuracy = backend.random_rows(), backend.detector.summary()["accuracy"]
    low, high = (0, 1) if accuracy is None else exact_interval(round(accuracy * count), count)
    given, random_ones = (
        ledger.tallies.sum("answered"),
        lacking and lacking + max(_ANSWERS_FOR_A_RATE - count, 0),
    )
    eager_from = _ENOUGH_ANSWERS if answers_help(ledger) else 0
    return {
        "answers_left": answers_until(math.ceil(random_ones / _UNFLAGGED), given, eager_from),
        "random_answers": count,
        "accuracy": {"estimate": accuracy, "low": low, "high": high},
        "answers_help": answers_help(ledger),
    }


def open_groups(
    ledger: Ledger, backend: Backend, records: Records, dismissed: set[int]
) -> list[dict[str, Any]]:
    """The groups of alike items in which none has an answer yet, or has been dismissed."""
    if not (items := ledger.queries.placed(_MOST_GROUPED)):
        return []
    groups, others, vectors = [], [], positions([item["position"] for item in items])
    for members in backend.groups_among(seen_from(vectors.mean(axis=0), vectors)):
        # An answer to a typical member would be no fair one, so the random questions go last.
        own = sorted(
            (items[row] for row in members.tolist()), key=lambda item: item["draw"] is not None
        )
        examples = list(records.examples(own).values())
        if examples and all(e["answer"] is None and e["number"] not in dismissed for e in own):
            groups.append(examples)
        else:
            others += examples
    return backend.described(groups, others) if groups else []
