"""The rows of a field of tags, and the tags that each has."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from noneof.detector.evidence.copies import duplicates, link, present, repeats, twins
from noneof.detector.evidence.origins import Origins
from noneof.detector.evidence.rows import Rows
from noneof.inputs.example import Example, Label
from noneof.inputs.fields import tags_of
from noneof.inputs.labels import NONE_OF_THESE, class_index, find_classes, label_key
from noneof.support.arrays import Array


@dataclass(frozen=True)
class TaggedRows:
    names: list[Label]
    rows: Rows
    #: (rows, tags): whether the row has the tag.
    marks: Array
    origins: Origins

    @classmethod
    def of(cls, examples: Sequence[Example], rows: Rows) -> Self:
        none = cls([], rows.take(np.arange(0)), np.zeros((0, 0), bool), Origins.of([], np.empty(0)))
        return none.added(examples, rows)

    @property
    def tables(self) -> list[Rows]:
        return [self.rows]

    def added(self, examples: Sequence[Example], given: Rows) -> Self:
        """Of the tags for one input in one context, the last count. The same object, if nothing is new."""
        tags = [[tag for tag in tags_of(each) if tag != NONE_OF_THESE] for each in examples]
        index = class_index(self.names)
        found = find_classes(tag for own in tags for tag in own)
        names = [*self.names, *(name for name in found if label_key(name) not in index)]
        index, rows = class_index(names), self.rows.followed_by(given)
        marks = np.zeros((len(rows), len(names)), bool)
        marks[: len(self.rows), : len(self.names)] = self.marks
        for row, own in enumerate(tags, start=len(self.rows)):
            marks[row, [index[label_key(tag)] for tag in own]] = True
        same = duplicates(rows)
        keys = list(zip(same.tolist(), rows.features.context_keys.tolist(), strict=True))
        last = dict(zip(keys, range(len(rows)), strict=True))
        kept = np.array(list(last.values()))
        if np.array_equal(marks[kept], self.marks):
            return self
        rows = replace(rows, groups=link(same, present(rows.hashes.group))).take(kept)
        origins = Origins.of(examples, rows.hashes.content[twins(given, rows)])
        return replace(self, names=names, rows=rows, marks=marks[kept])._with(origins)

    def renamed(self, changes: Mapping[Label, Label | None]) -> Self:
        """Tags of one name merge, and one whose new name is None goes."""
        index = class_index(self.names)
        new = {
            index[label_key(old)]: name for old, name in changes.items() if label_key(old) in index
        }
        fates = [new.get(number, name) for number, name in enumerate(self.names)]
        if fates == self.names:
            return self
        staying = (fate for fate in fates if fate is not None and fate != NONE_OF_THESE)
        names = list({label_key(name): name for name in staying}.values())
        keys = [None if fate is None else label_key(fate) for fate in fates]
        becomes = np.array([[key == label_key(name) for name in names] for key in keys], bool)
        return replace(self, names=names, marks=self.marks @ becomes)

    def without(self, contents: Collection[int]) -> Self:
        """Without these rows, whatever reads the same, and the tags that only they had."""
        named = np.isin(self.rows.hashes.content, np.array(list(contents), dtype=np.uint64))
        if not named.any():
            return self
        unwanted = repeats(self.rows, self.rows.without(~named))
        return replace(self, rows=self.rows.without(unwanted), marks=self.marks[~unwanted])._with()

    def _with(self, *more: Origins) -> Self:
        """With these origins too, and without the tags and origins that no row has any more."""
        origins, used = self.origins, self.marks.any(axis=0)
        for each in more:
            origins = origins.followed_by(each)
        names = [name for name, is_used in zip(self.names, np.ravel(used), strict=True) if is_used]
        return type(self)(
            names, self.rows, self.marks[:, used], origins.only(self.rows.hashes.content)
        )
