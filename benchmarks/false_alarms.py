"""The false-alarm promise, over random splits of one pool of 30 clinc classes.

python -m benchmarks.false_alarms [--splits 100]
"""

import argparse
import logging

import numpy as np

from benchmarks.cached import judged
from benchmarks.suites import rows
from noneof import Detector

ROWS_A_CLASS = 5, 30


def trials(splits: int, sizes=ROWS_A_CLASS) -> dict[tuple, np.ndarray]:
    """For each number of rows a class: (splits, 2) of false alarms and unknowns caught."""
    pool = rows("clinc150/train") + rows("clinc150/validation") + rows("clinc150/test")
    names = np.random.default_rng(0).choice(sorted({row.label for row in pool}), 30, replace=False)
    pool = list({row.fingerprint(): row for row in pool if row.label in names}.values())
    classes = np.unique([row.label for row in pool], return_inverse=True)[1]
    unknown, results = rows("clinc150/ood"), {}
    for size in sizes:
        outcomes = []
        for seed in range(splits):
            rng = np.random.default_rng(seed)
            train = np.concatenate(
                [rng.permutation(np.flatnonzero(classes == c))[:size] for c in range(30)]
            )
            detector = Detector(seed=seed).fit([pool[n] for n in train])
            rest = [pool[n] for n in np.setdiff1d(np.arange(len(pool)), train)]
            outcomes.append([judged(detector, part).flagged.mean() for part in (rest, unknown)])
        results[size, detector.summary()["calibration"]] = np.array(outcomes)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=100)
    logging.getLogger("noneof").setLevel(logging.ERROR)
    for (size, method), outcomes in trials(parser.parse_args().splits).items():
        alarms, caught = outcomes.T
        print(
            f"{size:3} rows a class, {method}: false alarms {alarms.mean():.2%}, "
            f"over 5% in {np.mean(alarms > 0.05):.0%} of splits, unknowns caught {caught.mean():.1%}"
        )


if __name__ == "__main__":
    main()
