"""Says when many inputs are in a language that the detector did not learn."""

from collections.abc import Iterable, Iterator, Sequence

from noneof.detector.model.classifier import Vocabulary
from noneof.detector.model.judge import JudgedBatch
from noneof.detector.model.state import State
from noneof.errors import listed, log
from noneof.inputs import languages

_SAMPLE = 50
_FEWEST = 4
_MANY = 0.12
# The share of a text's weight that lies on words which the detector has seen.
_FAMILIAR = 0.3


def watching_languages(batches: Iterable[JudgedBatch], state: State) -> Iterator[JudgedBatch]:
    """Telling languages is slow, so it is done once, and only when many inputs look strange."""
    is_watching = bool(state.evidence.languages)
    for batch in batches:
        if is_watching and len(batch.scores) >= _FEWEST and _looks_foreign(batch, state):
            is_watching, loaded = False, batch.load()
            texts = languages.texts_of(loaded[:: len(loaded) // _SAMPLE + 1])
            _notice(texts, state.evidence.languages)
        yield batch


def _looks_foreign(batch: JudgedBatch, state: State) -> bool:
    ridges = getattr(state.model.classifier, "ridges", ())
    vocabulary = next((ridge for ridge in ridges if isinstance(ridge, Vocabulary)), None)
    strange, words = batch.flagged, batch.features.words
    if vocabulary and words is not None:
        strange = vocabulary.familiarity(words[:: len(words) // _SAMPLE + 1]) < _FAMILIAR
    return bool(strange.sum() >= max(_MANY * len(strange), _FEWEST))


def _notice(texts: list[str], learned: Sequence[str]) -> None:
    foreign = languages.shares(texts, learned)
    if (share := sum(foreign.values())) >= _MANY:
        log.warning(
            f"About {share:.0%} of these inputs seem to be in a language that the detector did not "
            f"learn, such as {next(iter(foreign))!r}. It learned {listed(learned)}. Fit it on rows in "
            "all the languages that come."
        )
