"""Self-contained HTML reports. The templates escape whatever they are given."""

from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from noneof.calibration import threshold_rank
from noneof.encoding.passes import folded
from noneof.evaluation import MEASURES, Evaluation, Side
from noneof.fitted import Fitted, excerpt
from noneof.inputs.example import Example
from noneof.insight.monitor import Monitoring
from noneof.insight.plots import Plots, thumbnail
from noneof.support.arrays import Array
from noneof.support.output import percent, replacing

_MISTAKES = 8
_TEMPLATES = Environment(
    loader=PackageLoader("noneof.insight"), autoescape=True, undefined=StrictUndefined
)
_TEMPLATES.filters["percent"] = percent


def write_evaluation(fitted: Fitted, evaluation: Evaluation, path: Path) -> None:
    known, unknown, cutoff = evaluation.known, evaluation.unknown, evaluation.result["cutoff"]
    plots, held_out = Plots(), np.sort(np.concatenate(fitted.guard.held_out))
    threshold = held_out[-threshold_rank(cutoff, len(held_out))]
    plots.scores(known.judged.scores, unknown.judged.scores if unknown else None, threshold)
    plots.rates(known.judged.p_values, unknown.judged.p_values if unknown else None)
    if unknown:
        plots.curves(known.judged.scores, unknown.judged.scores)
    plots.map(
        known.features.vectors, evaluation.classes, unknown.features.vectors if unknown else None
    )
    routes = fitted.extractor.routes
    keys = [[run.key for run in route.passes] for route in routes]
    for number, route in enumerate(routes):
        if keys.index(keys[number]) == number:
            for part, gates in folded(route.passes).gates.items():
                plots.gates(f"Head gates: view {number + 1}, {part} model", gates)
    probabilities = fitted.guard.probabilities(known.features)
    wrong = (evaluation.classes >= 0) & (probabilities.argmax(axis=1) != evaluation.classes)
    accepted = known.judged.p_values > cutoff
    mistakes = {
        "Known inputs that were flagged": _worst(
            fitted, known, ~accepted, known.judged.scores, cutoff
        ),
        "Known inputs given the wrong class": _worst(
            fitted, known, wrong & accepted, probabilities.max(axis=1), cutoff
        ),
    }
    if unknown:
        missed = unknown.judged.p_values > cutoff
        mistakes["Unknown inputs that were accepted"] = _worst(
            fitted, unknown, missed, -unknown.judged.scores, cutoff
        )
    _write(
        "evaluation.html",
        path,
        result=evaluation.result,
        plots=plots,
        mistakes=mistakes,
        measures=MEASURES,
    )


def write_monitoring(monitoring: Monitoring, path: Path) -> None:
    (plots := Plots()).p_values(monitoring.p_values)
    _write("monitoring.html", path, result=monitoring.result, plots=plots)


def _worst(
    fitted: Fitted, side: Side, mistaken: Array, badness: Array, cutoff: float
) -> list[dict[str, Any]]:
    rows = [n for n in np.argsort(-badness) if mistaken[n]][:_MISTAKES]
    examples = [side.examples[n] for n in rows]
    verdicts = fitted.verdicts(examples, side.features.take(rows), cutoff) if rows else ()
    return [
        {"label": e.label, "verdict": v, "text": excerpt(e), "picture": _picture(fitted, e, v.page)}
        for e, v in zip(examples, verdicts, strict=True)
    ]


def _picture(fitted: Fitted, example: Example, page: int | None) -> str | None:
    if fitted.kind not in ("documents", "pictures"):
        return None
    units = fitted.extractor.loader.load([example])[0].units
    images = (
        units
        if fitted.kind == "pictures"
        else [unit.image for unit in units if unit.number == page]
    )
    return thumbnail(images[0]) if images else None


def _write(template: str, path: Path, **content: Any) -> None:
    with replacing(path) as partial:
        partial.write_text(_TEMPLATES.get_template(template).render(content), "utf-8", "replace")
