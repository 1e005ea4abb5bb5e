"""The limits that keep a cap on errors, from a labelled sample of traffic."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from noneof.detector.calibration import error_cap
from noneof.detector.calibration.error_cap import ErrorCap
from noneof.detector.evidence.evidence import Evidence, Sample
from noneof.detector.evidence.rows import NO_CLASS, OTHER
from noneof.detector.evidence.samples import capped_groups, check_count
from noneof.detector.model.model import Model
from noneof.errors import log
from noneof.support.arrays import Array


@dataclass(frozen=True)
class Outcomes:
    """The verdicts on the cap's sample, each as it was before its row was learned."""

    closest: Array
    p_values: Array
    risks: Array
    wrong: Array
    #: How many rows count with the verdict that they had before they were learned, or not at all.
    learned: int
    left_out: int

    @classmethod
    def of(cls, model: Model, evidence: Evidence, sample: Sample) -> Self:
        found, index = model.score(sample.rows.features), evidence.class_index
        learned, earlier = evidence.verdicts_before_learning(sample.rows)
        closest, p_values, risks = found.closest, found.p_values.copy(), found.risks
        answers = closest.copy()
        answers[learned] = earlier.closest
        p_values[learned] = earlier.p_values
        risks[learned] = earlier.risks
        wrong = answers != np.array([index.get(label, OTHER) for label in sample.labels])
        closest, kept = np.where(answers == NO_CLASS, closest, answers), ~np.isnan(risks)
        counts = int(np.sum(learned & kept)), int(np.sum(~kept))
        return cls(closest[kept], p_values[kept], risks[kept], wrong[kept], *counts)

    def accepted_as(self, classes: list[int], cutoff: float) -> Array:
        return np.isin(self.closest, classes) & (self.p_values > cutoff)


def certify(model: Model, evidence: Evidence, cutoff: float) -> ErrorCap | None:
    """Finds the limits on the risk that keep the cap.

    Where the rows are too few, everything is left to be reviewed.
    """
    if not (sample := evidence.sample):
        return None
    outcomes, limits = Outcomes.of(model, evidence, sample), np.ones(len(evidence.classes))
    if outcomes.left_out:
        log.warning(
            f"The cap on errors leaves out {outcomes.left_out:,} row(s) of its sample that the "
            "detector was fitted on."
        )
    groups, level = capped_groups(evidence, sample.overall, sample.by_class, sample.guarantee)
    for classes, share in groups.values():
        own = outcomes.accepted_as(classes, cutoff)
        risks, wrong = outcomes.risks[own], outcomes.wrong[own]
        limits[classes] = error_cap.largest_safe_risk(risks, wrong, share, level)
    return ErrorCap(cutoff, limits.tolist())


def check_enough_rows(model: Model, evidence: Evidence, sample: Sample, cutoff: float) -> None:
    outcomes = Outcomes.of(model, evidence, sample)
    groups, level = capped_groups(evidence, sample.overall, sample.by_class, sample.guarantee)
    for name, (classes, share) in groups.items():
        check_count(outcomes.accepted_as(classes, cutoff).sum(), name, share, level)


def describe(model: Model, evidence: Evidence) -> dict[str, Any] | None:
    if not (sample := evidence.sample) or not model.error_cap:
        return None
    outcomes = Outcomes.of(model, evidence, sample)
    filed = model.error_cap.allows(outcomes.closest, outcomes.p_values, outcomes.risks)
    return {
        "overall": sample.overall,
        "by_class": dict(sample.by_class),
        "guarantee": sample.guarantee,
        "filed": float(filed.sum() / max(len(filed), 1)),
        "learned_rows": outcomes.learned,
    }
