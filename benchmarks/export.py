"""Writes each task's last-layer vectors and a linear head, for the peers to work on.

python -m benchmarks.export FOLDER [SUITE ...]
"""

import logging
import sys
from pathlib import Path

import numpy as np

from benchmarks.suites import SUITES
from noneof import Detector
from noneof.config.recipe import Recipe
from noneof.support.arrays import unit_length


def main() -> None:
    logging.getLogger("noneof").setLevel(logging.ERROR)
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    for suite in sys.argv[2:] or [name for name in SUITES if name != "scans-ocr"]:
        for task in SUITES[suite]():
            # The peers get the very vectors of the default's tidied texts.
            text = {} if task.train[0].path else Recipe(None, {}).config().text.model_dump()
            fitted = Detector(pooling="mean", scorer="knn", text=text).fit(task.train)._fitted
            arrays = {"weight": fitted.guard.head.weight, "bias": fitted.guard.head.bias}
            for part in ("train", "known", "unknown"):
                rows, features = fitted.encode(getattr(task, part), part)
                arrays[part] = unit_length(features.vectors)
                if part == "train":
                    arrays["classes"] = np.array([fitted.classes.index(row.label) for row in rows])
            np.savez(folder / f"{suite}.{task.name}.npz", **arrays)


if __name__ == "__main__":
    main()
