"""Finds the sentences that a gateway or a portal has begun to put around texts, whatever their words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from noneof.detector.encoding.preprocess.mail import as_written
from noneof.detector.encoding.preprocess.mail.boilerplate import MOST_OF_ONE_CLASS, sentences_of
from noneof.detector.model.judge import Judge
from noneof.detector.model.state import State
from noneof.inputs.example import Example, text_example
from noneof.verdict import Verdict

#: So many of the latest inputs are looked at.
TRAFFIC = 300
_FEWEST_TEXTS = 10
_LEAST_SHARE = 0.05
_JUDGED = 60
# Without a wrapping, so much more of its texts is known. Without a new class's own wording, little is.
_LEAST_GAIN = 0.25
_MOST_UNKNOWN = 0.4


def without_new_wrappings(state: State, examples: Sequence[Example]) -> State:
    """The detector that ignores them too, or the same one.

    They recur, and the texts that have them are flagged, but are known ones of several classes without them.
    """
    settings = state.config.text
    if (
        state.kind != "text"
        or "boilerplate" not in settings.ignore
        or not state.evidence.sets_a_rate
    ):
        return state
    ignored = frozenset(settings.boilerplate)
    read = state.extractor.loader.files(examples[-TRAFFIC:])
    texts = dict.fromkeys(each.text for each in islice(read, TRAFFIC) if each.text)
    own = {
        t: sentences_of(as_written(t, settings.ignore, ignored, settings.cautious)) for t in texts
    }
    counts = Counter(key for keys in own.values() for key in keys)
    least = max(_FEWEST_TEXTS, _LEAST_SHARE * len(texts))
    recurring = {key for key, count in counts.items() if count >= least}
    if not (wrapped := [text for text, keys in own.items() if keys & recurring][-_JUDGED:]):
        return state
    before, after = (_verdicts(each, wrapped) for each in (state, _ignoring(state, recurring)))
    found = {
        key
        for key in recurring
        if _is_a_wrapping(
            [(a, b) for t, a, b in zip(wrapped, before, after, strict=True) if key in own[t]]
        )
    }
    return _ignoring(state, found) if found else state


def _is_a_wrapping(verdicts: list[tuple[Verdict, Verdict]]) -> bool:
    if len(verdicts) < _FEWEST_TEXTS:
        return False
    before, after = (
        sum(v.status != "known" for v in own) / len(own) for own in zip(*verdicts, strict=True)
    )
    ((_, most),) = Counter(verdict.closest for _, verdict in verdicts).most_common(1)
    return after <= min(before - _LEAST_GAIN, _MOST_UNKNOWN) and most <= MOST_OF_ONE_CLASS * len(
        verdicts
    )


def _verdicts(state: State, texts: list[str]) -> list[Verdict]:
    further = [0.0] * len(state.further)
    batches = Judge(state, state.cutoff(), False, None, further)(
        text_example(str(n), text) for n, text in enumerate(texts)
    )
    return [verdict for batch in batches for verdict in batch.verdicts()]


def _ignoring(state: State, sentences: set[str]) -> State:
    """What it has learned stays as it is, since its own rows did not have these sentences."""
    text = state.config.text
    text = text.model_copy(update={"boilerplate": tuple(sorted({*text.boilerplate, *sentences}))})
    views = state.extractor.views
    encoders = {view.encoder: view.encoder.cleaning_by(text) for view in views}
    extractor = replace(
        state.extractor, views=[replace(v, encoder=encoders[v.encoder]) for v in views]
    )

    def changed(own: State) -> State:
        config = own.config.model_copy(update={"text": text})
        return replace(own, config=config, evidence=replace(own.evidence, extractor=extractor))

    return replace(changed(state), further=tuple(map(changed, state.further)))
