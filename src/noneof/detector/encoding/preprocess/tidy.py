"""Takes from a text what shows its writer's manner rather than its matter.

Saved detectors were calibrated under these rules. To change one, add it under a new name.
"""

import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from string import ascii_lowercase

from tokenizers import Tokenizer

_HELLO = (
    r"hi|hiya|hello|hey|heya|howdy|greetings|dear|(?:morning|evening|yo)(?=(?: all)?[,!\n])"
    r"|good (?:morning|afternoon|evening|day)|to whom it may concern"
    r"|hallo|guten (?:tag|morgen|abend)|sehr geehrte|bonjour|bonsoir|hola|buen[oa]s (?:días|tardes)"
    r"|buongiorno|ciao|olá|bom dia"
)
_ADDRESSED = r"there|all|everyone|folks|guys|team|support|sir|madam"
_PLEASANTRY = (
    r"(?:i )?hope (?:you|this|all|your|everything)\b[^,.!?\n]{0,30}\b(?:well|good|fine|day|week)"
    r"|(?:i'm |i am )?sorry (?:to|for) (?:bother|troubl|disturb)\w* you|(?:a )?quick question"
    r"|excuse me"
)
THANKS = (
    r"(?:many |with )?thanks|thank you|thx|ty|(?:much |greatly )appreciated"
    r"|(?:i )?(?:really )?appreciate (?:it|your \w+)"
)
_FOR_HELP = r"(?: a lot| so much| very much| again| in advance| for (?:your|the|any) \w+){0,3}"
GOODBYE = (
    r"(?:with )?(?:(?:best|kind|kindest|warm|warmest) )?regards|(?:best|warm) wishes|all the best"
    r"|(?:yours )?sincerely|yours (?:faithfully|truly)|(?<=\n)(?:yours|best|warmly)|cheers|take care"
    r"|have a (?:nice|good|great|lovely) \w+|(?:i )?look(?:ing)? forward to (?:hearing|your) [\w ]{1,20}"
    r"|(?:mit )?(?:freundlichen|viele|beste|liebe) grüßen?|(?:vielen )?danke?|cordialement|merci"
    r"|(?:un )?saludos?|(?:muchas )?gracias|atentamente|grazie|cordiali saluti|obrigad[oa]"
)
# A name counts as part of a greeting only where punctuation or a new line ends it.
_NAME = r"(?: +(?:(?:mr|mrs|ms|dr)\.|[\w'/-]+)){1,4}? *[,:!\n]"
OPENING = re.compile(
    rf"\s*(?:(?:{_HELLO})\b(?:{_NAME}|(?: (?:{_ADDRESSED})\b)?(?![-']))"
    rf"|(?:{_PLEASANTRY})\b(?= *[,.:!\n-]))[\s,.:!–—-]*",
    re.IGNORECASE,
)
_SIGN_OFF = re.compile(
    rf"(?:(?<=[,.!?;\n–—-])[ \t]*(?:(?:{THANKS}){_FOR_HELP}|{GOODBYE}|sent from my \w+)"
    rf"| (?=(?-i:[A-Z])|thanks|thx)(?:(?:{THANKS}){_FOR_HELP}|{GOODBYE}))"
    r"\b(?= *(?:$|[,.!\n–—-]|(?-i:[A-Z])\w))|\n-- ?\r?\n",
    re.IGNORECASE,
)
# What follows a sign-off is a signature unless it reads like a sentence.
_SENTENCE = re.compile(r"\?|\b(?:i|my|me|you|we|it|is|are|was|but|not|can|please)\b", re.IGNORECASE)
_COURTESY = re.compile(rf"\b(?:(?:{THANKS}){_FOR_HELP}|{GOODBYE}|sent from my)\b", re.IGNORECASE)
_HEAD = 200
_TAIL = 300
_SIGNATURE_WORDS = 20
_FEWEST_WORDS = 3
_MARKS = " \t\r\n.,;:!?…–—-"
_UNPUNCTUATED = re.compile(r"[^\s!-&(-/:-@\[-`{-~¡¿«»“”„…–—]+")
_PLAIN_WORD = re.compile(r"(?<![\w@./'’-])[A-Za-z]{4,20}(?![\w@/'’-])")


