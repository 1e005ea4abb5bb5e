"""The HTML report of `status`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from noneof.support.report import KNOWN, UNKNOWN, Panels, write_report


def write_status(name: str, status: dict[str, Any], path: Path) -> None:
    plots = _weeks(status["weeks"], status["max_error"]) if status["weeks"] else Panels()
    content = {"name": name, "subject": f"The workspace {name}", "status": status}
    write_report("workspace/report.html", path, **content, plots=plots, notices=status["warnings"])


def _weeks(weeks: Sequence[dict[str, Any]], max_error: float) -> Panels:
    plots = Panels()
    names = [week["week"].partition("-")[2] for week in weeks]
    with plots.panel("What came, and what was filed", "week", "items") as panel:
        for key, label, colour in (("items", "came", "#c9d0d9"), ("filed", "filed", KNOWN)):
            panel.bar(names, [week[key] for week in weeks], color=colour, label=label)
        panel.legend(frameon=False)
    with plots.panel("Misfiled, with 95% intervals", "week", "% of filed items") as panel:
        shares = np.array([list(week["misfiled"].values()) for week in weeks], dtype=float)
        estimates, lows, highs = 100 * shares.T
        reach = estimates - lows, highs - estimates
        panel.errorbar(names, estimates, reach, fmt="o", color=KNOWN, capsize=3)
        panel.axhline(100 * max_error, color=UNKNOWN, linestyle="--", label="the cap")
        panel.set_ylim(bottom=0)
        panel.legend(frameon=False)
    return plots
