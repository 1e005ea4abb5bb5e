"""Further labelled rows, and the labels that they replace."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from noneof.detector.config.settings import Config
from noneof.detector.evidence import dataset, grouping
from noneof.detector.evidence.copies import NO_TWIN, duplicates
from noneof.detector.evidence.dataset import Dataset
from noneof.detector.evidence.evidence import Evidence
from noneof.detector.evidence.rows import OTHER, TRAINING, Rows
from noneof.detector.evidence.splits import with_new_rows_dealt
from noneof.detector.pooling.features import differ
from noneof.errors import NoneofError, listed, log
from noneof.inputs.example import Example
from noneof.inputs.labels import ClassIndex, class_index, find_classes, is_unknown, label_key
from noneof.support.arrays import Array


def read(
    evidence: Evidence,
    examples: Sequence[Example],
    unknown_label: str | None,
    known: Sequence[Rows],
) -> Dataset:
    """The examples that can be added. Its `names` are the classes so far, and then any new ones."""
    classes, index = evidence.classes, evidence.class_index
    has_labels = bool(classes) or not evidence.sets_a_rate
    if has_labels and all(example.label is None for example in examples):
        raise NoneofError("No new row has a label. Fill in the label column for the rows to add.")
    wanted = dataset.with_labels(list(examples)) if has_labels else examples
    readable = dataset.read(wanted, evidence.extractor.loader, "new", known)
    usual = (example for example in readable if not is_unknown(example, unknown_label))
    names = find_classes(example.label for example in usual if example.label is not None)
    new = [name for name in names if label_key(name) not in index]
    refusal = f"The detector cannot take the new class(es) {listed(new)}"
    command = "Refit on the old and new rows together: noneof fit DATA --out DIR"
    if new and not has_labels:
        raise NoneofError(f"{refusal}: it was fitted without labels. {command}")
    if new and evidence.extractor.has_classifier:
        raise NoneofError(f"{refusal}: its model's head has fixed classes. {command} --finetune")
    classes = [*classes, *new]
    return Dataset.of(readable, classes, ClassIndex(index | class_index(classes)), unknown_label)


def added(evidence: Evidence, data: Dataset, given: Rows, config: Config) -> Evidence:
    """Of the labels for one row, the last counts. The same evidence, if there is nothing new."""
    old = evidence.rows
    relabelling, fresh = sorted_out(old, given)
    rows, new = _relabelled(old, given, relabelling), given.take(fresh)
    if changed := int(np.sum(rows.classes != old.classes)):
        log.warning(f"Changed the label of {changed:,} row(s).")
    if (idle := len(given) - len(new) - changed) > 0:
        log.warning(f"{idle:,} row(s) repeat a row under the same label, and count once.")
    if not (len(new) or changed or (rows.corrected != old.corrected).any()):
        return evidence
    if len(new):
        rows = grouping.joined(rows, new, evidence.extractor.loader.kind, config.families)
        rows = with_new_rows_dealt(rows, len(old), config) if evidence.sets_a_rate else rows
    evidence = replace(evidence, classes=data.names, rows=rows).traced(data.examples, given)
    _notice_uncalibrated_classes(evidence, new.classes)
    return evidence


def sorted_out(old: Rows, given: Rows) -> tuple[Array, Array]:
    """For each old row, the last given one that repeats it, or `NO_TWIN`; and the given ones that are new.

    A row that reads alike repeats another, unless it has both another context and another class.
    """
    same = duplicates(old, given)
    keys = np.concatenate([each.features.context_keys for each in (old, given) if len(each)])
    classes, alike = np.r_[old.classes, given.classes], defaultdict[int, list[int]](list)
    ruling, fresh = np.full(len(old), NO_TWIN), set[int]()
    for row in np.flatnonzero(np.isin(same, same[len(old) :])).tolist():
        earlier = np.array(alike[same[row]], dtype=int)
        if row >= len(old):
            repeated = earlier[~differ(keys[earlier], keys[row])]
            if len(earlier) > len(repeated) == 0 and classes[row] in classes[earlier]:
                continue
            ruling[repeated[repeated < len(old)]], classes[repeated] = row - len(old), classes[row]
            if not (repeated < len(old)).any():
                fresh.difference_update(repeated.tolist())
                fresh.add(row)
            alike[same[row]] = [n for n in alike[same[row]] if n < len(old) or n in fresh]
        alike[same[row]] += [row] * (row < len(old) or row in fresh)
    return ruling, np.array(sorted(fresh), dtype=int) - len(old)


def _relabelled(old: Rows, given: Rows, ruling: Array) -> Rows:
    repeated = ruling != NO_TWIN
    classes = np.where(repeated, given.classes[ruling], old.classes)
    corrected = old.corrected | (classes != old.classes) | (repeated & given.corrected[ruling])
    return replace(old.labelled(classes), corrected=corrected)


def _notice_uncalibrated_classes(evidence: Evidence, taught: Array) -> None:
    rows, own, names = evidence.rows, evidence.calibration, evidence.classes
    covered = rows.classes[rows.folds != TRAINING]
    if own:
        covered = np.r_[own.classes, np.arange(evidence.first_classes)]
    if names and len(lacking := np.setdiff1d(taught[taught != OTHER], covered)):
        log.warning(
            f"No row of {listed(names[number] for number in lacking)} calibrates, so the "
            "false-alarm rate does not cover them yet. Run `noneof calibrate` on fresh known traffic."
        )
