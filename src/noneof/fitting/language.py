"""Notices when an English encoder is given texts in other languages."""

import re
from collections.abc import Sequence

from noneof.encoding.tower import Tower
from noneof.errors import log
from noneof.extractor import Route
from noneof.inputs.example import Example
from noneof.inputs.loader import Loader

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_PROBE = "people should think about their children before they change anything"
_ENGLISH = re.compile("the|and|of|to|is|are|you|my|it|for|with|that|this|have|can|what|how|not|i")
# Common words of Latin-script languages that are not also English ones.
_FOREIGN = re.compile(
    "der|das|und|ist|nicht|ich|mein|meine|meinen|ein|eine|einen|wie|kann|wurde|für|mit|bitte|wo|"
    "le|les|des|une|est|pas|je|mon|mes|vous|avec|dans|où|été|ne|qui|que|du|au|et|"
    "el|los|las|una|por|mi|está|puedo|cómo|qué|del|con|para|es|se|"
    "il|di|che|non|sono|mio|mia|della|è|não|meu|minha|uma|com|em|foi|"
    "het|een|niet|mijn|ik|van|och|är|jag|inte|att|nie|się|jest|mój|moja|czy|"
    "bir|ve|için|değil|ja|ei|yang|tidak|saya|không|của|tôi"
)
_TEXTS, _FILES, _WORDS, _NOTABLE_SHARE = 1000, 12, 200, 0.03
_LARGEST_ENGLISH_VOCABULARY = 60_000


def notice_language(routes: Sequence[Route], examples: Sequence[Example], loader: Loader) -> None:
    tower = routes[0].encoder.towers.get("text")
    if tower is None or not _reads_only_english(tower):
        return
    most = _TEXTS if loader.kind == "text" else _FILES
    units = [
        loaded.units[0]
        for loaded in loader.load(examples[:: len(examples) // most + 1])
        if loaded.units
    ]
    texts = [unit if isinstance(unit, str) else " ".join(unit.words.texts) for unit in units]
    if (count := sum(map(is_foreign, texts))) >= max(2, _NOTABLE_SHARE * len(texts)):
        log.warning(
            f"About {count / len(texts):.0%} of the inputs seem not to be in English, the only "
            f"language that {tower.spec.name!r} reads well. Try --model {MULTILINGUAL_MODEL}"
        )


def is_foreign(text: str) -> bool:
    words = re.findall(r"[^\W\d_]+", text[: 20 * _WORDS].lower())[:_WORDS]
    letters = "".join(words)
    if (
        sum(letter > "\u036f" and not "\u1e00" <= letter <= "\u1eff" for letter in letters)
        > len(letters) / 2
    ):
        return True
    foreign, english = (
        sum(bool(common.fullmatch(w)) for w in words) for common in (_FOREIGN, _ENGLISH)
    )
    return foreign > 2 * english and foreign >= max(min(len(words) / 4, 2), 1, len(words) / 10)


def _reads_only_english(tower: Tower) -> bool:
    """A small vocabulary in which plain English words are whole tokens."""
    small = tower.files.settings().get("vocab_size", 0) <= _LARGEST_ENGLISH_VOCABULARY
    return small and tower.feed([_PROBE])[0].pieces[0].length <= len(_PROBE.split()) + 2
