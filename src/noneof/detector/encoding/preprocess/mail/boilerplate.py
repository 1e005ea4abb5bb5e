"""Sentences that repeat through a user's own rows, whatever their class. Only their hashes are kept."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable
from hashlib import blake2b

from noneof.detector.encoding.preprocess.mail.footers import SENTENCE_END

_FEWEST_ROWS = 5
_LEAST_SHARE = 0.01
MOST_OF_ONE_CLASS = 0.75
_MOST_SENTENCES = 2000
# People repeat short sentences of their own accord, so those must be far commoner.
_SHORT_LETTERS = 20
_LEAST_SHARE_IF_SHORT = 0.1


def find_boilerplate(rows: Iterable[tuple[str, Hashable]]) -> list[str]:
    """From texts and their classes. What stays within one class is that class's own wording."""
    distinct = dict(rows)
    classes: defaultdict[str, Counter[Hashable]] = defaultdict(Counter)
    short: set[str] = set()
    for text, label in distinct.items():
        if len(sentences := SENTENCE_END.split(text)) > 1:
            for key, sentence in {_key(sentence): sentence for sentence in sentences}.items():
                classes[key][label] += 1
                short |= {key} if sum(map(str.isalpha, sentence)) < _SHORT_LETTERS else set()
    usual, least = Counter(distinct.values()), max(_FEWEST_ROWS, _LEAST_SHARE * len(distinct))

    def is_shared(counts: Counter[Hashable]) -> bool:
        shares = [count / usual[label] for label, count in counts.items()]
        if len(usual) == 1:
            return shares[0] > MOST_OF_ONE_CLASS
        return max(shares) <= MOST_OF_ONE_CLASS * sum(shares)

    found: Counter[str] = Counter()
    for key, counts in classes.items():
        needed = max(least, _LEAST_SHARE_IF_SHORT * len(distinct)) if key in short else least
        if counts.total() >= needed and is_shared(counts):
            found[key] = counts.total()
    return sorted(key for key, _ in found.most_common(_MOST_SENTENCES))


def without_boilerplate(text: str, boilerplate: Collection[str]) -> str:
    sentences = SENTENCE_END.split(text)
    kept = [sentence for sentence in sentences if _key(sentence) not in boilerplate]
    return "\n".join(kept) if 0 < len(kept) < len(sentences) else text


def sentences_of(text: str) -> set[str]:
    """Their hashes, if the text has several."""
    sentences = SENTENCE_END.split(text)
    return set(map(_key, sentences)) if len(sentences) > 1 else set()


def _key(sentence: str) -> str:
    words = " ".join(re.findall(r"[^\W\d]+", sentence.casefold()))
    return blake2b(words.encode(errors="replace"), digest_size=6).hexdigest()
