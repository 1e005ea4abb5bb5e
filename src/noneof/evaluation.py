"""Measures a fitted detector on labelled data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from noneof import dataset, metrics
from noneof.errors import NoneofError, log
from noneof.features import Features
from noneof.fitted import Fitted, hashes_of
from noneof.inputs.example import Example
from noneof.inputs.labels import label_key
from noneof.judging.guard import Guard, Judgement
from noneof.judging.splits import Plan, class_rounds
from noneof.support.arrays import Array

MEASURES = {
    "accuracy": "Accuracy on known inputs",
    "false_alarms": "False alarms",
    "unknowns_caught": "Unknowns caught",
    "auroc": "AUROC",
    "length_auroc": "AUROC of length alone",
    "aupr_in": "AUPR-in",
    "aupr_out": "AUPR-out",
    "unknown_accepted_at_95": "FPR95: unknown accepted when 95% of known are",
    "known_flagged_at_95": "FPR95: known flagged when 95% of unknown are",
}


@dataclass(frozen=True)
class Side:
    """The readable known, or unknown, inputs."""

    examples: list[Example]
    features: Features
    judged: Judgement

    @classmethod
    def of(cls, fitted: Fitted, examples: Iterable[Example], what: str) -> Self:
        rows, features = fitted.encode(examples, what)
        return cls(rows, features, fitted.guard.judge(features))


@dataclass(frozen=True)
class Evaluation:
    """`classes` has the true class of each known input, or -1."""

    result: dict[str, Any]
    known: Side
    unknown: Side | None
    classes: Array


def evaluate(
    fitted: Fitted, known: Iterable[Example], unknown: Iterable[Example] | None, cutoff: float
) -> Evaluation:
    index = fitted.class_index
    rows, marked = dataset.part_unknown(list(known), fitted.config.unknown_label)
    usual = Side.of(fitted, dataset.of_classes(rows, index, "known"), "known")
    if seen := np.isin(hashes_of(usual.examples)[:, 0], fitted.rows.hashes[:, 0]).sum():
        log.warning(f"{seen:,} known row(s) were also in the training data, which flatters them.")
    labels = (example.label for example in usual.examples)
    classes = np.array(
        [-1 if label is None else index.get(label_key(label), -1) for label in labels]
    )
    flagged = usual.judged.p_values <= cutoff
    right = fitted.guard.probabilities(usual.features).argmax(axis=1) == classes
    outcomes = {"false_alarms": flagged, "accuracy": right[classes >= 0]}
    result: dict[str, Any] = {
        "known": len(classes),
        "unknown": 0,
        "cutoff": cutoff,
        "estimate": False,
    }
    result |= dict.fromkeys(MEASURES)
    others, intervals = None, {}
    if unknown is not None or marked:
        others = Side.of(fitted, [*marked, *(unknown or ())], "unknown")
        scores = usual.judged.scores, others.judged.scores
        outcomes["unknowns_caught"] = caught = others.judged.p_values <= cutoff
        result |= _detection(*scores, caught, usual.features, others.features) | {
            "unknown": len(caught)
        }
        intervals = {name: metrics.interval(f, *scores) for name, f in metrics.SEPARATION.items()}
    elif rounds := _with_classes_held_out(fitted, usual.features, classes, cutoff):
        result |= {name: float(np.mean([r[name] for r in rounds])) for name in rounds[0]}
        result["estimate"] = True
    else:
        log.warning("Estimating detection needs labels, and three or more classes. Give --unknown.")
    result |= {name: _share(values) for name, values in outcomes.items()}
    intervals |= {
        n: metrics.interval(np.mean, values) for n, values in outcomes.items() if len(values)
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
    return Evaluation(
        result | {"intervals": intervals, "per_class": per_class}, usual, others, classes
    )


def on_marked_unknowns(fitted: Fitted, unknown: Sequence[Example]) -> dict[str, Any]:
    """Detection of the rows that the user marked as other, against the calibration rows."""
    judged = Side.of(fitted, unknown, "unknown").judged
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
    for out in class_rounds(plan.classes, np.random.default_rng(fitted.config.seed)):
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
