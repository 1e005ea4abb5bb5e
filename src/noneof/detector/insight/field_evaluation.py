"""Measures each field of a detector that has several, or that has tags."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from noneof.detector.model.judge import Judge
from noneof.inputs.example import Example, Label
from noneof.inputs.fields import of_field, tags_of
from noneof.inputs.labels import spelling_key
from noneof.verdict import FieldVerdict

_WRONG_TAGS = 0.05


def evaluate_fields(judge: Judge, examples: Sequence[Example]) -> dict[str, dict[str, Any]]:
    """For each field, the figures of the readable examples that have a value in it."""
    state, found = judge.state, {}
    most = max((len(own.evidence.names) for own in state.tags), default=0)
    judged = [
        pair for b in judge(examples) for pair in zip(b.examples, b.verdicts(most), strict=True)
    ]
    read, verdicts = [e for e, v in judged if not v.error], [v for _, v in judged if not v.error]
    for field in state.fields:
        own = zip(
            of_field(read, field, state.fields), (v.of(field.name) for v in verdicts), strict=True
        )
        if field.is_tags:
            found[field.name] = _of_tags([(tags_of(e), v) for e, v in own if e.labels])
        else:
            classes = set(map(spelling_key, state.classes_of(field.name)))
            known = [
                (e.label, v)
                for e, v in own
                if e.label is not None and spelling_key(e.label) in classes
            ]
            found[field.name] = _of_classes(known)
    return found


def _of_classes(known: Sequence[tuple[Label, FieldVerdict]]) -> dict[str, Any]:
    right = sum(spelling_key(label) == spelling_key(own.closest) for label, own in known)
    flagged, rows = sum(own.status == "unknown" for _, own in known), len(known)
    return {"rows": rows, "accuracy": _share(right, rows), "false_alarms": _share(flagged, rows)}


def _of_tags(rows: Sequence[tuple[Sequence[Label], FieldVerdict]]) -> dict[str, Any]:
    truth = [set(map(spelling_key, tags)) for tags, _ in rows]
    put = [set(map(spelling_key, own.closest)) for _, own in rows]
    right, true_ones = sum(map(len, map(set.intersection, truth, put))), sum(map(len, truth))
    ranked = [
        (-each.probability, spelling_key(each.label) in tags)
        for tags, (_, own) in zip(truth, rows, strict=True)
        for each in own.top
    ]
    hits = np.cumsum([is_true for _, is_true in sorted(ranked)])
    within = hits[hits >= (1 - _WRONG_TAGS) * np.arange(1, len(hits) + 1)]
    return {
        "rows": len(rows),
        "precision": _share(right, sum(map(len, put))),
        "recall": _share(right, true_ones),
        "micro_f1": _share(2 * right, sum(map(len, put)) + true_ones),
        "whole_sets": _share(sum(map(set.__eq__, truth, put)), len(rows)),
        "found_at_5_wrong": _share(int(within.max(initial=0)), true_ones),
    }


def _share(count: int, total: int) -> float | None:
    return count / total if total else None
