"""The false-alarm promise, over random splits of one pool of 30 clinc classes.

python -m benchmarks.false_alarms [--splits 100]

The pool is encoded once. Each split then runs the same plan and calibration as `fit`.
"""

import argparse
import logging

import numpy as np

from benchmarks.suites import rows
from noneof import Detector
from noneof.calibration import cutoff
from noneof.judging.guard import Guard
from noneof.judging.splits import make_plan

CASES = [(5, None), (30, None), (100, None), (30, 0.95), (100, 0.95)]


def trials(splits: int, cases=CASES) -> dict[tuple, np.ndarray]:
    """For each number of rows a class and guarantee: (splits, 2) of false alarms and unknowns caught."""
    pool = rows("clinc150/train") + rows("clinc150/validation") + rows("clinc150/test")
    names = np.random.default_rng(0).choice(sorted({row.label for row in pool}), 30, replace=False)
    pool = list({row.fingerprint(): row for row in pool if row.label in names}.values())
    classes = np.unique([row.label for row in pool], return_inverse=True)[1]
    fitted = Detector().fit(pool)._fitted
    features, unknown = (fitted.extractor.extract(part) for part in (pool, rows("clinc150/ood")))
    results = {}
    for size, guarantee in cases:
        outcomes = []
        for seed in range(splits):
            rng = np.random.default_rng(seed)
            train = np.concatenate(
                [rng.permutation(np.flatnonzero(classes == c))[:size] for c in range(30)]
            )
            config = fitted.config.model_copy(update={"seed": seed, "guarantee": guarantee})
            plan = make_plan(classes[train], np.arange(len(train)), config)
            guard = Guard.fit(features.take(train), plan, config, {}, classify=False)
            limit = cutoff(guard.calibration_rows, 0.05, guarantee)
            rest = features.take(np.setdiff1d(np.arange(len(pool)), train))
            outcomes.append(
                [np.mean(guard.judge(part).p_values <= limit) for part in (rest, unknown)]
            )
        results[size, guarantee, plan.method] = np.array(outcomes)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=100)
    logging.getLogger("noneof").setLevel(logging.ERROR)
    for (size, guarantee, method), outcomes in trials(parser.parse_args().splits).items():
        alarms, caught = outcomes.T
        print(
            f"{size:3} rows a class, {method}, guarantee {guarantee}: false alarms {alarms.mean():.2%}, "
            f"over 5% in {np.mean(alarms > 0.05):.0%} of splits, unknowns caught {caught.mean():.1%}"
        )


if __name__ == "__main__":
    main()
