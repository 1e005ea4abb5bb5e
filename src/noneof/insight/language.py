"""Says when many inputs are in a language that the detector did not learn."""

from collections.abc import Iterable, Iterator, Sequence

from noneof.errors import listed, log
from noneof.inputs import languages
from noneof.model.judge import JudgedBatch

_FEWEST_ALARMS = 5
_SAMPLE = 50
_MANY = 0.15


def watching_languages(
    batches: Iterable[JudgedBatch], learned: Sequence[str]
) -> Iterator[JudgedBatch]:
    """Telling languages takes time, so it is done once, and only when alarms come too often."""
    is_watching = bool(learned)
    for batch in batches:
        too_many = max(2 * batch.cutoff * len(batch.scores), _FEWEST_ALARMS)
        if is_watching and batch.flagged.sum() >= too_many:
            is_watching, loaded = False, batch.load()
            _notice(languages.texts_of(loaded[:: len(loaded) // _SAMPLE + 1]), learned)
        yield batch


def _notice(texts: list[str], learned: Sequence[str]) -> None:
    foreign = languages.shares(texts, learned)
    if (share := sum(foreign.values())) >= _MANY:
        log.warning(
            f"About {share:.0%} of these inputs seem to be in a language that the detector did not "
            f"learn, such as {next(iter(foreign))!r}. It learned {listed(learned)}. Fit it on rows in "
            "all the languages that come."
        )
