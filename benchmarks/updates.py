"""What an `update` of 30 rows costs, by the size at which the detector started and its size now.

python -m benchmarks.updates [--sizes 2000 20000]
"""

import argparse
import logging
import random
import statistics
import time

from benchmarks import suites
from noneof import Detector

NEW_ROWS = 30
SMALL_START = 1000
REPEATS = 3


def grown(rows: list, start: int) -> Detector:
    """Fitted on the first rows, and then given the others in steps that double it."""
    detector = Detector().fit(rows[:start])
    while start < len(rows):
        detector, start = detector.update(rows[start : 2 * start]), 2 * start
    return detector


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2000, 20_000])
    logging.getLogger("noneof").setLevel(logging.ERROR)
    pool = [
        row for part in ("train", "validation", "test") for row in suites.rows(f"clinc150/{part}")
    ]
    pool = random.Random(0).sample(pool, len(pool))
    for size in parser.parse_args().sizes:
        for start in (SMALL_START, size):
            detector, seconds = grown(pool[:size], start), []
            for first in range(size, size + REPEATS * NEW_ROWS, NEW_ROWS):
                began = time.perf_counter()
                detector = detector.update(pool[first : first + NEW_ROWS])
                seconds.append(time.perf_counter() - began)
            print(
                f"{size:,} rows, started at {start:,}: {statistics.median(seconds):.2f} s "
                f"(slowest {max(seconds):.2f}), by {detector.summary()['calibration']}",
                flush=True,
            )


if __name__ == "__main__":
    main()
