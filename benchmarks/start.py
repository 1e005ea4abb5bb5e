"""A start without labels: accuracy on fresh rows against the answers given, through a workspace.

python -m benchmarks.start [SUITE ...] [--ways chosen random strays mistakes] [--seeds 0 1 2] [--validation]

`random` fits the default detector on as many random rows. `strays` has a tenth of the pile from no class,
and `mistakes` one answer in twenty wrong.
With --validation, none of the rows that are otherwise judged is used.
"""

import argparse
import logging
import random
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks import suites
from benchmarks.cached import always_cached
from noneof import Detector, Workspace

WAYS = ("chosen", "random", "strays", "mistakes")
AT_ONCE = 10


@dataclass(frozen=True)
class Pile:
    rows: list
    fresh: list
    #: After how many answers it learns, and is measured.
    steps: tuple[int, ...]
    named: bool = False


def intents(name: str, seed: int, validation: bool) -> Pile:
    rows = random.Random(seed).sample(train := suites.rows(f"{name}/train"), len(train))
    test = rows[3000:4500] if validation else suites.rows(f"{name}/test")
    fresh = random.Random(0).sample(test, min(len(test), 1500))
    return Pile(rows[:3000], fresh, (0, 50, 100, 150, 200), named=True)


def bugs(seed: int, validation: bool) -> Pile:
    rows = suites.bugs()[4500 * validation :]
    return Pile(random.Random(seed).sample(rows[:2000], 2000), rows[2000:3500], (50, 100, 150, 200))


def files(train: list, test: list, steps: tuple[int, ...], seed: int, validation: bool) -> Pile:
    rows, third = random.Random(seed).sample(train, len(train)), len(train) // 3
    return Pile(rows[third:], rows[:third], steps) if validation else Pile(rows, test, steps)


PILES = {
    "banking": lambda *draw: intents("banking77", *draw),
    "hwu64": lambda *draw: intents("hwu64", *draw),
    "bugs": bugs,
    "pdfs": lambda *draw: files(
        suites.rows("pdfs/train"), suites.rows("pdfs/test"), (18, 36), *draw
    ),
    "scans": lambda *draw: files(*map(suites.scans_with_words, ("train", "test")), (45, 90), *draw),
}


def with_strays(pile: Pile, seed: int) -> Pile:
    """Texts are clinc's out-of-scope requests, and files the other suite's documents."""
    others = suites.rows("clinc150/ood")
    if pile.rows[0].path:
        others = (
            suites.rows("pdfs/train") if pile.rows[0].words else suites.scans_with_words("train")
        )
    count, rng = len(pile.rows) // 10, random.Random(seed)
    rows = pile.rows[count:] + [replace(row, label=None) for row in rng.sample(others, count)]
    return replace(pile, rows=rng.sample(rows, len(rows)))


def accuracy(detector: Detector, fresh: list) -> float:
    verdicts = detector.predict(fresh)
    return float(np.mean([v.closest == row.label for v, row in zip(verdicts, fresh, strict=True)]))


def at_random(pile: Pile, seed: int) -> list[float]:
    detectors = (Detector(seed=seed, false_alarm=0.1).fit(pile.rows[:n]) for n in pile.steps if n)
    return [np.nan] * (0 in pile.steps) + [accuracy(each, pile.fresh) for each in detectors]


def answered(pile: Pile, seed: int, mistakes: float, folder: Path) -> list[float]:
    names, rng = sorted({row.label for row in pile.rows} - {None}), random.Random(seed)
    workspace = Workspace.create(folder, classes=names if pile.named else None, seed=seed)
    items = workspace.add([replace(row, label=None) for row in pile.rows])
    truth = {item.id: row.label for item, row in zip(items, pile.rows, strict=True)}
    for id, label in truth.items():
        truth[id] = (
            rng.choice([n for n in names if n != label]) if rng.random() < mistakes else label
        )
    given, found, slowest = 0, [], 0.0
    for step in pile.steps:
        while given < step:
            began = time.perf_counter()
            asked = workspace.pending(min(AT_ONCE, step - given))
            slowest, given = max(slowest, time.perf_counter() - began), given + len(asked)
            workspace.answer({item.id: truth[item.id] for item in asked})
        workspace.learn()
        found.append(accuracy(workspace.detector, pile.fresh))
    told = workspace.status()["start"]
    interval = "{low:.0%} to {high:.0%}".format(**told["accuracy"])
    print(
        f"  seed {seed}: {found[-1]:.1%}; status: {interval}; `pending` took up to {slowest:.1f} s"
    )
    return found


def worked_off(pile: Pile, seed: int, folder: Path) -> None:
    """Answers until nothing waits, learning after every 50."""
    names = sorted({row.label for row in pile.rows} - {None})
    workspace = Workspace.create(folder, classes=names if pile.named else None, seed=seed)
    items = workspace.add([replace(row, label=None) for row in pile.rows])
    truth, first = {item.id: row.label for item, row in zip(items, pile.rows, strict=True)}, None
    while asked := workspace.pending(50):
        workspace.answer({item.id: truth[item.id] for item in asked})
        workspace.learn()
        status = workspace.status()
        first = first or (status["filed"] and status["answered"])
    filed = [i for i in workspace.items(len(items)) if i.outcome in ("filed", "audit")]
    wrong = np.mean([item.verdict.closest != truth[item.id] for item in filed])
    print(
        f"  seed {seed}: filing began after {first} answers; {status['answered']} in all; "
        f"{len(filed) / len(items):.1%} filed, {wrong:.1%} of that wrong",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(PILES))
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(3))
    parser.add_argument("--to-the-end", action="store_true", help="work off the pile, with strays")
    parser.add_argument("--validation", action="store_true")
    arguments = parser.parse_args()
    logging.getLogger("noneof").setLevel(logging.ERROR)
    for name in arguments.suites:
        for seed in arguments.seeds if arguments.to_the_end else ():
            with tempfile.TemporaryDirectory() as folder:
                pile = with_strays(PILES[name](seed, arguments.validation), seed)
                worked_off(pile, seed, Path(folder, "w"))
        for way in () if arguments.to_the_end else arguments.ways:
            runs = []
            for seed in arguments.seeds:
                pile = PILES[name](seed, arguments.validation)
                pile = with_strays(pile, seed) if way == "strays" else pile
                with tempfile.TemporaryDirectory() as folder, always_cached():
                    if way == "random":
                        runs.append(at_random(pile, seed))
                    else:
                        runs.append(
                            answered(pile, seed, 0.05 * (way == "mistakes"), Path(folder, "w"))
                        )
            means = (
                f"{n}: {a:.1%}" for n, a in zip(pile.steps, np.mean(runs, axis=0), strict=True)
            )
            print(f"{name}, {way}, by answers:", ", ".join(means), flush=True)


if __name__ == "__main__":
    main()
