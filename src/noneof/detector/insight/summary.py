"""What a detector is fitted on and what it chose, as `Detector.summary` gives it."""

import copy
from dataclasses import asdict
from typing import Any

import numpy as np

from noneof.detector.evidence.rows import OTHER
from noneof.detector.model.state import State
from noneof.detector.pooling.view import OpenView


def summarise(state: State) -> dict[str, Any]:
    config, evidence, calibrator = state.config, state.evidence, state.model.calibrator
    by_fold = [fusion.weights for fusion in calibrator.fusions] or [np.zeros(len(config.views))]
    weights = np.mean(by_fold, axis=0).tolist()
    method = evidence.split.method if calibrator.fusions else "none"
    rows = int(np.count_nonzero(evidence.rows.classes != OTHER))
    if evidence.calibration and not evidence.recalibrated:
        rows += len(evidence.calibration)
    return {
        "kind": state.kind,
        "classes": list(state.classes),
        "rows": rows,
        "calibration": "fresh rows" if evidence.recalibrated else method,
        "calibration_rows": calibrator.calibration_rows,
        "false_alarm": config.false_alarm,
        "guarantee": config.guarantee,
        "models": _models(state),
        "views": list(map(_view, state.extractor.views, weights)),
        "ignore": list(config.text.ignore),
        "fingerprint": state.fingerprint,
        "cutoff": state.cutoff(),
        **copy.deepcopy(state.model.figures),
        "columns": {role: name for role, name in state.columns._asdict().items() if name},
    } | ({"fields": _fields(state)} if state.has_fields else {})


def _fields(state: State) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for own in (each for each in (state, *state.further) if each.field is not None):
        found[str(own.field)] = {
            "classes": list(own.classes),
            "rows": int(np.count_nonzero(own.evidence.rows.classes != OTHER)),
            "accuracy": own.model.figures["accuracy"],
            "goes_with": [first for first, second in state.pairs if second == own.field],
        }
    for tags in state.tags:
        found[tags.field] = {"tags": list(tags.evidence.names), "rows": len(tags.evidence.rows)}
    return found


def _models(state: State) -> list[str]:
    encoders = (view.encoder for view in state.extractor.views)
    names = (each.spec.name for encoder in encoders for each in encoder.transformers.values())
    return list(dict.fromkeys(names))


def _view(view: OpenView, weight: float) -> dict[str, Any]:
    return {
        **view.settings.model_dump(mode="json"),
        "runtime": view.encoder.runtime,
        "weight": weight,
        "forward_passes": len(view.passes),
        "training": copy.deepcopy(view.encoder.training) or None,
        **(asdict(view.merging) if view.merging else {}),
    }
