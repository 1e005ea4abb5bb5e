"""Drift alarms, the discovery of new classes, and updating with them, on clinc.

python -m benchmarks.lifecycle [--validation]
"""

import logging
import random
import sys
from collections import Counter
from dataclasses import replace

import numpy as np

from benchmarks.cached import judged
from benchmarks.suites import rows
from noneof import Detector
from noneof.detector.calibration.conformal import p_values
from noneof.detector.insight.drift import drift_p_value
from noneof.detector.insight.monitor import DRIFT_LEVEL

TRIALS, BATCH, CALIBRATION = 500, 500, 1500


def drift(part: str) -> None:
    detector = Detector().fit(rows("clinc150/train"))
    stream, strange = (judged(detector, rows(f"clinc150/{p}")).scores for p in (part, "ood"))
    own, rng = detector._state.model.calibrator.held_out[0], np.random.default_rng(0)

    def alarm(calibration, batch) -> bool:
        flagged = np.sum(p_values([np.sort(calibration)], [batch]) <= 0.05)
        return drift_p_value(flagged, len(batch), 0.05, len(calibration)) <= DRIFT_LEVEL

    outcomes = []
    for _ in range(TRIALS):
        calibration, batch = np.split(rng.permutation(stream)[: CALIBRATION + BATCH], [CALIBRATION])
        mixed = np.r_[batch[BATCH // 10 :], rng.permutation(strange)[: BATCH // 10]]
        outcomes.append([alarm(calibration, batch), alarm(calibration, mixed), alarm(own, batch)])
    names = "one pool", "10% out of scope", f"official {part} set against training rows"
    for name, share in zip(names, np.mean(outcomes, axis=0), strict=True):
        print(f"drift alarms, {name}: {share:.1%}")


def discovery(part: str, seed: int) -> list[float]:
    train, stream, rng = rows("clinc150/train"), rows(f"clinc150/{part}"), random.Random(seed)
    out = rng.sample(sorted({row.label for row in train}), 10)
    detector = Detector(seed=seed).fit([row for row in train if row.label not in out])
    truth, found = {row.id: row.label for row in stream}, set()
    candidates = detector.monitor(stream)["candidates"]
    for candidate in candidates:
        ((label, count),) = Counter(truth[id] for id in candidate["ids"]).most_common(1)
        if label in out and count >= 0.8 * candidate["rows"]:
            found.add(label)
    # As if labelled from monitor's table: none of these rows calibrates.
    added = [row for label in out for row in rng.sample([r for r in train if r.label == label], 20)]
    updated = detector.update([replace(row, picked=True) for row in added])
    new, old = ([row for row in stream if (row.label in out) == side] for side in (True, False))
    pairs = list(zip(updated.predict(new), new, strict=True))
    closest, label = (
        np.mean([getattr(v, name) == row.label for v, row in pairs])
        for name in ("closest", "label")
    )
    before, after = (
        np.mean(
            [v.closest == row.label for v, row in zip(judged(d, old).verdicts(), old, strict=True)]
        )
        for d in (detector, updated)
    )
    labelled = [
        np.mean(
            [v.label == row.label for v, row in zip(judged(d, old).verdicts(), old, strict=True)]
        )
        for d in (detector, updated)
    ]
    return [
        len(found),
        len(candidates),
        100 * closest,
        100 * label,
        100 * (before - after),
        100 * (labelled[0] - labelled[1]),
    ]


def main() -> None:
    logging.getLogger("noneof").setLevel(logging.ERROR)
    developing = "--validation" in sys.argv
    part = "validation" if developing else "test"
    if not developing:
        drift(part)
    results = np.mean(
        [discovery(part, seed + 100 * developing) for seed in range(2 if developing else 5)], axis=0
    )
    print(
        "intents found {:.1f} of 10, among {:.0f} candidates; after update, closest {:.1f}% "
        "and label {:.1f}% on them; old classes lose {:.2f} points of closest "
        "and {:.2f} of label".format(*results)
    )


if __name__ == "__main__":
    main()
