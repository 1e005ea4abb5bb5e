"""Self-contained HTML reports. The templates escape whatever they are given."""

from pathlib import Path
from typing import Any

import numpy as np

from noneof.detector.calibration.conformal import threshold_rank
from noneof.detector.encoding.passes import mean_mask
from noneof.detector.insight.evaluation import MEASURES, Evaluation
from noneof.detector.insight.monitor import Monitoring
from noneof.detector.insight.plots import Plots, thumbnail
from noneof.detector.model.judge import JudgedBatch
from noneof.detector.model.state import State
from noneof.inputs.example import Example
from noneof.support.arrays import Array
from noneof.support.report import write_report

_MISTAKES = 8


def write_evaluation(
    state: State, evaluation: Evaluation, subject: str, notices: list[str], path: Path
) -> None:
    state.require_a_rate("A report")
    known, unknown, cutoff = evaluation.known, evaluation.unknown, evaluation.result["cutoff"]
    plots, held_out = Plots(), np.sort(np.concatenate(state.model.calibrator.held_out))
    threshold = held_out[-threshold_rank(cutoff, len(held_out))]
    plots.scores(known.scores, unknown.scores if unknown else None, threshold)
    plots.rates(known.p_values, unknown.p_values if unknown else None)
    if unknown:
        plots.curves(known.scores, unknown.scores)
    strange = unknown.features.vectors if unknown else None
    plots.map(known.features.vectors, evaluation.classes, state.classes, strange)
    if filing := evaluation.result["filing"]:
        plots.filing(filing["curve"], filing["filed"], filing["misfiled"])
    views = state.extractor.views
    keys = [[run.key for run in view.passes] for view in views]
    for number, view in enumerate(views):
        if keys.index(keys[number]) == number:
            for part, gates in mean_mask(view.passes).gates.items():
                plots.gates(f"Head gates: view {number + 1}, {part} model", gates)
    probabilities = known.probabilities
    wrong = (evaluation.classes >= 0) & (probabilities.argmax(axis=1) != evaluation.classes)
    accepted = known.p_values > cutoff
    sureness = probabilities.max(axis=1)
    mistakes = {
        "Known inputs that were flagged": _worst(state, known, ~accepted, known.scores),
        "Known inputs given the wrong class": _worst(state, known, wrong & accepted, sureness),
    }
    if unknown:
        missed = _worst(state, unknown, unknown.p_values > cutoff, -unknown.scores)
        mistakes["Unknown inputs that were accepted"] = missed
    content = {"result": evaluation.result, "plots": plots, "notices": notices, "subject": subject}
    write_report(
        "detector/insight/templates/evaluation.html",
        path,
        **content,
        mistakes=mistakes,
        measures=MEASURES,
    )


def write_monitoring(monitoring: Monitoring, subject: str, notices: list[str], path: Path) -> None:
    (plots := Plots()).p_values(monitoring.p_values)
    content = {"result": monitoring.result, "plots": plots, "notices": notices, "subject": subject}
    write_report("detector/insight/templates/monitoring.html", path, **content)


def _worst(
    state: State, judged: JudgedBatch, mistaken: Array, badness: Array
) -> tuple[list[dict[str, Any]], int]:
    """And how many there are in all."""
    rows = [n for n in np.argsort(-badness) if mistaken[n]][:_MISTAKES]
    verdicts = list(judged.verdicts())
    shown = [
        {
            "label": judged.examples[n].label,
            "verdict": verdicts[n],
            "text": judged.examples[n].excerpt(),
            "picture": _picture(state, judged.examples[n], verdicts[n].page),
        }
        for n in rows
    ]
    return shown, int(mistaken.sum())


def _picture(state: State, example: Example, page: int | None) -> str | None:
    if state.kind not in ("documents", "pictures"):
        return None
    images = state.extractor.loader.load([example])[0].units
    if state.kind == "documents":
        images = [unit.image for unit in images if unit.number == page]
    return thumbnail(images[0]) if images else None
