"""The first paper's table on LayoutLM's released weights, with advertisements out of `scans`.

python -m benchmarks.layoutlm [--window 64] [--epochs 3] [--trials 10] [--precision half]

One model is fine-tuned. The seeds then draw only the masks. A run that was stopped resumes.
"""

import argparse
import logging

import numpy as np

from benchmarks import suites
from benchmarks.cached import judged
from noneof import Detector
from noneof.detector.config.choices import Choices
from noneof.detector.fitting.masks import with_passes
from noneof.detector.model.fusion import Fusion
from noneof.detector.pooling.extractor import Extractor
from noneof.detector.pooling.view import OpenView
from noneof.scorers import metrics

MODEL = "microsoft/layoutlm-base-uncased"
ON_CLS = [
    "mahalanobis",
    "knn",
    "neco",
    "energy",
    "gradnorm",
    "kl-matching",
    "max-logit",
    "msp",
    "residual",
    "vim",
]
VIEWS = [{"pooling": "cls", "scorer": scorer} for scorer in ON_CLS] + [
    {"pooling": "avg-avg", "scorer": scorer} for scorer in ("mahalanobis", "knn")
]


def by_scorer(detector: Detector, task: suites.Task, passes: dict, seed: int) -> np.ndarray:
    """(views, 2): AUROC and FPR95 of each view, on the detector's own encoder and training rows."""
    state, pages = detector._state, {row.id: row for row in task.train}
    train = [pages[name] for name, _ in state.evidence.rows.excerpts]
    config = Choices(None, {"views": VIEWS, "passes": passes, "finetune": True}).config()
    config, loader = config.model_copy(update={"seed": seed}), state.extractor.loader
    views = [OpenView(view, state.extractor.views[0].encoder) for view in config.views]
    split = state.evidence.split
    with loader.keeping():
        extractor = Extractor(with_passes(views, train, split, config, loader), loader)
        fusion = Fusion(config).fitted(extractor.labelled(extractor.extract(train), split.classes))
        known, unknown = (
            fusion.view_scores(extractor.extract(rows)).T for rows in (task.known, task.unknown)
        )
    measures = metrics.auroc, metrics.unknown_accepted_at_95
    return 100 * np.array([list(map(measure, known, unknown)) for measure in measures]).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"window": 64, "epochs": 3, "trials": 10}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--precision", default="float32")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    task = next(task for task in suites.scans() if task.name == "advertisement")
    detector = Detector(
        model=MODEL,
        finetune=True,
        pooling="cls",
        precision=arguments.precision,
        text={"window": arguments.window, "max_windows": 1},
        training={"epochs": arguments.epochs, "batch_size": 8},
    )
    # With a calibration set, no training page is held out. The table uses no threshold.
    detector.fit(task.train, calibration=task.known)
    found = judged(detector, task.known)
    right = [
        v.closest == row.label for v, row in zip(found.verdicts(), found.examples, strict=True)
    ]
    print(f"accuracy {np.mean(right):.1%}", detector.summary()["views"][0]["training"], flush=True)
    plain, masked = by_scorer(detector, task, {"name": "plain"}, 0), []
    masks = {"name": "ahm", "trials": arguments.trials, "fold": False}
    for seed in range(3):
        masked.append(by_scorer(detector, task, masks, seed))
        print(f"AUROC / FPR95 without masks, and as the mean of {seed + 1} mask seed(s):")
        for view, before, after in zip(VIEWS, plain, np.stack(masked, axis=1), strict=True):
            (auroc, fpr95), deviation = after.mean(axis=0), after[:, 0].std(ddof=seed > 0)
            print(
                f"| {view['scorer']}, {view['pooling']} | {before[0]:.1f} / {before[1]:.1f} "
                f"| {auroc:.1f} ± {deviation:.1f} / {fpr95:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
