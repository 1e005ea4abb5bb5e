"""The one path from examples to verdicts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, Self

import numpy as np

from noneof.detector.calibration.error_cap import ErrorCap
from noneof.detector.model.scores import Scores
from noneof.detector.model.state import State, Tags
from noneof.detector.model.tagger import tags_verdict
from noneof.detector.pooling.features import Features
from noneof.inputs.example import Example, Label, readable
from noneof.inputs.fields import as_value, members_of
from noneof.inputs.loader import Loaded
from noneof.support.arrays import Array
from noneof.support.machine import one_blas_thread
from noneof.verdict import Candidate, FieldVerdict, Verdict

# For so few, threads cost more than they save.
_FEW_ROWS = 128


@dataclass(frozen=True)
class JudgedBatch(Scores):
    """Inputs with all that was found out about them. The scores cover the readable ones only."""

    examples: Sequence[Example]
    features: Features
    classes: Sequence[Label]
    cutoff: float
    error_cap: ErrorCap | None
    #: Gives the texts or pages that were read, for a batch that has just been judged.
    load: Callable[[], list[Loaded]] = list
    #: Gives the verdicts on the fields of each input, with so many of their likeliest classes.
    on_fields: Callable[[int], list[dict[str, FieldVerdict]]] | None = None

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        """It has the first field only."""
        read = [batch for batch in batches if len(batch.scores)] or batches
        scores: dict[str, Any] = {
            field.name: np.concatenate([getattr(batch, field.name) for batch in read])
            for field in fields(Scores)
        }
        examples = [example for batch in batches for example in batch.examples]
        features = Features.join([batch.features for batch in batches])
        return replace(
            batches[0], examples=examples, features=features, load=list, on_fields=None, **scores
        )

    @property
    def flagged(self) -> Array:
        return self.p_values <= self.cutoff

    @property
    def filed(self) -> Array:
        """Which inputs need no review. A detector that has no threshold yet files none."""
        if not self.error_cap:
            return ~self.flagged & (self.cutoff > 0)
        return ~self.flagged & self.error_cap.allows(self.closest, self.p_values, self.risks)

    def verdicts(self, top: int = 0) -> Iterator[Verdict]:
        scores, p_values = self.scores.tolist(), self.p_values.tolist()
        risks, is_filed = self.risks.tolist(), self.filed.tolist()
        results = zip(scores, p_values, self.probabilities, risks, is_filed, strict=True)
        on_fields = self.on_fields(top) if self.on_fields else [{} for _ in self.examples]
        readings, starts = self.features.readings, self.features.starts
        for example, reading, start, own in zip(
            self.examples, readings, starts, on_fields, strict=True
        ):
            first_page, last_page = example.pages or (None, None)
            verdict = partial(
                Verdict,
                example.id,
                source=example.source,
                first_page=first_page,
                last_page=last_page,
                fields=own,
            )
            if reading.error:
                yield verdict("unreadable", error=reading.error, page=example.page, review=True)
                continue
            score, p_value, probabilities, risk, filed = next(results)
            known, best, pages = p_value > self.cutoff, probabilities.argmax(), reading.pages
            closest = self.classes[best] if self.classes else None
            page_scores = self.row_scores[start : start + len(pages)]
            yield verdict(
                status="known" if known else "unknown",
                label=closest if known else None,
                closest=closest,
                confidence=float(probabilities[best]) if self.classes else None,
                score=score,
                p_value=p_value,
                truncated=reading.truncated or example.truncated,
                text_source=reading.text_source,
                pages_read=len(pages) or None,
                page=pages[page_scores.argmax()] if pages else None,
                review=not filed,
                top=self._candidates(probabilities, top) if top and self.classes else (),
                risk=risk,
            )

    def _candidates(self, probabilities: Array, count: int) -> tuple[Candidate, ...]:
        best = np.argsort(-probabilities, kind="stable")[:count].tolist()
        return tuple(Candidate(self.classes[n], float(probabilities[n])) for n in best)


@dataclass(frozen=True)
class Judge:
    """A detector at one threshold. Live traffic is not worth caching."""

    state: State
    cutoff: float
    cached: bool = False
    #: By field, in place of the detector's own. That of tags has one more limit, for an input that gets none.
    caps: Mapping[str | None, ErrorCap] | None = None
    #: Those of the further fields.
    cutoffs: Sequence[float] = ()

    def __call__(self, examples: Iterable[Example]) -> Iterator[JudgedBatch]:
        extractor = self.state.extractor
        checked = extractor.loader.prepare(examples)
        for batch, features in extractor.stream(checked, "Judging", total=None, cached=self.cached):
            yield self.encoded(batch.examples, features, batch.load)

    def encoded(
        self, examples: Sequence[Example], features: Features, load: Callable[[], list[Loaded]]
    ) -> JudgedBatch:
        """Judges examples whose features are at hand."""
        state, model = self.state, self.state.model
        with one_blas_thread() if len(features) <= _FEW_ROWS else nullcontext():
            found = model.score(features)
        first = JudgedBatch(
            **vars(found),
            examples=examples,
            features=features,
            classes=state.classes,
            cutoff=self.cutoff,
            error_cap=(self.caps or {}).get(state.field) or model.error_cap,
            load=load,
        )
        return (
            replace(first, on_fields=partial(self._on_fields, first)) if state.has_fields else first
        )

    def _on_fields(self, first: JudgedBatch, top: int) -> list[dict[str, FieldVerdict]]:
        with one_blas_thread() if len(first.features) <= _FEW_ROWS else nullcontext():
            found = self._on_classes(first, top) | self._on_tags(first, top)
        rows = zip(*found.values(), strict=True)
        unreadable = [FieldVerdict("unreadable")] * len(found)
        return [
            dict(zip(found, unreadable if reading.error else next(rows), strict=True))
            for reading in first.features.readings
        ]

    def _on_classes(self, first: JudgedBatch, top: int) -> dict[str, list[FieldVerdict]]:
        """The verdicts on the readable inputs. One that makes a new pair needs review."""
        state, found = self.state, dict[str, list[FieldVerdict]]()
        batches = {state.field: first} if state.field is not None else {}
        is_unseen = {name: np.zeros(len(first.scores), bool) for name, _ in state.fields}
        cutoffs = self.cutoffs or [own.cutoff() for own in state.further]
        for own, cutoff in zip(state.further, cutoffs, strict=True):
            batch, name = (
                Judge(own, cutoff, caps=self.caps).encoded(first.examples, first.features, list),
                str(own.field),
            )
            settling = [(batches[a], pairs) for (a, b), pairs in state.pairs.items() if b == name]
            for earlier, pairs in settling if len(first.scores) else ():
                is_unseen[name] |= ~pairs.allowed[earlier.closest, batch.closest]
            batches[name] = batch
        for name, batch in batches.items():
            verdicts = (each.of(name) for each in batch.verdicts(top) if not each.error)
            found[name] = [
                replace(each, review=True) if unseen else each
                for each, unseen in zip(verdicts, is_unseen[name], strict=True)
            ]
        return found

    def _on_tags(self, first: JudgedBatch, top: int) -> dict[str, list[FieldVerdict]]:
        """Tags have no score of their own. An input is unknown to them if it is to the first field."""
        judged = list(zip(first.p_values.tolist(), (~first.flagged).tolist(), strict=True))
        return {
            own.field: [
                self._capped(own, tags_verdict(own.evidence.names, chances, *each, top))
                for chances, each in zip(own.tagger.chances(first.features), judged, strict=True)
            ]
            for own in self.state.tags
        }

    def _capped(self, tags: Tags, verdict: FieldVerdict) -> FieldVerdict:
        if not (cap := (self.caps or {}).get(tags.field)):
            return verdict
        limits = [
            cap.limits[tags.evidence.names.index(tag)]
            for tag in members_of(as_value(verdict.closest))
        ]
        is_safe = (verdict.risk or 0) <= min(limits, default=cap.limits[-1])
        return replace(verdict, review=verdict.status != "known" or not is_safe)

    def at_once(self, examples: Iterable[Example], what: str) -> JudgedBatch:
        """The readable examples as one batch. The rest are counted in a notice."""
        batches = list(self(examples))
        marked = [
            replace(example, error=reading.error) if reading.error else example
            for batch in batches
            for example, reading in zip(batch.examples, batch.features.readings, strict=True)
        ]
        kept, joined = readable(marked, what), JudgedBatch.join(batches)
        features = joined.features.take(joined.features.readable)
        return replace(joined, examples=kept, features=features)
