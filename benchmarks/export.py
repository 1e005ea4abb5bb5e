"""Writes each task's last-layer vectors and a linear head, for the peers to work on.

python -m benchmarks.export FOLDER [SUITE ...]
"""

import logging
import sys
from pathlib import Path

import numpy as np

from benchmarks.cached import judged
from benchmarks.suites import SUITES
from noneof import Detector
from noneof.detector.config.choices import Choices
from noneof.detector.model.linear_head import LinearHead
from noneof.support.arrays import unit_length


def main() -> None:
    logging.getLogger("noneof").setLevel(logging.ERROR)
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    for suite in sys.argv[2:] or [name for name in SUITES if name != "scans-ocr"]:
        for task in SUITES[suite]():
            # The peers get the very vectors of the default's tidied texts.
            text = {} if task.train[0].path else Choices(None, {}).config().text.model_dump()
            detector = Detector(pooling="mean", scorer="knn", text=text).fit(task.train)
            rows = detector._state.evidence.labelled
            head = LinearHead.fit(
                rows.features.views[0].vectors, rows.row_classes, len(detector.classes)
            )
            arrays = dict(vars(head))
            for part in ("train", "known", "unknown"):
                found = judged(detector, getattr(task, part))
                arrays[part] = unit_length(found.features.vectors)
                if part == "train":
                    arrays["classes"] = [
                        detector.classes.index(row.label) for row in found.examples
                    ]
            np.savez(folder / f"{suite}.{task.name}.npz", **arrays)


if __name__ == "__main__":
    main()
