"""Which languages texts are in. A short text could be in several, and is foreign to none of them."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any

from noneof.inputs.loader import Loaded

ENGLISH = "en"
# Under this probability of being in one of some languages, a text is foreign to them.
_UNLIKELY = 0.006
_LETTERS = 500


def texts_of(loaded: Iterable[Loaded]) -> list[str]:
    """Of each input that has words: its text, or its first page's."""
    units = (each.units[0] for each in loaded if each.units)
    texts = (unit if isinstance(unit, str) else getattr(unit, "text", "") for unit in units)
    return list(filter(None, texts))


def shares(texts: Sequence[str], known: Collection[str] = ()) -> dict[str, float]:
    """The share of the texts in each further language, the commonest first."""
    left = [c for c in map(_chances, texts) if sum(c[each] for each in known) < _UNLIKELY]
    found = {}
    while left:
        votes = Counter(max(chances, key=chances.__getitem__) for chances in left)
        ((language, _),) = votes.most_common(1)
        rest = [chances for chances in left if chances[language] < _UNLIKELY]
        found[language], left = (len(left) - len(rest)) / len(texts), rest
    return found


def _chances(text: str) -> dict[str, float]:
    return dict(_identifier().rank(text[:_LETTERS]))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
