"""Why an input got its verdict: its nearest training rows, and what makes it strange."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from noneof.detector.model.judge import Judge
from noneof.detector.model.state import State
from noneof.inputs.example import Example
from noneof.scorers.search import most_similar
from noneof.support.arrays import Array, unit_length
from noneof.verdict import Explanation, Neighbour, StrangeWords

_NEIGHBOURS = 3
_WORDS_SHOWN = 5
_LETTERS_SHOWN = 2000
# Each span costs a forward pass, so a longer text is taken out several words at a time.
_MOST_SPANS = 32
_MOST_WORDS = 800
_USUAL_SAMPLE = 500


def explain(judge: Judge, examples: Iterable[Example], top: int) -> Iterator[Explanation]:
    state = judge.state
    state.require_a_rate("An explanation")
    for batch in judge(examples):
        texts = [state.extractor.views[0].encoder.read_text(each.units) for each in batch.load()]
        for number, verdict in enumerate(batch.verdicts(top)):
            if verdict.status == "unreadable":
                yield Explanation(verdict)
                continue
            own = batch.features.take([number])
            page = own.readings[0].pages.index(verdict.page) if verdict.page else 0
            vector = unit_length(own.views[0].vectors[page : page + 1])
            text = texts[number] or ""
            words = _strange_words(judge, text) if state.kind == "text" else ()
            modality = None
            if state.kind == "documents":
                modality = "text" if own.text_files[0] else _modality(state, vector)
            nearest, shown = neighbours(state, vector), text[:_LETTERS_SHOWN] or None
            yield Explanation(verdict, nearest, words, modality, shown)


def neighbours(state: State, vector: Array) -> tuple[Neighbour, ...]:
    rows = state.evidence.rows
    owners = np.repeat(np.arange(len(rows)), rows.features.counts)
    (similarities,), (nearest,) = most_similar(vector, rows.bank, min(8 * _NEIGHBOURS, len(owners)))
    found: dict[int, Neighbour] = {}
    for similarity, owner in zip(similarities.tolist(), owners[nearest].tolist(), strict=True):
        id, text = rows.excerpts[owner] if rows.excerpts else (None, None)
        found.setdefault(owner, Neighbour(state.label_of(owner), similarity, id, text))
    return tuple(found.values())[:_NEIGHBOURS]


def _strange_words(judge: Judge, text: str) -> tuple[StrangeWords, ...]:
    """Occlusion: how far the score falls when each word is left out."""
    words = text.split(maxsplit=_MOST_WORDS)[:_MOST_WORDS]
    if len(words) < 2:
        return ()
    spans = list(pairwise(np.linspace(0, len(words), min(len(words), _MOST_SPANS) + 1).astype(int)))
    texts = [" ".join(words), *(" ".join(words[:start] + words[end:]) for start, end in spans)]
    batches = judge(Example("", each) for each in texts)
    whole, *without = np.concatenate([batch.scores for batch in batches])
    effects = [
        StrangeWords(" ".join(words[start:end])[:200], float(whole - score))
        for (start, end), score in zip(spans, without, strict=True)
        if score < whole
    ]
    return tuple(sorted(effects, key=lambda item: -item.effect)[:_WORDS_SHOWN])


def _modality(state: State, vector: Array) -> str | None:
    """The part of the first view in which the page is furthest from its nearest training page.

    Distances are in deviations of the training pages' own. A joint model has no separate parts.
    """
    view = state.extractor.views[0]
    if len(view.parts) < 2:
        return None if view.parts == ["joint"] else view.parts[0]
    edges = np.cumsum([0, *view.widths])
    strangeness = []
    for start, end in pairwise(edges):
        known = unit_length(state.evidence.rows.bank[:, start:end])
        usual = most_similar(known[:: len(known) // _USUAL_SAMPLE + 1], known, 2)[0][:, 1]
        own = most_similar(unit_length(vector[:, start:end]), known, 1)[0].item()
        strangeness.append((usual.mean() - own) / max(usual.std(), 1e-6))
    strangest = view.parts[int(np.argmax(strangeness))]
    return "text" if strangest == "ngrams" else strangest
