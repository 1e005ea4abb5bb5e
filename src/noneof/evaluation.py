"""Measures a fitted detector on labelled data. Results are plain dictionaries, ready for JSON."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from noneof import metrics
from noneof.arrays import Array
from noneof.errors import NoneofError, log
from noneof.features import Features
from noneof.fitted import Fitted, hashes_of
from noneof.fitting import dataset
from noneof.guard import Guard
from noneof.inputs.example import Example
from noneof.inputs.labels import label_key
from noneof.splits import Plan

_ESTIMATE_ROUNDS = 4


def evaluate(
    fitted: Fitted, known: Iterable[Example], unknown: Iterable[Example] | None, cutoff: float
) -> dict[str, Any]:
    rows, marked = dataset.part_unknown(list(known), fitted.config.unknown_label)
    rows, features = fitted.encode(dataset.of_classes(rows, fitted.class_index, "known"), "known")
    if seen := np.isin(hashes_of(rows)[:, 0], fitted.rows.hashes[:, 0]).sum():
        log.warning(f"{seen:,} known row(s) were also in the training data, which flatters them.")
    index = fitted.class_index
    classes = np.array([-1 if e.label is None else index.get(label_key(e.label), -1) for e in rows])
    judged = fitted.guard.judge(features)
    flagged = judged.p_values <= cutoff
    right = fitted.guard.probabilities(features).argmax(axis=1) == classes
    result: dict[str, Any] = {"known": len(rows), "unknown": 0, "cutoff": cutoff, "estimate": False}
    intervals = {}
    measured = {"false_alarms": flagged, "accuracy": right[classes >= 0]}
    detection: dict[str, float] = {}
    if unknown is not None or marked:
        _, others = fitted.encode([*marked, *(unknown or ())], "unknown")
        strange = fitted.guard.judge(others)
        caught = strange.p_values <= cutoff
        detection = _detection(judged.scores, strange.scores, caught, features, others)
        for name, metric in metrics.SEPARATION.items():
            intervals[name] = metrics.interval(metric, judged.scores, strange.scores)
        intervals["unknowns_caught"] = metrics.interval(np.mean, caught)
        result["unknown"] = len(others)
    elif rounds := _with_classes_held_out(fitted, features, classes, cutoff):
        detection = {name: float(np.mean([r[name] for r in rounds])) for name in rounds[0]}
        result["estimate"] = True
    else:
        log.warning(
            "Detection cannot be estimated without labels and three or more classes. Give --unknown."
        )
    for name, outcomes in measured.items():
        result[name] = _share(outcomes)
        if len(outcomes):
            intervals[name] = metrics.interval(np.mean, outcomes)
    result |= {
        n: detection.get(n) for n in (*metrics.SEPARATION, "unknowns_caught", "length_auroc")
    }
    per_class = {
        str(name): {
            "rows": int(members.sum()),
            "accuracy": _share(right[members]),
            "false_alarms": _share(flagged[members]),
        }
        for number, name in enumerate(fitted.classes)
        if (members := classes == number).any()
    }
    return result | {"intervals": intervals, "per_class": per_class}


def on_marked_unknowns(fitted: Fitted, unknown: Sequence[Example]) -> dict[str, Any]:
    """Detection of the rows that the user marked as other, against the calibration rows."""
    judged = fitted.guard.judge(fitted.encode(unknown, "unknown")[1])
    return {
        "rows": len(judged.scores),
        "auroc": metrics.auroc(np.concatenate(fitted.guard.held_out), judged.scores),
        "unknowns_caught": _share(judged.p_values <= fitted.cutoff()),
    }


def _share(outcomes: Array) -> float | None:
    return float(outcomes.mean()) if len(outcomes) else None


def _detection(
    known: Array, unknown: Array, caught: Array, usual: Features, others: Features
) -> dict[str, float]:
    lengths = [np.array([r.length for r in features.readings]) for features in (usual, others)]
    return {name: metric(known, unknown) for name, metric in metrics.SEPARATION.items()} | {
        "unknowns_caught": float(caught.mean()),
        "length_auroc": metrics.auroc(*lengths),
    }


def _with_classes_held_out(
    fitted: Fitted, features: Features, classes: Array, cutoff: float
) -> list[dict[str, float]]:
    """Refit the scorers without some classes at a time, which then stand in for unknown ones."""
    plan, rounds = fitted.rows.plan, []
    present = np.unique(plan.classes[plan.classes >= 0])
    if len(present) < 3 and any(route.scorer.min_classes for route in fitted.extractor.routes):
        return []
    present = np.random.default_rng(fitted.config.seed).permutation(present)
    for out in np.array_split(present, min(_ESTIMATE_ROUNDS, len(present))):
        stand_ins = np.isin(classes, out)
        usual, others = np.flatnonzero(~stand_ins & (classes >= 0)), np.flatnonzero(stand_ins)
        if not (len(usual) and len(others)):
            continue
        kept = np.setdiff1d(np.arange(len(fitted.classes)), out)
        rows = np.flatnonzero(~np.isin(plan.classes, out))
        renumbered = np.searchsorted(kept, plan.classes[rows])
        smaller = Plan(plan.method, renumbered, plan.groups[rows], plan.folds[rows], plan.seed)
        heads = {n: (w[kept], b[kept]) for n, (w, b) in fitted.extractor.model_heads.items()}
        training = _keeping_logits(fitted.rows.features.take(rows), kept)
        try:
            guard = Guard.fit(training, smaller, fitted.config, heads, classify=False)
        except NoneofError:  # Too few rows are left for this scorer.
            continue
        judged = guard.judge(_keeping_logits(features, kept))
        caught, scores = judged.p_values[others] <= cutoff, judged.scores
        parts = features.take(usual), features.take(others)
        rounds.append(_detection(scores[usual], scores[others], caught, *parts))
    return rounds


def _keeping_logits(features: Features, kept: Array) -> Features:
    arrays = {n: a[:, kept] if n.endswith("logits") else a for n, a in features.arrays.items()}
    return Features(features.readings, arrays)
