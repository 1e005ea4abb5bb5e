"""A study's results as tidy CSV, and as mean ± deviation in Markdown and LaTeX."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from noneof.study.design import Method, Study
from noneof.support.output import safe_cell

_TITLES = {
    "auroc": "AUROC",
    "macro_f1": "macro-F1",
    "aupr_in": "AUPR-in",
    "aupr_out": "AUPR-out",
    "unknown_accepted_at_95": "FPR95",
    "known_flagged_at_95": "FPR95 (known flagged)",
}
_LATEX = {"\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}", "±": r"$\pm$"}
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"}


@dataclass(frozen=True)
class Result:
    task: str
    method: Method
    seed: int
    values: dict[str, float | None]


def title_of(measure: str) -> str:
    return _TITLES.get(measure, measure.replace("_", " "))


def over_seeds(
    results: list[Result], task: str, method: str, measure: str
) -> tuple[float, float] | None:
    """The mean and the sample deviation, times 100. One seed has a deviation of NaN."""
    found = (r.values.get(measure) for r in results if (r.task, r.method.name) == (task, method))
    values = [100 * value for value in found if value is not None]
    if not values:
        return None
    return float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else np.nan


def write_tables(study: Study, results: list[Result], out: Path) -> None:
    with (out / "results.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["task", "method", "seed", "measure", "value"])
        for result in results:
            names = safe_cell(result.task), safe_cell(result.method.name), result.seed
            writer.writerows([*names, measure, value] for measure, value in result.values.items())
    columns = [(task, measure) for task in study.tasks for measure in study.measures]
    rows = [["Method", *(f"{task}: {title_of(measure)}" for task, measure in columns)]]
    for method in dict.fromkeys(result.method.name for result in results):
        summaries = (over_seeds(results, task, method, measure) for task, measure in columns)
        rows.append([method, *map(_shown, summaries)])
    caption = f"{study.title}. Values times 100; mean ± deviation over {len(study.seeds)} seed(s)."
    (out / "table.md").write_text(_markdown(caption, rows), "utf-8")
    (out / "table.tex").write_text(_latex(caption, rows), "utf-8")


def _shown(summary: tuple[float, float] | None) -> str:
    if summary is None:
        return "-"
    digits = 1 if summary[0] >= 1 or summary[0] == 0 else 3
    return " ± ".join(f"{value:.{digits}f}" for value in summary if not np.isnan(value))


def _markdown(caption: str, rows: list[list[str]]) -> str:
    lines = [" | ".join(re.sub(r"([|<*_\\\[`])", r"\\\1", cell) for cell in row) for row in rows]
    lines.insert(1, " | ".join(["---"] + ["---:"] * (len(rows[0]) - 1)))
    return caption + "\n\n" + "".join(f"| {line} |\n" for line in lines)


def _latex(caption: str, rows: list[list[str]]) -> str:
    escapes = str.maketrans(_LATEX)
    header, *body = (" & ".join(cell.translate(escapes) for cell in row) + r" \\" for row in rows)
    lines = [
        r"\begin{table}",
        rf"\caption{{{caption.translate(escapes)}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}",
        *(r"\hline", header, r"\hline", *body, r"\hline"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
