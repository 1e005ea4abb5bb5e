"""Measures a fitted detector on labelled data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from noneof.detector.evidence.rows import NO_CLASS, OTHER, Hashes
from noneof.detector.fitting import held_out_classes
from noneof.detector.model.judge import Judge, JudgedBatch
from noneof.detector.model.state import State
from noneof.detector.pooling.features import Features, LabelledFeatures
from noneof.errors import log
from noneof.inputs.example import Example
from noneof.inputs.labels import is_unknown, label_key, of_classes
from noneof.scorers import metrics
from noneof.support.arrays import Array
from noneof.support.binomial import exact_interval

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
class Evaluation:
    """Of the readable inputs. `classes` has the true class of each known one, or `NO_CLASS`."""

    result: dict[str, Any]
    known: JudgedBatch
    unknown: JudgedBatch | None
    classes: Array


def evaluate(
    judge: Judge, labelled: Iterable[Example], others: Iterable[Example] | None
) -> Evaluation:
    state, index = judge.state, judge.state.evidence.class_index
    examples, label = list(labelled), state.config.unknown_label
    marked = [example for example in examples if is_unknown(example, label)]
    usual = [example for example in examples if not is_unknown(example, label)]
    known = judge.at_once(of_classes(usual, index, "known"), "known")
    if seen := np.isin(Hashes.of(known.examples).content, state.evidence.rows.hashes.content).sum():
        log.warning(f"{seen:,} known row(s) were also in the training data, which flatters them.")
    classes = _true_classes(known.examples, index)
    right = known.closest == classes
    outcomes = {"false_alarms": known.flagged, "accuracy": right[classes != NO_CLASS]}
    result: dict[str, Any] = {"known": len(classes), "unknown": 0, "cutoff": known.cutoff}
    result |= {"estimate": False} | dict.fromkeys(MEASURES)
    unknown, intervals = None, {}
    if others is not None or marked:
        unknown = judge.at_once([*marked, *(others or ())], "unknown")
        scores = known.scores, unknown.scores
        outcomes["unknowns_caught"] = unknown.flagged
        result |= separation(*scores) | {"unknown": len(unknown.examples)}
        result["length_auroc"] = metrics.auroc(lengths(known.features), lengths(unknown.features))
        intervals = {name: metrics.interval(f, *scores) for name, f in metrics.SEPARATION.items()}
    elif estimate := _with_classes_held_out(state, known, classes):
        result |= estimate | {"estimate": True}
    else:
        log.warning("Estimating detection needs labels, and three or more classes. Give --unknown.")
    for name, values in outcomes.items():
        if len(values):
            result[name] = float(values.mean())
            intervals[name] = list(exact_interval(int(values.sum()), len(values)))
    if intervals["false_alarms"][0] > known.cutoff:
        log.warning(
            f"{result['false_alarms']:.0%} of the known inputs are flagged, where {known.cutoff:.0%} "
            "were asked for, so they differ from those that set the threshold. Run `noneof calibrate` "
            "on a fair sample of such inputs."
        )
    per_class = {
        str(name): {
            "rows": int(members.sum()),
            "accuracy": float(right[members].mean()),
            "false_alarms": float(known.flagged[members].mean()),
        }
        for number, name in enumerate(state.classes)
        if (members := classes == number).any()
    }
    result |= {"intervals": intervals, "per_class": per_class}
    result["filing"] = _filing(known, right, unknown) if (classes != NO_CLASS).all() else None
    return Evaluation(result, known, unknown, classes)


def _filing(known: JudgedBatch, right: Array, unknown: JudgedBatch | None) -> dict[str, Any]:
    """The share of all inputs that is filed and its errors, now and at each twentieth."""
    sides = [known, unknown] if unknown else [known]
    wrong = np.r_[~right, np.ones(len(unknown.examples) if unknown else 0, dtype=bool)]
    filed = np.concatenate([side.filed for side in sides])
    order = np.argsort(np.concatenate([side.risks for side in sides]))
    counts = np.unique(np.ceil(np.linspace(0.05, 1, 20) * len(wrong)).astype(int))
    curve = [[count / len(wrong), float(wrong[order[:count]].mean())] for count in counts.tolist()]
    misfiled = float(wrong[filed].mean()) if filed.any() else None
    return {"filed": float(filed.mean()), "misfiled": misfiled, "curve": curve}


def macro_f1(evaluation: Evaluation) -> float:
    """Over the known classes and "unknown", as the open-intent literature reports it."""
    from sklearn.metrics import f1_score

    assert evaluation.unknown
    sides = evaluation.known, evaluation.unknown
    answers = [np.where(side.flagged, OTHER, side.closest) for side in sides]
    truth = np.r_[np.maximum(evaluation.classes, 0), np.full(len(answers[1]), OTHER)]
    return float(f1_score(truth, np.concatenate(answers), average="macro"))


def separation(known: Array, unknown: Array) -> dict[str, float]:
    return {name: metric(known, unknown) for name, metric in metrics.SEPARATION.items()}


def lengths(features: Features) -> Array:
    return np.array([reading.length for reading in features.readings])


def _true_classes(examples: Sequence[Example], index: dict[str, int]) -> Array:
    keys = (None if example.label is None else label_key(example.label) for example in examples)
    return np.array([NO_CLASS if key is None else index.get(key, NO_CLASS) for key in keys])


def _with_classes_held_out(state: State, known: JudgedBatch, classes: Array) -> dict[str, float]:
    """Refit the scorers without some classes at a time, which then stand in for unknown ones."""
    config, evidence = state.config, state.evidence
    training = evidence.labelled.take(evidence.split.training())
    present = len(np.unique(training.classes))
    if not known.cutoff or present < (
        3 if any(view.scorer.min_classes for view in state.extractor.views) else 2
    ):
        return {}
    asked = LabelledFeatures(known.features, classes).take(np.flatnonzero(classes != NO_CLASS))
    rng = np.random.default_rng(config.seed)
    rounds = held_out_classes.hold_classes_out(training, asked, asked, config, rng, fewest_rows=1)
    scores = held_out_classes.unflattered_scores(rounds, config)
    words, results = lengths(asked.features), []
    for each, (usual, strange) in zip(rounds, scores, strict=True):
        caught = float(held_out_classes.caught(usual, strange, known.cutoff))
        length = metrics.auroc(words[each.known_rows], words[each.stand_in_rows])
        further = {"unknowns_caught": caught, "length_auroc": length}
        results.append(separation(usual, strange) | further)
    names = results[0] if results else ()
    return {name: float(np.mean([each[name] for each in results])) for name in names}
