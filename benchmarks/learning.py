"""What "other" rows and unlabelled traffic buy.

python -m benchmarks.learning [other | unseen | traffic | styles ...] [--suite NAME ...]

A suite's test rows are shuffled. Some teach, and only the others are judged.
"""

import argparse
import itertools
import logging
import random
from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks import suites
from benchmarks.cached import judged
from noneof import Detector
from noneof.scorers.metrics import auroc

TRAFFIC = 1500


@cache
def fitted(suite: str) -> list:
    """Each task's detector, and its known and unknown test rows in a random order."""
    tasks = suites.newsgroups(15, 125) if suite == "newsgroups-15" else suites.SUITES[suite]()
    rng, most = random.Random(0), 2 if suite == "newsgroups-15" else None
    return [
        (
            Detector().fit(task.train),
            *(rng.sample(rows, len(rows)) for rows in (task.known, task.unknown)),
        )
        for task in itertools.islice(tasks, most)
    ]


def measured(detector, known, unknown) -> np.ndarray:
    """AUROC, unknowns caught, false alarms and accuracy, in percent."""
    usual, strange = judged(detector, known), judged(detector, unknown)
    separation = auroc(usual.scores, strange.scores)
    right = [
        v.closest == row.label for v, row in zip(usual.verdicts(), usual.examples, strict=True)
    ]
    return 100 * np.array(
        [separation, strange.flagged.mean(), usual.flagged.mean(), np.mean(right)]
    )


def show(title: str, pairs: list) -> None:
    names = "AUROC", "caught", "false alarms", "accuracy"
    before, after = np.mean(pairs, axis=0)
    changes = (
        f"{name} {a:.1f} -> {b:.1f}" for name, a, b in zip(names, before, after, strict=True)
    )
    print(f"{title}:", ", ".join(changes), flush=True)


def compared(before, after, known, unknown) -> list:
    return [measured(detector, known, unknown) for detector in (before, after)]


def taught(detector, rows):
    return detector.update([replace(row, label="other") for row in rows], unknown_label="other")


def mixed(known, unknown, share: float):
    """Traffic with this share of unknown rows, and the known and unknown rows that are left."""
    count = min(round(share * TRAFFIC), len(unknown) * 2 // 3)
    usual = round(count * (1 - share) / share) if share else TRAFFIC
    return known[:usual] + unknown[:count], known[usual:], unknown[count:]


def other(suite: str) -> None:
    counts = [10] if suite in ("pdfs", "scans") else [10, 50, 100]
    for count in counts:
        pairs = [
            compared(d, taught(d, unknown[:count]), known, unknown[max(counts) :])
            for d, known, unknown in fitted(suite)
        ]
        show(f"{suite}, {count} other rows", pairs)


def unseen(suite: str) -> None:
    """The rows come from half of the unknown classes, and the other half is judged."""
    pairs = []
    for (detector, known, unknown), half in itertools.product(fitted(suite), (0, 1)):
        shown = sorted({row.label for row in unknown})[half::2]
        rows, rest = ([r for r in unknown if (r.label in shown) == side] for side in (True, False))
        pairs.append(compared(detector, taught(detector, rows[:50]), known, rest))
    show(f"{suite}, 50 other rows, classes that none came from", pairs)


def traffic(suite: str) -> None:
    for share in (0, 0.03, 0.1, 0.3):
        pairs, findings = [], []
        for (detector, known, unknown), step in itertools.product(fitted(suite), (1, -1)):
            inbox, *fresh = mixed(known[::step], unknown[::step], share)
            pairs.append(compared(detector, adapted := detector.adapt(inbox), *fresh))
            found = adapted.summary()["adapted"]
            findings.append("nothing" if not found else "shifted" if found["shifted"] else "found")
        show(f"{suite}, traffic with {share:.0%} unknown ({', '.join(findings)})", pairs)


def styles(suite: str) -> None:
    """A tenth of the traffic is unknown, and some of the known inputs come in a model-written wrapping."""
    for share, wrapping in itertools.product((0.15, 0.4), WRAPPINGS):
        pairs, rng = [], random.Random(0)
        for detector, known, unknown in fitted(suite):
            styled = [
                replace(r, text=wrapping.format(r.text)) if rng.random() < share else r
                for r in known
            ]
            inbox, *fresh = mixed(styled, unknown, 0.1)
            pairs.append(compared(detector, detector.adapt(inbox), *fresh))
        show(f"{suite}, {share:.0%} as {wrapping!r}", pairs)


WRAPPINGS = (
    "Message from our partner portal in Lisbon: {}",
    "My elderly father asked me to write: {}",
)
PARTS = other, unseen, traffic, styles


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[part.__name__ for part in PARTS])
    parser.add_argument("--suite", nargs="+", default=["banking"])
    arguments = parser.parse_args()
    logging.getLogger("noneof").setLevel(logging.ERROR)
    for part, suite in itertools.product(PARTS, arguments.suite):
        if part.__name__ in arguments.parts:
            part(suite)


if __name__ == "__main__":
    main()
