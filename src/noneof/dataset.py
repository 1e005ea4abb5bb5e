"""Sorts a user's examples into those that fit, those that calibrate, and those marked unknown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from noneof.errors import NoneofError, listed, log
from noneof.inputs.example import Example, Label
from noneof.inputs.labels import class_index, find_classes, label_key
from noneof.judging.splits import link
from noneof.support.arrays import Array
from noneof.support.cache import digest

NO_CLASS = -1


@dataclass(frozen=True)
class Dataset:
    """`examples` ends with the `given` rows that the user set aside for calibration."""

    examples: list[Example]
    given: int
    unknown: list[Example]
    names: list[Label]
    classes: Array
    groups: Array


def readable(examples: Sequence[Example], what: str) -> list[Example]:
    kept = [example for example in examples if not example.error]
    if bad := [example for example in examples if example.error]:
        reasons = "; ".join(f"{example.id}: {example.error}" for example in bad[:3])
        if not kept:
            raise NoneofError(f"None of the {len(bad):,} {what} rows can be read ({reasons}).")
        log.warning(f"Left out {len(bad):,} unreadable {what} row(s), such as {reasons}.")
    if not kept:
        raise NoneofError(f"The {what} data has no rows. Check the file or folder.")
    return kept


def part_unknown(
    examples: Sequence[Example], unknown_label: str | None
) -> tuple[list[Example], list[Example]]:
    """The known rows, and those that carry the unknown label."""
    known: list[Example] = []
    unknown: list[Example] = []
    for example in examples:
        label = None if example.label is None else label_key(example.label)
        marked = unknown_label is not None and label == label_key(unknown_label)
        (unknown if marked else known).append(example)
    return known, unknown


def of_classes(examples: Sequence[Example], index: dict[str, int], what: str) -> list[Example]:
    """Leave out rows whose label is none of the classes, since they are not known inputs."""
    labels = {example.label for example in examples if example.label is not None}
    foreign = {label for label in labels if index and label_key(label) not in index}
    kept = [example for example in examples if example.label not in foreign]
    if foreign:
        fault = (
            f"{what} rows are labelled {listed(sorted(foreign, key=str))}, not with a known class"
        )
        if not kept:
            raise NoneofError(f"All {fault}. Correct the labels, or pass --no-labels.")
        log.warning(f"{len(examples) - len(kept):,} {fault}; they are left out.")
    return kept


def unpicked(examples: Sequence[Example]) -> list[Example]:
    kept = [example for example in examples if not example.picked]
    if len(kept) < len(examples):
        fault = "were picked by `monitor` for being strange, so they cannot calibrate"
        if not kept:
            raise NoneofError(f"These rows {fault}. Give a fair sample of known traffic.")
        log.warning(f"{len(examples) - len(kept):,} row(s) {fault}; they are left out.")
    return kept


def group_key(example: Example) -> str | None:
    return None if example.group is None else digest(example.group)[:16]


def build(
    examples: Sequence[Example],
    calibration: Sequence[Example],
    unknown_label: str | None,
    model_labels: list[str] | None,
) -> Dataset:
    training, unknown = part_unknown(examples, unknown_label)
    given, also_unknown = part_unknown(unpicked(calibration), unknown_label)
    if unknown_label is not None and not unknown + also_unknown:
        log.warning(f"No row has the unknown label {unknown_label!r}.")
    labelled = [example for example in training if example.label is not None]
    if labelled and len(labelled) < len(training):
        log.warning(f"Left out {len(training) - len(labelled):,} row(s) that have no label.")
    training = _apart_from(labelled or training, given)
    if not training or (calibration and not given):
        raise NoneofError(
            "No known rows are left once the unknown and the calibration rows are set aside. "
            "Give separate known examples for each."
        )
    found = find_classes(example.label for example in training if example.label is not None)
    names: list[Label] = list(model_labels or found)
    index = class_index(names, by_number=bool(model_labels))
    if foreign := [name for name in found if label_key(name) not in index]:
        raise NoneofError(
            f"The labels {listed(foreign)} are not among the model's own: {listed(names)}. Rename "
            "them or pass --no-labels to keep its head; --no-own-head or --finetune makes a new one."
        )
    given = of_classes(given, index, "calibration")
    # Linked before duplicates go, since a dropped copy may be what joins two groups.
    rows = [*training, *given]
    fingerprints = [example.fingerprint() for example in rows]
    groups = link(fingerprints, [example.group for example in rows])
    missing = NO_CLASS if names else 0
    numbers = [missing if e.label is None else index.get(label_key(e.label), 0) for e in rows]
    first: dict[tuple[str, int], int] = {}
    for row in range(len(training)):
        first.setdefault((fingerprints[row], numbers[row]), row)
    if len(first) < len(training):
        log.warning(f"{len(training) - len(first):,} duplicate row(s) count only once.")
    kept = [*first.values(), *range(len(training), len(rows))]
    unknown += also_unknown
    return Dataset(
        [rows[n] for n in kept], len(given), unknown, names, np.array(numbers)[kept], groups[kept]
    )


def _apart_from(training: list[Example], calibration: list[Example]) -> list[Example]:
    if not calibration:
        return training
    taken = {key for e in calibration for key in (e.fingerprint(), group_key(e)) if key}
    kept = [e for e in training if taken.isdisjoint((e.fingerprint(), group_key(e)))]
    if len(kept) < len(training):
        log.warning(
            f"Left out {len(training) - len(kept):,} training row(s) that repeat a calibration row "
            "or share its group."
        )
    return kept
