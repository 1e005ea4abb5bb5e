"""The rows that a detector keeps, so that it can learn more without encoding them again."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from noneof.detector.encoding.preprocess.tidy import without_courtesy
from noneof.detector.pooling.features import Features
from noneof.inputs.example import Example
from noneof.support.arrays import Array, unit_length
from noneof.support.cache import digest
from noneof.support.records import combine

# In `classes`: a row without a label, and one that carries the unknown label.
NO_CLASS = -1
OTHER = -2
# In `folds`: a row that never calibrates.
TRAINING = -1
_NUMBER_OR_WORD = re.compile(r"\S{0,40}\d\S*|([^\W\d]+)")
_TEMPLATE_LETTERS = 20_000
_SKETCH_WIDTH = 8


@dataclass(frozen=True)
class Hashes:
    """For each row, hashes of its content, of the user's group, and of its words without numbers.

    0 stands for none.
    """

    content: Array
    group: Array
    template: Array

    @classmethod
    def of(cls, examples: Sequence[Example]) -> Self:
        content = [int(example.fingerprint(), 16) for example in examples]
        group = [name_hash(example.group) for example in examples]
        template = [name_hash(_template(example.text or "")) for example in examples]
        return cls(*(np.array(column, dtype=np.uint64) for column in (content, group, template)))


@dataclass(frozen=True)
class EarlierVerdicts:
    """What the detector said of each row just before it learned it. NaN for the rows of `fit`."""

    closest: Array
    p_values: Array
    risks: Array

    @classmethod
    def none(cls, count: int) -> Self:
        return cls(np.full(count, NO_CLASS), np.full(count, np.nan), np.full(count, np.nan))


@dataclass(frozen=True)
class Rows:
    features: Features
    #: Each row's id and the start of its text. Empty when the user asked to keep none.
    excerpts: Sequence[Sequence[str | None]]
    classes: Array
    hashes: Hashes
    earlier: EarlierVerdicts
    #: Rows with one number here stay on one side of every split.
    groups: Array
    #: Rows with one number here are near copies, and in one group.
    families: Array
    #: The fold that each row calibrates, or `TRAINING`.
    folds: Array
    #: Whether the row may have been chosen for being strange, and so is unfit to calibrate.
    picked: Array
    #: Whether a person gave the label after the detector had doubted or mistaken the row.
    corrected: Array
    #: Whether the row is a document without a page image, among documents that have one.
    imageless: Array

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        features: Features,
        classes: Array,
        imageless: Array,
        *,
        excerpts: bool,
    ) -> Self:
        """Rows that are not yet grouped or split."""
        count = len(examples)
        picked = np.array([example.picked for example in examples], dtype=bool)
        return cls(
            features,
            [(e.id, e.excerpt() if e.quotable else None) for e in examples] if excerpts else (),
            classes,
            Hashes.of(examples),
            EarlierVerdicts.none(count),
            groups=np.arange(count),
            families=np.arange(count),
            folds=np.full(count, TRAINING),
            picked=picked,
            corrected=picked,
            imageless=imageless,
        )

    def __len__(self) -> int:
        return len(self.classes)

    def take(self, rows: Array) -> Self:
        columns = combine(lambda only: only[0][rows], [self._columns])
        excerpts = [self.excerpts[row] for row in rows.tolist()] if self.excerpts else ()
        return type(self)(self.features.take(rows), excerpts, *columns)

    def without(self, unwanted: Array) -> Self:
        """`unwanted` is a mask."""
        return self.take(np.flatnonzero(~unwanted)) if unwanted.any() else self

    def followed_by(self, others: Self) -> Self:
        if not len(self):
            return others
        features = Features.join([self.features, others.features])
        columns = combine(np.concatenate, [self._columns, others._columns])
        both = self.excerpts and others.excerpts
        return type(self)(features, [*self.excerpts, *others.excerpts] if both else (), *columns)

    def labelled(self, classes: Array) -> Self:
        """A held-out row stays held out under any known class, or the strangest ones would leave."""
        folds = np.where(classes == OTHER, TRAINING, self.folds)
        return replace(self, classes=classes, folds=folds)

    @cached_property
    def bank(self) -> Array:
        """The first view's vectors at unit length, a row for each text or page."""
        return unit_length(self.features.views[0].vectors)

    @cached_property
    def sketch(self) -> Array:
        """A few random projections of the unit vectors, which roughly keep their distances."""
        vectors = self.features.vectors
        axes = np.random.default_rng(0).standard_normal((vectors.shape[1], _SKETCH_WIDTH))
        return np.asarray(unit_length(vectors) @ axes / np.sqrt(_SKETCH_WIDTH))

    @property
    def _columns(self) -> tuple[Any, ...]:
        """All but the features and the excerpts."""
        return tuple(getattr(self, column.name) for column in fields(self)[2:])


def _template(text: str) -> str:
    plain = unicodedata.normalize("NFKC", without_courtesy(text[:_TEMPLATE_LETTERS])).casefold()
    return " ".join(filter(None, _NUMBER_OR_WORD.findall(plain)))


def name_hash(value: str | None) -> int:
    return int(digest(value)[:16], 16) if value else 0
