"""What an application or a study needs of a detector, beyond the methods that the manual shows."""

import copy
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np

from noneof.detector.calibration.error_cap import ErrorCap
from noneof.detector.detector import Detector
from noneof.detector.fitting import fields, play_through, start, wrappings
from noneof.detector.fitting.play_through import Played
from noneof.detector.fitting.update import Edits
from noneof.detector.insight import discovery, monitor, review_order
from noneof.detector.insight.evaluation import evaluate
from noneof.detector.insight.language import watching_languages
from noneof.detector.model.state import State
from noneof.detector.storage.folder import MANIFEST
from noneof.errors import NoneofError, NothingNewError, without_notices
from noneof.inputs.example import Example, Label
from noneof.inputs.labels import class_index, label_key
from noneof.inputs.sources import Corrections, Inputs, labelled, unlabelled
from noneof.inputs.tables.columns import Columns, ReadOptions
from noneof.support.arrays import Array
from noneof.verdict import Verdict

__all__ = ["MANIFEST", "Backend", "Edits", "Judged", "Played"]
_CANDIDATES = 5


@dataclass(frozen=True)
class Judged:
    verdict: Verdict
    #: The input's vector, or one for each part of a page. None if it is unreadable.
    vectors: Sequence[Array] | None = None
    #: The input as it was taken out of its file, and the words that were read on its pages.
    example: Example | None = None
    words: str | None = None


