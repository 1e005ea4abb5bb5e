"""The languages of the training rows, and the model that they call for."""

from collections.abc import Sequence

from noneof.detector.config.choices import Choices
from noneof.detector.config.models import MULTILINGUAL_MODEL
from noneof.detector.encoding.model_files import find_model
from noneof.detector.encoding.transformer import Transformer
from noneof.detector.pooling.extractor import Extractor
from noneof.errors import NoneofError, log
from noneof.inputs import languages
from noneof.inputs.example import Example

_PROBE = "people should think about their children before they change anything"
_LARGEST_ENGLISH_VOCABULARY = 60_000
_TEXTS = 300
_FILES = 12
# Shares of the texts in other languages: worth a word, and worth another model.
_NOTABLE = 0.025
_MANY = 0.1
# OCR of a poor scan can look like any language.
_MANY_FILES = 0.3


def languages_among(examples: Sequence[Example], extractor: Extractor) -> list[str]:
    shares = languages.shares(_sample(examples, extractor))
    return [language for language, share in shares.items() if share >= _NOTABLE]


def for_language(choices: Choices, examples: Sequence[Example], extractor: Extractor) -> Choices:
    """Chooses the multilingual model, if the choice is open and many inputs are not in English."""
    transformer = extractor.views[0].encoder.transformers.get("text")
    if transformer is None or not _reads_only_english(transformer):
        return choices
    texts = _sample(examples, extractor)
    share = sum(languages.shares(texts, [languages.ENGLISH]).values())
    finding = f"About {share:.0%} of the inputs seem not to be in English"
    advice = f"Try --model {MULTILINGUAL_MODEL}"
    if (
        share >= (_MANY if extractor.loader.kind == "text" else _MANY_FILES)
        and not choices.names_a_model
    ):
        try:
            find_model(MULTILINGUAL_MODEL)
        except NoneofError as error:
            advice = str(error)
        else:
            log.warning(
                f"{finding}, so the model is {MULTILINGUAL_MODEL}. `fit --model` names another."
            )
            return choices.with_settings(model=MULTILINGUAL_MODEL)
    if share >= _NOTABLE and round(share * len(texts)) > 1:
        name = transformer.spec.name
        log.warning(f"{finding}, the only language that {name!r} reads well. {advice}")
    return choices


def _sample(examples: Sequence[Example], extractor: Extractor) -> list[str]:
    if not any("text" in view.encoder.parts for view in extractor.views):
        return []
    most = _TEXTS if extractor.loader.kind == "text" else _FILES
    return languages.texts_of(extractor.loader.load(examples[:: len(examples) // most + 1]))


def _reads_only_english(transformer: Transformer) -> bool:
    """Whether a model has a small vocabulary in which plain English words are whole tokens."""
    small = transformer.files.settings().get("vocab_size", 0) <= _LARGEST_ENGLISH_VOCABULARY
    shortest, probe = (each.windows[0].length for each in transformer.preprocess(["a", _PROBE]))
    return small and probe <= shortest + len(_PROBE.split()) - 1
