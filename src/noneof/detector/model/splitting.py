"""Cuts a scanner's batch into its documents, and judges each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from noneof.detector.model.judge import Judge, JudgedBatch
from noneof.detector.model.state import State
from noneof.detector.pooling.features import Features
from noneof.inputs.documents.numbering import PageNumber, page_number
from noneof.inputs.documents.page import BLANK, SEPARATOR
from noneof.inputs.example import Example
from noneof.inputs.loader import Loaded
from noneof.support.arrays import Array
from noneof.support.records import Reading

# Log odds that a page starts a document: with no model, and what each further sign adds.
# They were chosen by `benchmarks.mailroom`.
_UNTAUGHT = 1.0
_CHANGE_OF_CLASS = 2.0
_AMONG_SEPARATORS = -3.0
_NUMBERED_FIRST = 3.0
_NUMBERED_LATER = -2.0
_NUMBERED_NEXT = -6.0
_AFTER_THE_LAST = 4.0


@dataclass(frozen=True)
class _Page:
    features: Features
    #: Its words, without the picture.
    loaded: Loaded
    number: PageNumber | None
    closest: int


class SplittingJudge(Judge):
    def __call__(self, examples: Iterable[Example]) -> Iterator[JudgedBatch]:
        """A batch for each document, whose example has its first and last page."""
        state, judge = self.state, super().__call__
        loader = state.extractor.loader
        for example in loader.files(examples):
            count = loader.page_count(example)
            singles = (replace(example, page=number) for number in range(1, count + 1))
            pages = [p for batch in judge(singles) for p in _pages(batch)] if count > 1 else []
            if not any(page.features.counts.any() for page in pages):
                yield from judge([replace(example, pages=(1, count) if count else None)])
                continue
            for start, end in pairwise([*_starts(state, pages), count]):
                features, loaded = _as_one(pages[start:end], state.config.documents.page_cap)
                document = replace(example, pages=(start + 1, end))
                yield self.encoded([document], features, [loaded].copy)


def _pages(batch: JudgedBatch) -> Iterator[_Page]:
    answers = iter(batch.probabilities)
    for position, loaded in enumerate(batch.load()):
        words = [replace(page, image=page.image.resize((1, 1))) for page in loaded.units]
        number = page_number(words[0].words) if words else None
        closest = int(next(answers).argmax()) if words else -1
        yield _Page(batch.features.take([position]), replace(loaded, units=words), number, closest)


def _starts(state: State, pages: list[_Page]) -> list[int]:
    """A blank page stays with the document before it, and a separator sheet goes with the next."""
    read = [position for position, page in enumerate(pages) if page.loaded.units]
    faults = [page.loaded.reading.error or "" for page in pages]
    separators = [position for position, fault in enumerate(faults) if SEPARATOR in fault]
    odds = _log_odds(state, [pages[position] for position in read])
    if any(read[0] < separator < read[-1] for separator in separators):
        odds += _AMONG_SEPARATORS
    starts = [0]
    for (before, position), own in zip(pairwise(read), odds, strict=True):
        between = [separator for separator in separators if before < separator < position]
        if between or own > 0:
            starts.append(min(between, default=position))
    return starts


def _log_odds(state: State, pages: list[_Page]) -> Array:
    if (model := state.model.first_pages) and len(pages) > 1:
        features = Features.join([page.features for page in pages])
        odds = model.log_odds(features.views[0].vectors, state.model.page_shares(features))
    else:
        changes = np.array([a.closest != b.closest for a, b in pairwise(pages)])
        odds = _UNTAUGHT + _CHANGE_OF_CLASS * changes
    return np.asarray(odds + [_by_numbers(a.number, b.number) for a, b in pairwise(pages)])


def _by_numbers(before: PageNumber | None, own: PageNumber | None) -> float:
    if before and own and own == (before.number + 1, before.total):
        return _NUMBERED_NEXT
    if own:
        return _NUMBERED_FIRST if own.number == 1 else _NUMBERED_LATER
    if before and before.total:
        return _AFTER_THE_LAST if before.number == before.total else _NUMBERED_LATER
    return 0.0


def _as_one(pages: list[_Page], cap: int) -> tuple[Features, Loaded]:
    """The features that a file of these pages would have."""
    read = [page for page in pages if page.loaded.units]
    features = Features.join([page.features for page in read[:cap]])
    faults = [error for page in pages if (error := page.loaded.reading.error)]
    lost = any(BLANK not in fault and SEPARATOR not in fault for fault in faults)
    sources = {reading.text_source for reading in features.readings} - {"none"} or {"none"}
    reading = Reading(
        sum(reading.length for reading in features.readings),
        lost or len(read) > cap or any(reading.truncated for reading in features.readings),
        pages=tuple(number for reading in features.readings for number in reading.pages),
        text_source=sources.pop() if len(sources) == 1 else "mixed",
    )
    units = [unit for page in read[:cap] for unit in page.loaded.units]
    return replace(features, readings=[reading]), Loaded(units, reading)
