"""All that a fitted detector holds: its settings, its evidence, and the model that follows from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from noneof.detector.calibration.conformal import cutoff
from noneof.detector.config.settings import Config
from noneof.detector.evidence.evidence import Evidence
from noneof.detector.evidence.rows import NO_CLASS, OTHER
from noneof.detector.model.classifier import Classifier
from noneof.detector.model.model import Model
from noneof.detector.pooling.extractor import Extractor
from noneof.errors import NoneofError
from noneof.inputs.example import ColumnNames, Label
from noneof.inputs.labels import NONE_OF_THESE
from noneof.inputs.media import Kind
from noneof.support.cache import digest


@dataclass(frozen=True)
class State:
    config: Config
    evidence: Evidence
    model: Model
    #: The columns that `fit` read, which later tables are read by too.
    columns: ColumnNames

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
        return digest(settings, self.classes, [array.tolist() for array in learned])[:16]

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
