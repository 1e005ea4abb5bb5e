"""Which rows fit and which calibrate. Rows of one group never sit on both sides."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from noneof.detector.calibration.conformal import describe_rate, rows_needed
from noneof.detector.config.settings import Config
from noneof.detector.evidence.rows import OTHER, TRAINING, Rows
from noneof.errors import NoneofError
from noneof.support.arrays import Array

_FOLDS = 5
_INNER_FOLDS = 3
# Data is small up to so many rows, or so many for each class.
_SMALL_ROWS = 2000
_SMALL_CLASS = 30
_HELD_OUT_SHARE = 0.2
_ENOUGH_CALIBRATION = (1000, 1500)
_ENOUGH_VALIDATION = 1000
# Below this there is nothing to fit on, whatever the rate.
FEWEST_ROWS = 6


@dataclass(frozen=True)
class Split:
    """For each row: its class, its group, and the fold that it calibrates, or `TRAINING`."""

    classes: Array
    groups: Array
    folds: Array
    seed: int
    #: Rows that neither fit nor calibrate here, since they cannot be scored as the others are.
    aside: Array | bool = False

    @property
    def method(self) -> Literal["split", "cv+"]:
        return "cv+" if self.fold_count > 1 else "split"

    @property
    def fold_count(self) -> int:
        return int(self.folds.max(initial=0)) + 1

    def known(self) -> Array:
        return np.flatnonzero((self.classes != OTHER) & np.logical_not(self.aside))

    def training(self, fold: int = 0) -> Array:
        known = self.known()
        return np.asarray(known[self.folds[known] != fold])

    def learned(self) -> Array:
        """The rows that some fold trains on."""
        return self.known() if self.method == "cv+" else self.training()

    def calibration(self, fold: int = 0) -> Array:
        return np.flatnonzero((self.folds == fold) & np.logical_not(self.aside))

    def validation(self, fold: int = 0) -> list[Array]:
        """Parts of a fold's training rows to hold out in turn, for choosing and standardising."""
        rows = self.training(fold)
        classes, groups = self.classes[rows], self.groups[rows]
        rng = np.random.default_rng([self.seed, 1, fold])
        if self.method == "cv+":
            inner = deal(classes, groups, _INNER_FOLDS, rng)
            return [rows[inner == number] for number in np.unique(inner)]
        size = min(max(round(0.15 * len(rows)), 2), _ENOUGH_VALIDATION)
        if not (held := hold_out(classes, groups, size, rng)).any():
            # Every class is a single group, so one of them has to go.
            held = deal(classes, groups, _FOLDS, rng) == 0
        return [rows[held]]


def make_split(classes: Array, groups: Array, config: Config, picked: int = 0) -> Split:
    """CV+ for small data, where every row counts; else a held-out split.

    `picked` counts further rows that only train.
    """
    rows, rng = len(classes), np.random.default_rng(config.seed)
    needed = rows_needed(config.false_alarm, config.guarantee)
    small = _is_small(rows + picked, classes) or rows <= 2 * needed
    cross = small and not config.learns_encoder and config.guarantee is None
    least = max(needed if cross else 2 * needed, FEWEST_ROWS)
    rate = describe_rate(config.false_alarm, config.guarantee)
    if rows < least:
        why = "" if cross else f" ({needed:,} of them held out)"
        raise NoneofError(
            f"{rate} needs at least {least:,} distinct rows{why}, but there are {rows:,}. "
            "Add examples, or raise the rate."
        )
    if (count := len(np.unique(groups))) < 3:
        raise NoneofError(
            f"The rows form {count} group(s), and a group cannot be split. "
            "Add rows from other groups, or drop the group column."
        )
    if cross:
        return Split(classes, groups, deal(classes, groups, _FOLDS, rng), config.seed)
    size = min(_held_out_size(rows + picked, needed), rows / 2)
    held = hold_out(classes, groups, max(round(size), needed), rng)
    if held.sum() < needed:
        raise NoneofError(
            f"{rate} needs {needed:,} held-out rows, but only {held.sum():,} can be spared when "
            "groups stay whole and every class keeps a row. Add examples, or raise the rate."
        )
    return Split(classes, groups, np.where(held, 0, TRAINING), config.seed)