class Backend:
    """A fitted detector, as the rest of noneof sees it."""

    def __init__(self, detector: Detector) -> None:
        self.detector, self._state = detector, detector._state
        config, extractor = self._state.config, self._state.extractor
        self.loader, self.kind, self.seed = extractor.loader, self._state.kind, config.seed
        self.nested, self.unknown_label = bool(config.nested), config.unknown_label
        self.fields, self.classes = self._state.fields, self._state.classes_of
        self.takes_new_classes = not extractor.has_classifier
        #: Where a newer detector may appear, and its own folders, which no inbox includes.
        self.origin, self.folders = detector._origin, detector._files()

    @classmethod
    def without_labels(
        cls, unfitted: Detector, names: Mapping[Label, str], pile: Sequence[Example]
    ) -> Self:
        """One that goes by the classes' names and by unlabelled inputs."""
        state = start.start(names, pile, unfitted._choices, unfitted._runtime)
        return cls(unfitted._become(state, None))

    def columns(self, reading: ReadOptions | None = None) -> Columns:
        """How it reads a table."""
        return self.detector._columns(reading or {})

    def judge(
        self,
        examples: Iterable[Example],
        *,
        split: bool = False,
        cached: bool = False,
        with_words: bool = False,
    ) -> Iterator[Judged]:
        """`cached` is for inputs that will be judged again."""
        judge = self.detector._judge(split=split, cached=cached)
        for batch in watching_languages(judge(examples), self._state):
            vectors = zip(*self._state.extractor.parts_of(batch.features), strict=True)
            loaded = batch.load() if with_words and self.kind == "documents" else []
            words = iter(["\n\n".join(page.text for page in each.units) for each in loaded])
            for verdict, example in zip(batch.verdicts(_CANDIDATES), batch.examples, strict=True):
                own = None if verdict.error else next(vectors)
                yield Judged(verdict, own, example, next(words, None))

    def unseen_pairs(self, labels: Mapping[str, Label | None]) -> list[tuple[str, str]]:
        """The fields that go together, but have never had these classes together."""
        found = []
        for names, pairs in self._state.pairs.items():
            if labels.keys() >= set(names):
                first, second = (self._index[n].get(label_key(str(labels[n]))) for n in names)
                found += [names] * (
                    first is None or second is None or not pairs.allowed[first, second]
                )
        return found

    @cached_property
    def _index(self) -> dict[str, dict[str, int]]:
        return {name: class_index(self.classes(name)) for name, _ in self.fields}

    def with_limits(self, limit: Callable[[str, Label | list[Label]], float]) -> Detector:
        """The detector, with `review` on whatever is riskier than the `limit` of its field and its label."""
        limited, state = copy.copy(self.detector), self._state
        cutoffs = {
            own.field: own.cutoff() if own.evidence.sets_a_rate else 0 for own in state.further
        }
        caps = {}
        for field, is_tags in self.fields:
            names = self.classes(field)
            labels: list[Any] = [*([name] for name in names), []] if is_tags else names
            limits = tuple(limit(field, label) for label in labels)
            caps[field] = ErrorCap(cutoffs.get(field, state.cutoff()), limits or (-1,))
        limited._limits = tuple(caps.items())
        return limited

    def goes_with(self) -> dict[str, dict[str, dict[str, list[Label]]]]:
        """By a field, an earlier one that settles its choices, and that one's class: the classes that fit."""
        found: dict[str, Any] = {}
        for (first, second), pairs in self._state.pairs.items():
            found.setdefault(second, {})[first] = {
                str(name): list(compress(self.classes(second), row))
                for name, row in zip(self.classes(first), pairs.allowed, strict=True)
            }
        return found

    def reloaded(self, folder: Path) -> Self:
        """Another saved detector, opened as this one was."""
        own = self.detector._runtime
        opening: Any = {"device": own.device, "cache": own.cache.enabled, "password": own.password}
        return type(self)(Detector.load(folder, **opening))

    def updated(self, examples: Sequence[Example], edits: Edits) -> Self | None:
        """None if they change nothing."""
        try:
            with without_notices():
                return self._with(
                    fields.update(self._state, Corrections("", list(examples)), edits)
                )
        except NothingNewError:
            return None

    def without_new_wrappings(self, traffic: Sequence[Example]) -> Self:
        """One that also ignores a banner or a footer that recurs in these inputs, or else itself."""
        state = wrappings.without_new_wrappings(self._state, traffic)
        return self if state is self._state else self._with(state)

    def with_pile(self, pile: Sequence[Example]) -> Self | None:
        """None if it has no use for more unlabelled inputs."""
        state = start.with_pile(self._state, pile)
        return None if state is self._state else self._with(state)

    def verdicts_without(self, examples: Sequence[Example]) -> dict[str, list[Played]]:
        """Its verdicts on these of its rows, had it not learned them. Empty if too few others are left."""
        try:
            with without_notices():
                return play_through.without_them(self._state, examples)
        except NoneofError:
            return {}

    def verdicts_on_its_sample(self) -> dict[str, list[Played]]:
        return play_through.on_its_sample(self._state)

    def has_row(self, id: str) -> bool:
        return any(own.origins.contents(id, "id", "source") for own in self._state.all_evidence)

    def random_rows(self) -> int:
        """How many of its labelled rows are a fair sample, and so measure its accuracy."""
        rows = self._state.evidence.rows
        return int(np.sum(~rows.picked & (rows.classes >= 0) & ~rows.imageless))

    def new_groups(self, examples: Sequence[Example]) -> list[dict[str, Any]]:
        """The groups among these inputs that may be new classes, as `monitor` finds them."""
        found = monitor.monitor(self.detector._judge(cached=True), examples, None)
        return list(found.result["candidates"])

    def groups_among(self, vectors: Array) -> list[Array]:
        """The positions of each group's members, the typical ones first."""
        return discovery.parted(vectors) if len(vectors) >= discovery.SMALLEST_GROUP else []

    def described(self, groups: list[list[Example]], others: list[Example]) -> list[dict[str, Any]]:
        return monitor.described(self._state, groups, others)

    def review_order(self, examples: Iterable[Example]) -> list[list[review_order.Question]]:
        return review_order.questions(self.detector._judge(cached=True), examples)

    def study(self, known: Inputs, unknown: Inputs, measures: Collection[str]) -> dict[str, Any]:
        """`evaluate`, with the measures that only a study asks for."""
        from noneof.detector.insight.geometry import for_study

        columns, judge = self.columns(), self.detector._judge(cached=True)
        found = evaluate(judge, labelled(known, columns), unlabelled([unknown], columns))
        return for_study(self._state, found, measures)

    def _with(self, state: State) -> Self:
        return type(self)(copy.copy(self.detector)._become(state, None))
