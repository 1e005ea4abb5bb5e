"""Notices when an English encoder is given texts in other languages."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from noneof.encoding.transformer import Transformer
from noneof.errors import log
from noneof.inputs.example import Example
from noneof.inputs.loader import Loader
from noneof.pooling.view import OpenView

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_PROBE = "people should think about their children before they change anything"
# Under this probability of being English, a text counts as foreign.
_UNLIKELY = 0.006
_TEXTS = 1000
_FILES = 12
_LETTERS = 500
_NOTABLE_SHARE = 0.03
_LARGEST_ENGLISH_VOCABULARY = 60_000


def notice_language(views: Sequence[OpenView], examples: Sequence[Example], loader: Loader) -> None:
    transformer = views[0].encoder.transformers.get("text")
    if transformer is None or not _reads_only_english(transformer):
        return
    most = _TEXTS if loader.kind == "text" else _FILES
    units = [
        loaded.units[0]
        for loaded in loader.load(examples[:: len(examples) // most + 1])
        if loaded.units
    ]
    texts = [unit if isinstance(unit, str) else unit.text for unit in units]
    if (count := sum(map(is_foreign, texts))) >= max(2, _NOTABLE_SHARE * len(texts)):
        log.warning(
            f"About {count / len(texts):.0%} of the inputs seem not to be in English, the only "
            f"language that {transformer.spec.name!r} reads well. Try --model {MULTILINGUAL_MODEL}"
        )


def is_foreign(text: str) -> bool:
    return bool(dict(_identifier().rank(text[:_LETTERS]))["en"] < _UNLIKELY)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _reads_only_english(transformer: Transformer) -> bool:
    """A small vocabulary in which plain English words are whole tokens."""
    small = transformer.files.settings().get("vocab_size", 0) <= _LARGEST_ENGLISH_VOCABULARY
    shortest, probe = (each.windows[0].length for each in transformer.preprocess(["a", _PROBE]))
    return small and probe <= shortest + len(_PROBE.split()) - 1
