"""Detection and accuracy on the suites.

python -m benchmarks.quality [SUITE ...] [--set KEY=VALUE ...] [--share 0.25] [--task NAME] [--scorers]
"""

import argparse
import logging
import resource
import time

import numpy as np

from benchmarks.suites import SUITES, VALIDATION, Task
from noneof import Detector
from noneof.cli.options import settings_from
from noneof.detector.config.presets import MAIL

SINGLE_SCORERS = [
    "knn",
    "class-knn",
    "knn-ratio",
    "mahalanobis",
    "relative-mahalanobis",
    "kernel-ridge",
]
MEASURES = {
    "auroc": "AUROC",
    "unknown_accepted_at_95": "FPR95",
    "accuracy": "accuracy",
    "false_alarms": "false alarms",
    "unknowns_caught": "caught",
    "length_auroc": "length AUROC",
}


def measure(task: Task, **settings) -> dict:
    detector = Detector(**settings).fit(task.train)
    return detector.evaluate(task.known, unknown=task.unknown) | {"fit": detector.summary()}


def show(name: str, results: list[dict]) -> None:
    means = (
        f"{title} {100 * np.mean([r[key] for r in results]):.1f}" for key, title in MEASURES.items()
    )
    foretold = [r["fit"]["expected"]["auroc"] for r in results if r.get("fit", {}).get("expected")]
    expected = f"(fit expected {100 * np.mean(foretold):.1f})" if foretold else ""
    print(f"{name:32}", ", ".join(means), expected, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    suites = SUITES | VALIDATION
    parser.add_argument("suites", nargs="*", default=list(SUITES), help=", ".join(suites))
    parser.add_argument("--set", action="append", help="a detector setting, as KEY=VALUE")
    parser.add_argument("--share", type=float, default=1, help="use this share of all the rows")
    parser.add_argument("--task", help="hold out only this class")
    parser.add_argument("--scorers", action="store_true", help="also try single scorers")
    arguments = parser.parse_args()
    logging.getLogger("noneof").setLevel(logging.ERROR)
    settings, start = settings_from({}, arguments.set), time.perf_counter()
    for suite in arguments.suites:
        results = []
        for task in suites[suite]():
            if arguments.task not in (None, task.name):
                continue
            results.append(measure(task.thinned(arguments.share), **settings))
            show(suite if task.name == suite else f"{suite}, {task.name}", results[-1:])
            for view in results[-1]["fit"]["views"]:
                if chosen := {
                    key: view[key] for key in ("training", "folded", "correlation") if view.get(key)
                }:
                    print("   ", chosen)
        if len(results) > 1:
            show(f"{suite}, mean", results)
        for scorer in SINGLE_SCORERS if arguments.scorers else ():
            alone = {"scorer": scorer, "text": {"ignore": ["courtesy", "typos", *MAIL]}}
            show(f"{suite}, {scorer}", [measure(task, **alone) for task in suites[suite]()])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{time.perf_counter() - start:.0f} s, peak memory {peak:.2f} GB")


if __name__ == "__main__":
    main()
