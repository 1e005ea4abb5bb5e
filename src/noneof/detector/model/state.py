"""All that a fitted detector holds: its settings, its evidence, and the model that follows from them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from noneof.detector.calibration.conformal import cutoff
from noneof.detector.config.settings import Config
from noneof.detector.evidence.evidence import Evidence
from noneof.detector.evidence.rows import NO_CLASS, OTHER, Rows
from noneof.detector.evidence.tags import TaggedRows
from noneof.detector.model.classifier import Classifier
from noneof.detector.model.model import Model
from noneof.detector.model.pairs import Pairs
from noneof.detector.model.tagger import Tagger
from noneof.detector.pooling.extractor import Extractor
from noneof.errors import NoneofError
from noneof.inputs.example import ColumnNames, Label
from noneof.inputs.fields import LABEL, Field
from noneof.inputs.labels import NONE_OF_THESE
from noneof.inputs.media import Kind
from noneof.support.cache import digest


@dataclass(frozen=True)
class Tags:
    """A field of tags."""

    field: str
    evidence: TaggedRows
    tagger: Tagger


@dataclass(frozen=True)
class State:
    """It is the first field's. Any further field of classes is a state too, with the same extractor."""

    config: Config
    evidence: Evidence
    model: Model
    #: The columns that `fit` read, which later tables are read by too.
    columns: ColumnNames
    #: None where there are only tags. The state is then that of a detector without labels.
    field: str | None = LABEL
    further: tuple["State", ...] = ()
    tags: tuple[Tags, ...] = ()

    @property
    def fields(self) -> list[Field]:
        own = [Field(each.field) for each in (self, *self.further) if each.field is not None]
        return own + [Field(each.field, is_tags=True) for each in self.tags]

    @property
    def has_fields(self) -> bool:
        """Whether it has more than the one field of classes."""
        return bool(self.further or self.tags)

    @property
    def all_rows(self) -> list[Rows]:
        """The labelled rows of each field."""
        return [each.rows for each in self.all_evidence]

    @property
    def all_evidence(self) -> list[Evidence | TaggedRows]:
        return [
            *(own.evidence for own in (self, *self.further)),
            *(own.evidence for own in self.tags),
        ]

    def classes_of(self, field: str) -> list[Label]:
        own = {str(each.field): each.classes for each in (self, *self.further)}
        return (own | {each.field: each.evidence.names for each in self.tags})[field]

    @cached_property
    def pairs(self) -> dict[tuple[str, str], Pairs]:
        """By the names of an earlier and a later field that go together."""
        found = {
            (str(first.field), str(second.field)): Pairs.between(first.evidence, second.evidence)
            for first, second in combinations((self, *self.further), 2)
        }
        return {names: pairs for names, pairs in found.items() if pairs}

    @property
    def classes(self) -> list[Label]:
        return self.evidence.classes

    @property
    def extractor(self) -> Extractor:
        return self.evidence.extractor

    @property
    def kind(self) -> Kind:
        return self.extractor.loader.kind

    @cached_property
    def fingerprint(self) -> str:
        """Tells one detector from another. Whatever is learned shows in the held-out scores."""
        model = self.model
        learned = [*model.calibrator.held_out]
        if classifier := model.classifier:
            learned.append(
                classifier.sureness if isinstance(classifier, Classifier) else classifier.bias
            )
        if not model.calibrator.held_out:
            learned += [table.hashes.content for table in self.evidence.tables]
            learned.append(self.evidence.rows.classes)
        learned += [model.memory.radii, model.memory.classes] if model.memory else []
        learned += [np.array(model.error_cap.limits)] if model.error_cap else []
        # An older detector keeps its fingerprint, so the settings that it lacked are left out.
        later: Any = {
            "nested": True,
            "words": True,
            "unseen": True,
            "text": {"own_words"},
        }
        settings = self.config.model_dump(mode="json", exclude=later)
        settings["text"]["raw_mail"] = self.config.text.raw_mail
        others: list[Any] = [(each.field, each.fingerprint) for each in self.further]
        others += [(e.field, e.evidence.names, e.tagger.weights.tolist()) for e in self.tags]
        return digest(settings, self.classes, [array.tolist() for array in learned], *others)[:16]

    def label_of(self, row: int) -> Label | None:
        number = int(self.evidence.rows.classes[row])
        if number == OTHER:
            return self.config.unknown_label or NONE_OF_THESE
        return self.classes[number] if self.classes and number != NO_CLASS else None

    def require_a_rate(self, what: str) -> None:
        if not self.model.calibrator.held_out:
            raise NoneofError(
                f"{what} needs a detector that can tell what is unknown, and this one has had too "
                "few answers. Answer more of its workspace's questions."
            )

    def cutoff(self, false_alarm: float | None = None, guarantee: float | None = None) -> float:
        """The largest p-value that is flagged. What is not given stays as it was at fit."""
        calibrator = self.model.calibrator
        if not calibrator.held_out:
            if (false_alarm, guarantee) != (None, None):
                self.require_a_rate("A false-alarm rate")
            return 0.0
        if guarantee is not None and len(calibrator.held_out) > 1:
            raise NoneofError(
                "A guarantee needs a held-out split, and this detector was calibrated by CV+. "
                "Give --guarantee to `fit`, or to `calibrate` with fresh rows."
            )
        rate = self.config.false_alarm if false_alarm is None else false_alarm
        sureness = self.config.guarantee if guarantee is None else guarantee
        return cutoff(calibrator.calibration_rows, rate, sureness)
