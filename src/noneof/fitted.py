"""What a fitted detector holds, and how it turns examples into verdicts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from noneof import dataset
from noneof.calibration import cutoff
from noneof.config.settings import Config
from noneof.errors import NoneofError, log
from noneof.extractor import Extractor
from noneof.features import Features
from noneof.inputs.example import Example, Label
from noneof.inputs.labels import class_index
from noneof.inputs.media import Kind
from noneof.judging.guard import Guard
from noneof.judging.splits import Plan
from noneof.support.arrays import Array, unit_length
from noneof.support.cache import Cache
from noneof.support.machine import one_blas_thread
from noneof.verdict import Verdict

_EXCERPT, _FEW_ROWS = 200, 128


@dataclass(frozen=True)
class Runtime:
    """Choices that belong to this run, and are never saved."""

    device: str
    cache: Cache
    password: str | None


@dataclass(frozen=True)
class Rows:
    """The rows that a detector was fitted on. `hashes` tells their duplicates and their groups."""

    features: Features
    plan: Plan
    hashes: Array
    #: Each row's id and the start of its text. Empty when the user asked to keep none.
    excerpts: Sequence[Sequence[Any]]

    @cached_property
    def bank(self) -> Array:
        """The first view's vectors at unit length, a row for each text or page."""
        return unit_length(self.features.arrays["0.vectors"])


def excerpt(example: Example) -> str | None:
    text = example.text
    return text[: _EXCERPT - 1] + "…" if text and len(text) > _EXCERPT else text


def excerpts_of(examples: Sequence[Example]) -> list[tuple[str, str | None]]:
    return [(example.id, excerpt(example)) for example in examples]


def hashes_of(examples: Sequence[Example]) -> Array:
    """(examples, 2): the content's hash, and the group's or 0."""
    keys = [(example.fingerprint(), dataset.group_key(example) or "0") for example in examples]
    return np.array([[int(key, 16) for key in pair] for pair in keys], dtype=np.uint64)


@dataclass(frozen=True)
class Fitted:
    config: Config
    kind: Kind
    classes: list[Label]
    extractor: Extractor
    guard: Guard
    rows: Rows
    notes: dict[str, Any]

    @property
    def class_index(self) -> dict[str, int]:
        own = any(r.encoder.labels and not r.view.finetune for r in self.extractor.routes)
        return class_index(self.classes, by_number=own)

    def cutoff(self, false_alarm: float | None = None, guarantee: float | None = None) -> float:
        """The largest p-value that is flagged. What is not given stays as it was at fit."""
        if guarantee is not None and len(self.guard.held_out) > 1:
            raise NoneofError(
                "A guarantee needs a held-out split, and this detector was calibrated by CV+. "
                "Give --guarantee to `fit`, or to `calibrate` with fresh rows."
            )
        return cutoff(
            self.guard.calibration_rows,
            self.config.false_alarm if false_alarm is None else false_alarm,
            self.config.guarantee if guarantee is None else guarantee,
        )

    def encode(self, examples: Iterable[Example], what: str) -> tuple[list[Example], Features]:
        """The readable examples and their features. The rest are counted in a notice."""
        prepared = list(self.extractor.loader.prepare(examples))
        features = self.extractor.extract(prepared)
        pairs = zip(prepared, features.readings, strict=True)
        marked = [replace(e, error=reading.error) if reading.error else e for e, reading in pairs]
        return dataset.readable(marked, what), features.take(features.readable)

    def stream(
        self, examples: Iterable[Example], doing: str
    ) -> Iterator[tuple[list[Example], Features]]:
        """Chunks of live inputs with their features, which are not worth caching."""
        return self.extractor.stream(
            self.extractor.loader.prepare(examples), doing, total=None, cached=False
        )

    def predict(self, examples: Iterable[Example], cutoff: float) -> Iterator[Verdict]:
        for chunk, features in self.stream(examples, "Judging"):
            yield from self.verdicts(chunk, features, cutoff)

    def verdicts(
        self, examples: Sequence[Example], features: Features, cutoff: float
    ) -> Iterator[Verdict]:
        if features.arrays:
            with one_blas_thread() if len(features) <= _FEW_ROWS else nullcontext():
                judged, probabilities = (
                    self.guard.judge(features),
                    self.guard.probabilities(features),
                )
            columns = judged.scores, judged.p_values, probabilities.argmax(1), probabilities.max(1)
            results = zip(*(column.tolist() for column in columns), strict=True)
        for example, reading, start in zip(
            examples, features.readings, features.starts, strict=True
        ):
            if reading.error:
                yield Verdict(
                    example.id,
                    "unreadable",
                    error=reading.error,
                    source=example.source,
                    page=example.page,
                )
                continue
            score, p_value, best, confidence = next(results)
            known, closest = p_value > cutoff, self.classes[best] if self.classes else None
            pages = reading.pages
            yield Verdict(
                id=example.id,
                status="known" if known else "unknown",
                label=closest if known else None,
                closest=closest,
                confidence=confidence if self.classes else None,
                score=score,
                p_value=p_value,
                source=example.source,
                truncated=reading.truncated or example.truncated,
                text_source=reading.text_source,
                pages_read=len(pages) or None,
                page=pages[judged.row_scores[start : start + len(pages)].argmax()]
                if pages
                else None,
            )

    def recalibrated(
        self, examples: Iterable[Example], false_alarm: float | None, guarantee: float | None
    ) -> Self:
        known, _ = dataset.part_unknown(list(examples), self.config.unknown_label)
        known = dataset.unpicked(dataset.of_classes(known, self.class_index, "calibration"))
        known, features = self.encode(known, "calibration")
        plan = self.rows.plan
        seen = self.rows.hashes if plan.method == "cv+" else self.rows.hashes[plan.training()]
        fresh = np.flatnonzero(~np.isin(hashes_of(known), seen[seen != 0]).any(axis=1))
        if len(fresh) < len(known):
            log.warning(
                f"Left out {len(known) - len(fresh):,} calibration row(s) that repeat a training "
                "row or share its group."
            )
        rate = {"false_alarm": false_alarm, "guarantee": guarantee}
        config = self.config.model_copy(update={k: v for k, v in rate.items() if v is not None})
        cutoff(len(fresh), config.false_alarm, config.guarantee)  # Refuses too few.
        notes = {key: note for key, note in self.notes.items() if key != "marked_unknown"}
        guard = self.guard.recalibrated(features.take(fresh))
        return replace(self, config=config, guard=guard, notes=notes | {"recalibrated": True})

    def summary(self) -> dict[str, Any]:
        config, expected = self.config, self.guard.expected
        weights = np.mean([fusion.weights for fusion in self.guard.fusions], axis=0).tolist()
        views = [
            route.view.model_dump(mode="json")
            | {"runtime": route.encoder.runtime, "weight": weight}
            | {"forward_passes": len(route.passes), "training": route.encoder.training or None}
            | note
            for route, note, weight in zip(
                self.extractor.routes, self.notes["passes"], weights, strict=True
            )
        ]
        method = "fresh rows" if self.notes.get("recalibrated") else self.rows.plan.method
        return {
            "kind": self.kind,
            "classes": self.classes,
            "rows": len(self.rows.features),
            "calibration": method,
            "calibration_rows": self.guard.calibration_rows,
            "false_alarm": config.false_alarm,
            "guarantee": config.guarantee,
            "views": views,
            "ignore": list(config.text.ignore),
            "expected": dict(
                zip(("auroc", "unknowns_caught"), expected.mean(axis=0).tolist(), strict=True)
            )
            if len(expected)
            else None,
            "marked_unknown": self.notes.get("marked_unknown"),
        }