def without_courtesy(text: str) -> str:
    """Drops a greeting, a sign-off with its signature, and the closing punctuation.

    A text that is little but courtesy keeps it, since that may be its point.
    """
    body, start = text.strip(), 0
    while (opening := OPENING.match(body, start, _HEAD)) and opening.end() < len(body):
        start = opening.end()
    body = body[start:]
    for closing in _SIGN_OFF.finditer(body, max(len(body) - _TAIL, 1)):
        rest = _COURTESY.sub("", body[closing.end() :])
        if len(rest.split()) <= _SIGNATURE_WORDS and not _SENTENCE.search(rest):
            body = body[: closing.start()]
            break
    enough = len(body.split(maxsplit=_FEWEST_WORDS)) >= _FEWEST_WORDS
    return (body if enough else text.strip()).rstrip(_MARKS) or text


def plain_words(text: str) -> set[str]:
    """Those that might be taken for typos."""
    return {word.lower() for word in _PLAIN_WORD.findall(text)}


def word_hash(word: str) -> str:
    return f"{zlib.crc32(word.encode()):08x}"


def find_own_words(texts: Iterable[str], tokenizer: Tokenizer) -> set[str]:
    """Hashes of the words that would be mended, though more than one of the texts has them."""
    counts = Counter(word for text in texts for word in plain_words(text))
    tokenizer.no_padding()
    mended = Tidier(["typos"], tokenizer)
    return {word_hash(word) for word, count in counts.items() if count > 1 and mended(word) != word}


class Tidier:
    """Makes texts that differ only in the ignored habits the same."""

    def __init__(
        self, ignore: Collection[str], tokenizer: Tokenizer, own_words: Collection[str] = ()
    ) -> None:
        self._ignore, self._rank, self._own_words = ignore, tokenizer.token_to_id, set(own_words)
        self._mended = lru_cache(50_000)(self._mend)
        # Some vocabularies mark the start of a word, as in "▁a".
        last = tokenizer.encode("a a", add_special_tokens=False).tokens[-1:]
        self._start = "".join(last).removesuffix("a")

    def __call__(self, text: str) -> str:
        return self.without_typos(self.without_manners(text))

    def without_manners(self, text: str) -> str:
        tidy = without_courtesy(text) if "courtesy" in self._ignore else text
        if "case" in self._ignore:
            tidy = tidy.lower()
        if "punctuation" in self._ignore:
            tidy = " ".join(_UNPUNCTUATED.findall(tidy.replace("’", "'"))) or tidy
        return tidy

    def without_typos(self, text: str) -> str:
        if "typos" not in self._ignore:
            return text
        return _PLAIN_WORD.sub(lambda word: self._mended(word[0]), text)

    def _mend(self, written: str) -> str:
        """A word that the model lacks becomes one that it has, if that is one slip away."""
        word = written.lower()
        if any(self._rank(self._start + form) is not None for form in (word, written)):
            return written
        if word_hash(word) in self._own_words:
            return written
        cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
        # The likeliest slips first: swapped letters, a doubled one, a missing one, a wrong one.
        for near in (
            [a + b[1] + b[0] + b[2:] for a, b in cuts[:-2]],
            [a + b[1:] for a, b in cuts[1:-1] if a[-1] == b[0]],
            [a + letter + b for a, b in cuts[1:] for letter in ascii_lowercase],
            [a + letter + b[1:] for a, b in cuts[1:-1] for letter in ("", *ascii_lowercase)],
        ):
            # Vocabularies list their commonest words first.
            if ranked := [(rank, w) for w in near if (rank := self._rank(self._start + w))]:
                return min(ranked)[1]
        return written
