"""Adds labelled examples, and classes, to a fitted detector without encoding the old rows again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from noneof import dataset
from noneof.errors import NoneofError, listed, log
from noneof.features import Features
from noneof.fitted import Fitted, Rows, excerpts_of, hashes_of
from noneof.inputs.example import Example
from noneof.inputs.labels import class_index, find_classes, label_key
from noneof.judging.guard import Guard
from noneof.judging.splits import TRAINING, Plan, deal, hold_out, link
from noneof.support.arrays import Array


def update(fitted: Fitted, examples: Sequence[Example]) -> Fitted:
    known, _ = dataset.part_unknown(examples, fitted.config.unknown_label)
    labelled = [example for example in known if example.label is not None]
    if known and not fitted.classes and not labelled:
        labelled = known
    elif not labelled:
        raise NoneofError("No new row has a label. Fill in the label column for the rows to add.")
    elif len(labelled) < len(known):
        log.warning(f"Left out {len(known) - len(labelled):,} row(s) that have no label.")
    names = find_classes(example.label for example in labelled if example.label is not None)
    added = [name for name in names if label_key(name) not in fitted.class_index]
    if added and (fitted.extractor.model_heads or not fitted.classes):
        why = (
            "its model's head has fixed classes"
            if fitted.classes
            else "it was fitted without labels"
        )
        raise NoneofError(
            f"The detector cannot take the new class(es) {listed(added)}: {why}. Refit on the old "
            f"and new rows together: noneof fit DATA --out DIR{' --finetune' * bool(fitted.classes)}"
        )
    rows, features = fitted.encode(labelled, "new")
    kept = _new_rows(fitted.rows, rows)
    rows, features = [rows[n] for n in kept], features.take(kept)
    present = {label_key(row.label) for row in rows if row.label is not None}
    classes = [*fitted.classes, *(name for name in added if label_key(name) in present)]
    index = fitted.class_index | class_index(classes)
    numbers = np.array([0 if row.label is None else index[label_key(row.label)] for row in rows])
    hashes = np.vstack([fitted.rows.hashes, hashes_of(rows)])
    plan = _extended(fitted.rows.plan, numbers, hashes, np.array([row.picked for row in rows]))
    if unchecked := [
        classes[n] for n in np.setdiff1d(numbers, plan.classes[plan.folds != TRAINING]) if classes
    ]:
        log.warning(
            f"No row of {listed(unchecked)} calibrates, so the false-alarm rate does not cover them "
            "yet. Run `noneof calibrate` on fresh known traffic."
        )
    if fitted.notes.get("recalibrated"):
        log.warning("The threshold is set by the fitted rows again. Repeat `noneof calibrate`.")
    features = Features.join([fitted.rows.features, features])
    # A class that is added later has few rows because it is new, not because it is rare.
    guard = Guard.fit(features, plan, fitted.config, fitted.extractor.model_heads, balanced=True)
    excerpts = fitted.rows.excerpts and [*fitted.rows.excerpts, *excerpts_of(rows)]
    updated = replace(
        fitted,
        classes=classes,
        guard=guard,
        rows=Rows(features, plan, hashes, excerpts),
        notes={"passes": fitted.notes["passes"]},
    )
    if plan.method == "cv+" and fitted.config.guarantee:
        log.warning("The guarantee came from the fresh rows, and no longer holds.")
        updated = replace(updated, config=fitted.config.model_copy(update={"guarantee": None}))
    updated.cutoff()  # Refuses a rate that the fitted rows cannot support.
    return updated


def _new_rows(old: Rows, rows: list[Example]) -> list[int]:
    """Positions of the rows that are no duplicates. A picked row cannot join a group that calibrates."""
    seen = set(old.hashes[:, 0].tolist())
    calibrating = set(old.hashes[old.plan.folds != TRAINING, 1].tolist()) - {0}
    kept = []
    for number, (content, group) in enumerate(hashes_of(rows).tolist()):
        if content not in seen and not (rows[number].picked and group in calibrating):
            kept.append(number)
            seen.add(content)
    if not kept:
        raise NoneofError("The detector already has all of these rows. To change a label, refit.")
    if len(kept) < len(rows):
        log.warning(
            f"Left out {len(rows) - len(kept):,} row(s) that repeat a row or a held-out group."
        )
    return kept


def _extended(old: Plan, classes: Array, hashes: Array, picked: Array) -> Plan:
    """Old rows keep their folds. New rows follow their group, or are split as the old ones were."""
    count, rng = len(old.folds), np.random.default_rng([old.seed, 5, len(hashes)])
    groups = link(
        [*old.groups.tolist(), *[None] * len(classes)], [h or None for h in hashes[:, 1].tolist()]
    )
    settled = dict.fromkeys(groups[count:][picked].tolist(), TRAINING)
    settled |= dict(zip(groups[:count].tolist(), old.folds.tolist(), strict=True))
    folds = np.array([settled.get(group, TRAINING) for group in groups[count:].tolist()])
    if len(free := np.flatnonzero(~np.isin(groups[count:], list(settled)))):
        split = classes[free], groups[count:][free]
        if old.method == "cv+":
            folds[free] = rng.permutation(old.fold_count)[deal(*split, old.fold_count, rng)]
        elif size := round(len(free) * min(float(np.mean(old.folds != TRAINING)), 0.2)):
            folds[free] = np.where(hold_out(*split, size, rng), 0, TRAINING)
    return Plan(old.method, np.r_[old.classes, classes], groups, np.r_[old.folds, folds], old.seed)
