"""A start from a history: the forecast of `init`, and what is filed of the next 400 rows.

python -m benchmarks.history [--validation]
"""

import argparse
import logging
import random
import tempfile
import time
from dataclasses import replace

from benchmarks import suites
from noneof import Workspace

NEXT = 400


def histories(shift: int):
    """Each one's name, rows, length and cap. Validation takes other stretches of the same data."""
    banking = random.Random(shift).sample(every := suites.rows("banking77/train"), len(every))
    yield "banking", banking, 2000, 0.05
    yield (
        "complaints",
        suites.complaints()[len(suites.complaints()) - 1900 if shift else 0 :],
        1500,
        0.1,
    )
    yield "bugs", suites.bugs()[4000 * shift :], 3000, 0.1
    yield (
        "pdfs",
        suites.rows("pdfs/train") + suites.rows("pdfs/test"),
        len(suites.rows("pdfs/train")),
        0.05,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validation", action="store_true")
    logging.getLogger("noneof").setLevel(logging.ERROR)
    for name, rows, length, cap in histories(parser.parse_args().validation):
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            workspace = Workspace.create(folder, data=rows[:length], max_error=cap)
            forecast, took = workspace.status()["forecast"], time.perf_counter() - began
            new = rows[length : length + NEXT]
            items = workspace.add([replace(row, label=None) for row in new])
        filed = [
            i.label != row.label for i, row in zip(items, new, strict=True) if i.label is not None
        ]
        print(
            f"{name}: forecast {forecast['filed']:.1%} ({forecast['low']:.0%} to {forecast['high']:.0%}) "
            f"in {took:.0f} s; filed {len(filed) / len(new):.1%} of {len(new)}, "
            f"{sum(filed) / max(len(filed), 1):.1%} wrong under a cap of {cap:.0%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
