"""What the summary says of a model. It is measured anew whenever the detector learns."""

from typing import Any

import numpy as np

from noneof.detector.evidence.evidence import Evidence
from noneof.detector.evidence.rows import OTHER, Rows
from noneof.detector.fitting import cap
from noneof.detector.fitting.classifier import expected_accuracy
from noneof.detector.fitting.traffic import Finding
from noneof.detector.model.model import Model, Weighing
from noneof.scorers import metrics

Figure = dict[str, Any] | None


def measure(
    model: Model, unadapted: Model, evidence: Evidence, finding: Finding | None, cutoff: float
) -> dict[str, Any]:
    adapted = None
    if finding and (traffic := evidence.unlabelled):
        before, after = (each.score(traffic.features).p_values for each in (unadapted, model))
        adapted = {
            "rows": len(traffic),
            "shifted": finding.shifted,
            "flagged_before": float(np.mean(before <= cutoff)),
            "flagged_after": float(np.mean(after <= cutoff)),
        }
    return {
        # Held-out classes say nothing of a threshold that other traffic has set.
        "expected": None if evidence.recalibrated else _expected(model.weighing, cutoff),
        "marked_unknown": _other_rows(model, evidence.rows, cutoff) if cutoff else None,
        "adapted": adapted,
        "families": _families(evidence.rows),
        "accuracy": expected_accuracy(model, evidence),
        "max_error": cap.describe(model, evidence),
    }


def _expected(weighing: Weighing, cutoff: float) -> Figure:
    if not len(weighing.aurocs) or not weighing.rates[0] <= cutoff <= weighing.rates[-1]:
        return None
    caught = np.interp(cutoff, weighing.rates, weighing.caught)
    return {"auroc": float(weighing.aurocs.mean()), "unknowns_caught": float(caught)}


def _other_rows(model: Model, rows: Rows, cutoff: float) -> Figure:
    """How well the "other" rows are caught. Each is scored as if it and its near copies were not there."""
    if not len(other := np.flatnonzero((rows.classes == OTHER) & ~rows.imageless)):
        return None
    scores, p_values, _ = model.calibrator.score(rows.features.take(other))
    return {
        "rows": len(other),
        "auroc": metrics.auroc(np.concatenate(model.calibrator.held_out), scores),
        "unknowns_caught": float(np.mean(p_values <= cutoff)),
    }


def _families(rows: Rows) -> Figure:
    sizes = np.bincount(rows.families[rows.classes != OTHER])
    sizes = sizes[sizes > 1]
    return {"count": len(sizes), "rows": int(sizes.sum())} if len(sizes) else None
