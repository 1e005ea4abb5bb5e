"""What a detector is fitted on and what it chose, as `Detector.summary` gives it."""

import copy
from dataclasses import asdict
from typing import Any

import numpy as np

from noneof.calibration.error_cap import ErrorCap
from noneof.pooling.view import OpenView
from noneof.storage.rows import OTHER
from noneof.storage.state import State


def summarise(state: State) -> dict[str, Any]:
    config, fusions = state.config, state.calibrator.fusions
    weights = np.mean([fusion.weights for fusion in fusions], axis=0).tolist()
    rows = int(np.count_nonzero(state.rows.classes != OTHER))
    if state.calibration_set and not state.recalibrated:
        rows += len(state.calibration_set)
    expected = None
    if len(state.expected):
        auroc, caught = state.expected.mean(axis=0).tolist()
        expected = {"auroc": auroc, "unknowns_caught": caught}
    return {
        "kind": state.kind,
        "classes": list(state.classes),
        "rows": rows,
        "calibration": "fresh rows" if state.recalibrated else state.method,
        "calibration_rows": state.calibrator.calibration_rows,
        "false_alarm": config.false_alarm,
        "guarantee": config.guarantee,
        "models": _models(state),
        "views": list(map(_view, state.extractor.views, weights)),
        "ignore": list(config.text.ignore),
        "expected": expected,
        "marked_unknown": state.marked_unknown and asdict(state.marked_unknown),
        "fingerprint": state.fingerprint,
        "cutoff": state.cutoff(),
        "adapted": state.adapted and asdict(state.adapted),
        "families": state.families and asdict(state.families),
        "accuracy": state.accuracy,
        "max_error": _cap(state.error_cap) if state.error_cap else None,
        "columns": {role: name for role, name in state.columns._asdict().items() if name},
    }


def _models(state: State) -> list[str]:
    encoders = (view.encoder for view in state.extractor.views)
    names = (each.spec.name for encoder in encoders for each in encoder.transformers.values())
    return list(dict.fromkeys(names))


def _cap(cap: ErrorCap) -> dict[str, Any]:
    by_class = dict(cap.by_class)
    return {
        "overall": cap.overall,
        "by_class": by_class,
        "guarantee": cap.guarantee,
        "filed": cap.filed,
    }


def _view(view: OpenView, weight: float) -> dict[str, Any]:
    return {
        **view.settings.model_dump(mode="json"),
        "runtime": view.encoder.runtime,
        "weight": weight,
        "forward_passes": len(view.passes),
        "training": copy.deepcopy(view.encoder.training) or None,
        **(asdict(view.merging) if view.merging else {}),
    }