def split_anew(rows: Rows, config: Config) -> Rows:
    """Rows that were picked for being strange, or marked as other, never calibrate."""
    known = rows.classes != OTHER
    fair = known & ~np.isin(rows.groups, rows.groups[rows.picked])
    picked, folds = int(np.sum(known & ~fair)), np.full(len(rows), TRAINING)
    folds[fair] = make_split(rows.classes[fair], rows.groups[fair], config, picked).folds
    return replace(rows, folds=folds)


def past_cv(rows: Rows, config: Config) -> Rows:
    """Rows that have outgrown CV+ move to a split, which costs less and promises more."""
    known = rows.classes[rows.classes != OTHER]
    if rows.folds.max(initial=0) < 1 or _is_small(len(known), known):
        return rows
    try:
        anew = split_anew(rows, config)
    except NoneofError:  # Too few of them are a fair sample.
        return rows
    return anew if anew.folds.max() < 1 else rows


def with_new_rows_dealt(rows: Rows, old_count: int, config: Config) -> Rows:
    """Old rows keep their folds. New rows follow their group, or are split as the old ones were."""
    old_folds = rows.folds[:old_count]
    old_groups, groups = np.split(rows.groups, [old_count])
    classes, picked = rows.classes[old_count:], rows.picked[old_count:]
    settled = dict.fromkeys(groups[picked].tolist(), TRAINING)
    settled |= dict(zip(old_groups.tolist(), old_folds.tolist(), strict=True))
    fair, folds = (classes != OTHER) & ~picked, np.full(len(classes), TRAINING)
    folds[fair] = [settled.get(group, TRAINING) for group in groups[fair].tolist()]
    if (free := fair & ~np.isin(groups, list(settled))).any():
        folds[free] = _dealt_like(old_folds, classes[free], groups[free], config)
    return replace(rows, folds=np.r_[old_folds, folds])


def _dealt_like(old_folds: Array, classes: Array, groups: Array, config: Config) -> Array:
    rng = np.random.default_rng([config.seed, 5, len(old_folds), len(classes)])
    if (count := old_folds.max() + 1) > 1:
        return np.asarray(rng.permutation(count)[deal(classes, groups, count, rng)])
    total = len(old_folds) + len(classes)
    wanted = _held_out_size(total, rows_needed(config.false_alarm, config.guarantee)) / total
    if size := round(len(classes) * min(float(np.mean(old_folds != TRAINING)), wanted)):
        return np.where(hold_out(classes, groups, size, rng), 0, TRAINING)
    return np.full(len(classes), TRAINING)


def _is_small(rows: int, classes: Array) -> bool:
    return rows <= max(_SMALL_ROWS, _SMALL_CLASS * len(np.unique(classes)))


def _held_out_size(rows: int, needed: int) -> float:
    enough = float(np.clip(rows / 10, *_ENOUGH_CALIBRATION))
    return min(_HELD_OUT_SHARE * rows, max(enough, 10 * needed))


def deal(classes: Array, groups: Array, folds: int, rng: np.random.Generator) -> Array:
    """A fold for each row, with every class spread as evenly as whole groups allow."""
    members = _shuffled_groups(groups, rng)
    members.sort(key=lambda rows: (-len(rows), classes[rows[0]]))
    load = np.zeros((classes.max() + 1, min(folds, len(members))))
    total = np.zeros(load.shape[1])
    dealt = np.empty(len(classes), dtype=np.int64)
    for rows in members:
        own = load[classes[rows[0]]]
        dealt[rows] = fold = np.lexsort((total, own))[0]
        own[fold] += len(rows)
        total[fold] += len(rows)
    return dealt


def hold_out(classes: Array, groups: Array, size: int, rng: np.random.Generator) -> Array:
    """A mask of about `size` rows that mirrors the classes and leaves each of them a row."""
    members = _shuffled_groups(groups, rng)
    main = np.array([classes[rows[0]] for rows in members])
    # Each class's groups are spaced evenly over 0 to 1, so any first stretch is a fair sample.
    position = np.empty(len(members))
    for number in np.unique(main):
        count = np.count_nonzero(main == number)
        position[main == number] = (np.arange(count) + rng.random()) / count
    held, left, taken = np.zeros(len(classes), dtype=bool), np.bincount(classes), 0
    for index in np.argsort(position):
        rows = members[index]
        after = left - np.bincount(classes[rows], minlength=len(left))
        if (after[classes[rows]] > 0).all():
            held[rows], left, taken = True, after, taken + len(rows)
        if taken >= size:
            break
    return held


def _shuffled_groups(groups: Array, rng: np.random.Generator) -> list[Array]:
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    return [members[index] for index in rng.permutation(len(members))]
