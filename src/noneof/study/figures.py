"""A figure for each measure: lines for a sweep over a number, and dots for anything else."""

from pathlib import Path
from typing import Any

import numpy as np

from noneof.study.design import Method, Study
from noneof.study.tables import Result, over_seeds, title_of

Points = list[tuple[Method, float, float]]


def write_figures(study: Study, results: list[Result], out: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    methods = {result.method.name: result.method for result in results}
    sweep = next((method.axis for method in methods.values() if method.axis), None)
    height = 3.6 if sweep else 1.4 + 0.28 * len(methods)
    for measure in study.measures:
        with rc_context({"text.parse_math": False}):
            figure = Figure(figsize=(2.5 + 3.2 * len(study.tasks), height), layout="constrained")
            panels = figure.subplots(1, len(study.tasks), squeeze=False, sharey=not sweep)[0]
            for panel, task in zip(panels, study.tasks, strict=True):
                found = {name: over_seeds(results, task, name, measure) for name in methods}
                points = [(methods[name], *summary) for name, summary in found.items() if summary]
                if sweep:
                    _lines(panel, points)
                    panel.set(xlabel=sweep, ylabel=title_of(measure))
                else:
                    _dots(panel, points)
                    panel.set(xlabel=title_of(measure))
                panel.set_title(task)
                panel.grid(alpha=0.3)
            if sweep:
                figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
            figure.suptitle(study.title)
            figure.savefig(out / f"{measure}.png", dpi=130)


def _dots(panel: Any, points: Points) -> None:
    names, means = [method.name for method, *_ in points], [mean for _, mean, _ in points]
    panel.errorbar(means, names, xerr=np.nan_to_num([spread for *_, spread in points]), fmt="o")
    panel.yaxis.set_inverted(True)


def _lines(panel: Any, points: Points) -> None:
    for number, series in enumerate(dict.fromkeys(method.series for method, *_ in points)):
        own = [(method.x, *rest) for method, *rest in points if method.series == series]
        xs, means, spreads = zip(*own, strict=True)
        style = {"label": series, "color": f"C{number}"}
        if xs[0] is None:
            panel.axhline(means[0], linestyle="--", **style)
        else:
            panel.errorbar(xs, means, yerr=np.nan_to_num(spreads), marker="o", **style)
