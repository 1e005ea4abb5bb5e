"""The rows that `fit` keeps, and the groups that stay whole when they are split."""

from dataclasses import replace

import numpy as np

from noneof.detector.evidence.copies import (
    duplicates,
    first_alike,
    link,
    near_copies,
    present,
    related,
)
from noneof.detector.evidence.rows import OTHER, Rows
from noneof.errors import log
from noneof.inputs.media import Kind
from noneof.support.arrays import Array

_FEWEST_GROUPS = 5


def distinct_rows(rows: Rows, calibration: Rows | None) -> tuple[Array, Array]:
    """The positions of the rows to keep, and a group for each of those."""
    same = duplicates(rows)
    # Linked before duplicates go, since a dropped copy may be what joins two groups.
    groups = link(same, present(rows.hashes.group))
    kept = np.unique(first_alike(np.column_stack([same, rows.classes])))
    if len(kept) < len(rows):
        log.warning(f"{len(rows) - len(kept):,} duplicate row(s) count only once.")
    if calibration:
        ours, theirs = related(rows, calibration)
        if (shared := np.isin(ours[kept], theirs) & (rows.classes[kept] != OTHER)).any():
            log.warning(
                f"Left out {shared.sum():,} training row(s) that repeat a calibration row or "
                "share its group."
            )
        kept = kept[~shared]
    return kept, groups[kept]


def with_families(rows: Rows, kind: Kind) -> Rows:
    """The rows, with each family of near copies in one group."""
    families = near_copies(rows, kind)
    groups = link(rows.groups, families)
    if np.bincount(families[rows.classes != OTHER]).max(initial=0) < 2:
        return rows
    if groups.max() + 1 < _FEWEST_GROUPS or np.bincount(groups).max() > len(rows) / 2:
        log.warning(
            "Near copies link most of the rows, so they cannot be kept on one side of the split. "
            "Expect more false alarms on new templates, until you run `noneof calibrate`."
        )
        return rows
    return replace(rows, groups=groups, families=families)


def joined(old: Rows, new: Rows, kind: Kind, find_families: bool) -> Rows:
    """New rows join the groups of their near copies. Old groups are not joined to each other."""
    rows = old.followed_by(new)
    positions = np.arange(len(rows))
    is_new = positions >= len(old)
    found = first_alike(near_copies(rows, kind)) if find_families else positions
    earlier = np.r_[first_alike(old.groups), positions[is_new]]
    groups = link(earlier, present(rows.hashes.group), np.where(is_new, found, positions))
    return replace(rows, groups=groups, families=first_alike(np.column_stack([found, groups])))
