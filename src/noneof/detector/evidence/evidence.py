"""All that a detector has been given, and the rules for rows that it was given twice.

The tables keep what they were given. The rules apply as they are read, so the order of the commands
does not matter: a label overrules the rest, and a row that calibrates is not traffic.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from noneof.detector.evidence.copies import NO_TWIN, related, repeats, twins
from noneof.detector.evidence.origins import Origins
from noneof.detector.evidence.rows import NO_CLASS, OTHER, TRAINING, EarlierVerdicts, Rows
from noneof.detector.evidence.splits import Split
from noneof.detector.pooling.extractor import Extractor
from noneof.detector.pooling.features import LabelledFeatures
from noneof.inputs.example import Example, Label
from noneof.inputs.labels import class_index
from noneof.support.arrays import Array


@dataclass(frozen=True)
class Sample:
    """Labelled traffic that nothing learns from, and the caps on errors that it is to set."""

    rows: Rows
    #: Each row's label, as its key. It need not be a class.
    labels: list[str]
    overall: float | None
    by_class: dict[str, float]
    guarantee: float

    def without(self, unwanted: Array) -> Self:
        labels = [label for label, gone in zip(self.labels, unwanted, strict=True) if not gone]
        return replace(self, rows=self.rows.without(unwanted), labels=labels)


@dataclass(frozen=True)
class Evidence:
    #: What made the rows' features, and makes those of new rows.
    extractor: Extractor
    seed: int
    classes: list[Label]
    #: How many of the classes came from `fit`. The others were added later.
    first_classes: int
    #: The labelled rows.
    rows: Rows
    #: The user's own calibration rows. They set the threshold, in place of the held-out ones.
    calibration: Rows | None = None
    #: Whether those came from `calibrate`, and not from `fit`.
    recalibrated: bool = False
    traffic: Rows | None = None
    sample: Sample | None = None
    origins: Origins = field(default_factory=lambda: Origins.of([], np.empty(0)))
    #: By the key of each name that a class has had: its present name, or None if it was retired.
    former_names: Mapping[str, Label | None] = field(default_factory=dict)
    #: Those of the labelled rows, as ISO 639 codes.
    languages: Sequence[str] = ()
    #: For a start without labels: a row for each class's name, and unlabelled inputs.
    #: Only the classifier learns from them.
    names: Rows | None = None
    pile: Rows | None = None

    @property
    def sets_a_rate(self) -> bool:
        """After a start without labels, no row calibrates until enough have been drawn at random."""
        return bool(self.calibration) or bool(np.any(self.rows.folds != TRAINING))

    @property
    def class_index(self) -> dict[str, int]:
        views = self.extractor.views
        own = any(view.encoder.labels and not view.settings.finetune for view in views)
        return class_index(self.classes, by_number=own)

    @cached_property
    def labelled(self) -> LabelledFeatures:
        return self.extractor.labelled(self.rows.features, self.rows.classes)

    @cached_property
    def split(self) -> Split:
        rows = self.rows
        return Split(rows.classes, rows.groups, rows.folds, self.seed, rows.imageless)

    @property
    def tables(self) -> list[Rows]:
        sample = self.sample.rows if self.sample else None
        return list(filter(None, [self.rows, self.calibration, self.traffic, sample, self.pile]))

    @cached_property
    def calibrating(self) -> Rows | None:
        """The user's calibration rows, less those that are labelled as of no class."""
        if not (own := self.calibration):
            return None
        other = self.rows.take(np.flatnonzero(self.rows.classes == OTHER))
        return own.without(repeats(own, other) | own.imageless)

    @cached_property
    def unlabelled(self) -> Rows | None:
        """The traffic, less the rows that have a label or calibrate."""
        if not (traffic := self.traffic):
            return None
        taken = [repeats(traffic, rows) for rows in (self.rows, self.calibration) if rows]
        return traffic.without(np.any([*taken, traffic.imageless], axis=0))

    def learned_among(self, fresh: Rows) -> tuple[Array, Array]:
        """Which of these repeat, or share a group with, a row of `fit`; and a corrected row."""
        rows, learned = self.rows, self.split.learned()
        ours, theirs = related(rows, fresh)
        from_fit = np.isnan(rows.earlier.risks) & ~rows.corrected
        fitted, corrected = learned[from_fit[learned]], learned[rows.corrected[learned]]
        return np.isin(theirs, ours[fitted]), np.isin(theirs, ours[corrected])

    def verdicts_before_learning(self, asked: Rows) -> tuple[Array, EarlierVerdicts]:
        """Which of these rows were learned, and what the detector said of them before that.

        A corrected row whose verdict was not kept counts as a mistake of which the detector was sure.
        """
        found = twins(asked, self.rows)
        learned, earlier = found != NO_TWIN, self.rows.earlier
        lost = np.isnan(earlier.risks) & self.rows.corrected
        return learned, EarlierVerdicts(
            np.where(lost, NO_CLASS, earlier.closest)[found[learned]],
            np.where(lost, 1, earlier.p_values)[found[learned]],
            np.where(lost, 0, earlier.risks)[found[learned]],
        )

    def traced(self, examples: Sequence[Example], given: Rows) -> Self:
        """With a note of where the given rows came from, under the row that stands for each."""
        contents = np.zeros(len(given), dtype=np.uint64)
        for table in self.tables:
            found = twins(given, table)
            contents[found != NO_TWIN] = table.hashes.content[found[found != NO_TWIN]]
        origins = self.origins.followed_by(Origins.of(examples, contents))
        return replace(self, origins=origins).pruned()

    def pruned(self) -> Self:
        """Without the origins of rows that are gone."""
        contents = np.concatenate([table.hashes.content for table in self.tables or [self.rows]])
        return replace(self, origins=self.origins.only(contents))

    def without(self, unwanted: Callable[[Rows], Array]) -> Self:
        """`unwanted` gives a mask for each table."""
        calibration, traffic, sample = self.calibration, self.traffic, self.sample
        return replace(
            self,
            rows=self.rows.without(unwanted(self.rows)),
            calibration=calibration and calibration.without(unwanted(calibration)),
            traffic=traffic and traffic.without(unwanted(traffic)),
            sample=sample and sample.without(unwanted(sample.rows)),
            pile=self.pile and self.pile.without(unwanted(self.pile)),
        )

    def by_words(self) -> Self:
        """What the same documents would have given without their images."""

        def cut(rows: Rows) -> Rows:
            features = rows.features.with_columns(self.extractor.word_columns)
            return replace(rows, features=features, imageless=np.zeros(len(rows), dtype=bool))

        return replace(
            self,
            extractor=self.extractor.by_words(),
            rows=cut(self.rows),
            calibration=self.calibration and cut(self.calibration),
            traffic=self.traffic and cut(self.traffic),
            sample=None,
            names=self.names and cut(self.names),
            pile=self.pile and cut(self.pile),
        )
