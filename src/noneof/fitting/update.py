"""Adds labelled examples, classes and corrections, without encoding the old rows again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from noneof.calibration.calibrator import Calibrator
from noneof.errors import NoneofError, listed, log
from noneof.fitting import corrections, dataset, scoring
from noneof.fitting.copies import link, near_copies, present
from noneof.fitting.dataset import Dataset
from noneof.fitting.doubts import expected_accuracy
from noneof.fitting.learn import learn
from noneof.fitting.splits import Split, deal, hold_out
from noneof.inputs.example import Example
from noneof.inputs.labels import class_index, find_classes, is_unknown, label_key
from noneof.storage.rows import OTHER, TRAINING, Rows
from noneof.storage.state import State
from noneof.support.arrays import Array
from noneof.support.machine import blas_threads_for

# The views are weighed again only after this much growth, since the choice is a little random.
_GROWTH = 1.25
_MOST_HELD_OUT = 0.2


def update(state: State, examples: Sequence[Example], unknown_label: str | None) -> State:
    old = state
    if unknown_label is not None:
        state = corrections.with_unknown_label(state, unknown_label)
    with state.extractor.loader.keeping():
        data = _dataset(state, examples)
        given = data.encode(state.extractor, excerpts=state.config.examples)
    given, strange = corrections.marked(old, given)
    state, new = corrections.applied(replace(state, classes=data.names), given)
    state = replace(state, rows=_placed(state, given.take(new), strange[new]))
    if not corrections.differ(old, state):
        raise NoneofError("The detector already has all of these rows, under these labels.")
    _notice_uncalibrated_classes(state, given.classes[new])
    with blas_threads_for(state.rows.features.vectors):
        return _refit(corrections.without_empty_classes(state))


def _refit(state: State) -> State:
    split, labelled = Split.of(state.rows, state.method, state.config.seed), state.labelled
    if (count := len(split.known())) >= _GROWTH * state.weighed_on:
        fusions, expected = scoring.weigh_views(labelled, split, state.config)
        state = replace(
            state, calibrator=Calibrator(fusions, []), expected=expected, weighed_on=count
        )
    if state.linear_head:
        head = scoring.fit_linear_head(labelled, split, len(state.classes), state.first_classes)
        state = replace(state, linear_head=head)
    return learn(replace(state, accuracy=expected_accuracy(state)))


def _dataset(state: State, examples: Sequence[Example]) -> Dataset:
    unknown_label = state.config.unknown_label
    if state.classes and all(example.label is None for example in examples):
        raise NoneofError("No new row has a label. Fill in the label column for the rows to add.")
    wanted = dataset.with_labels(list(examples)) if state.classes else examples
    read = dataset.read(wanted, state.extractor.loader, "new")
    known = (example for example in read if not is_unknown(example, unknown_label))
    names = find_classes(example.label for example in known if example.label is not None)
    added = [name for name in names if label_key(name) not in state.class_index]
    refusal = f"The detector cannot take the new class(es) {listed(added)}"
    command = "Refit on the old and new rows together: noneof fit DATA --out DIR"
    if added and not state.classes:
        raise NoneofError(f"{refusal}: it was fitted without labels. {command}")
    if added and state.extractor.has_classifier:
        raise NoneofError(f"{refusal}: its model's head has fixed classes. {command} --finetune")
    classes = [*state.classes, *added]
    return Dataset.of(read, classes, state.class_index | class_index(classes), unknown_label)


def _placed(state: State, new: Rows, strange: Array) -> Rows:
    """Old rows keep their folds. New rows follow their group, or are split as the old ones were."""
    if not len(new):
        return state.rows
    old, rows = state.rows, state.rows.followed_by(new)
    groups = _groups(state, rows)
    folds = np.full(len(new), TRAINING)
    if not state.calibration_set:
        old_groups, new_groups = np.split(groups, [len(old)])
        settled = dict.fromkeys(new_groups[strange].tolist(), TRAINING)
        settled |= dict(zip(old_groups.tolist(), old.folds.tolist(), strict=True))
        fair = (new.classes != OTHER) & ~strange
        folds[fair] = [settled.get(group, TRAINING) for group in new_groups[fair].tolist()]
        if (free := fair & ~np.isin(new_groups, list(settled))).any():
            folds[free] = _dealt(state, new.classes[free], new_groups[free])
    return replace(rows, groups=groups, folds=np.r_[old.folds, folds])


def _groups(state: State, rows: Rows) -> Array:
    """New rows join the groups of their near copies. Old groups are not joined to each other."""
    old_count = len(state.rows)
    earlier = [*state.rows.groups.tolist(), *[None] * (len(rows) - old_count)]
    families: list[int | None] = [None] * len(rows)
    if state.config.families:
        found = near_copies(rows, state.kind)
        first_members = np.unique(found, return_index=True)[1]
        for row in (*first_members, *range(old_count, len(rows))):
            families[row] = found[row]
    return link(earlier, present(rows.hashes.group), families)


def _dealt(state: State, classes: Array, groups: Array) -> Array:
    old = Split.of(state.rows, state.method, state.config.seed)
    rng = np.random.default_rng([old.seed, 5, len(old.folds), len(classes)])
    if old.method == "cv+":
        return rng.permutation(old.fold_count)[deal(classes, groups, old.fold_count, rng)]
    share = min(float(np.mean(old.folds != TRAINING)), _MOST_HELD_OUT)
    if size := round(len(classes) * share):
        return np.where(hold_out(classes, groups, size, rng), 0, TRAINING)
    return np.full(len(classes), TRAINING)


def _notice_uncalibrated_classes(state: State, taught: Array) -> None:
    rows, own = state.rows, state.calibration_set
    covered = rows.classes[rows.folds != TRAINING]
    if own:
        covered = np.r_[own.classes, np.arange(state.first_classes)]
    if state.classes and len(lacking := np.setdiff1d(taught[taught != OTHER], covered)):
        log.warning(
            f"No row of {listed(state.classes[number] for number in lacking)} calibrates, so the "
            "false-alarm rate does not cover them yet. Run `noneof calibrate` on fresh known traffic."
        )
