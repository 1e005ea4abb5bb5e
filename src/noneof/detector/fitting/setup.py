"""The first steps of `fit`: the kind of input, the settings that follow, and the encoders."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tokenizers import Tokenizer

from noneof.detector.config.choices import Choices
from noneof.detector.config.models import LARGE_VISION_MODEL, VISION_MODEL
from noneof.detector.config.presets import MANY_CLASSES, Facts
from noneof.detector.config.settings import Config, Documents
from noneof.detector.encoding.model_files import find_model
from noneof.detector.encoding.preprocess.mail import as_written
from noneof.detector.encoding.preprocess.mail.boilerplate import find_boilerplate
from noneof.detector.encoding.preprocess.tidy import find_own_words
from noneof.detector.encoding.transformer_encoder import TransformerEncoder, own_labels
from noneof.detector.encoding.vectors import VectorEncoder
from noneof.detector.fitting.checks import check_views
from noneof.detector.pooling.view import OpenView
from noneof.errors import NoneofError, log
from noneof.inputs.example import Example
from noneof.inputs.formats import IMAGELESS
from noneof.inputs.labels import is_unknown, label_key
from noneof.inputs.media import Kind, main_kind, screened
from noneof.inputs.vectors import width_of
from noneof.support.machine import serves_on_cpu

_FEWEST_WITH_IMAGES = 20


def settle(
    choices: Choices, examples: Sequence[Example], device: str, labelled: bool = True
) -> tuple[Kind, Config, list[Example]]:
    """What the inputs are, the user's choices filled in by the preset for them, and the inputs.

    Inputs that are not `labelled` yet are taken to be of many classes.
    """
    if not examples:
        raise NoneofError("The training data has no rows. Check the file or folder.")
    asked, kind = choices.config(), main_kind(examples)
    if kind == "vectors":
        config = _for_vectors(choices, examples, labelled)
        return kind, _with_precision(config, kind, device), list(examples)
    if kind == "text" and asked.documents != Documents() and all(e.path for e in examples):
        kind = "documents"
    if asked.documents.ocr_letters and asked.documents.ocr != "rapidocr":
        log.warning("`documents.ocr_letters` applies to RapidOCR only, so it has no effect here.")
    model = find_model(asked.views[0].model)
    if kind == "documents" and model.modality == "image" and not asked.documents.per_page:
        kind = "documents" if any(e.suffix == ".pdf" for e in examples) else "pictures"
    inputs = [part for each in examples for part in screened(each, kind)]
    known = _known(inputs, asked)
    own = next(filter(None, map(own_labels, asked.views)), None)
    by_words = kind == "documents" and model.modality == "text" and _lacks_images(known)
    two_models = model.modality == "text" and asked.documents.vision_model != "none"
    facts = Facts(
        kind,
        text_and_image=kind == "documents" and two_models and not by_words,
        large_vision_model=asked.documents.vision_model == LARGE_VISION_MODEL,
        class_count=len(own or _labels(known)) if labelled else MANY_CLASSES,
        trained=bool(own) or any(view.finetune for view in asked.views),
        own_classifier=bool(own),
        default_model=model.as_default if model.modality == "text" else None,
        pooling="cls" if model.pools_one_token else "mean",
    )
    config = choices.config(facts)
    if facts.trained:  # The model's own head names the class.
        config = config.model_copy(update={"words": False})
    if by_words:
        log.warning(
            "Too few files, or none of some class, have page images, so only words are judged."
        )
        pages = config.documents.model_copy(update={"vision_model": "none", "layout": "none"})
        config = config.model_copy(update={"documents": pages})
    config = _with_own_words(_with_boilerplate(config, known), known)
    return kind, _with_precision(config, kind, device), inputs


def open_views(config: Config, kind: Kind, device: str) -> list[OpenView]:
    """Loads the encoders. Views of one model share one encoder."""
    encoders: dict[tuple[str, bool], TransformerEncoder] = {}
    views = []
    for settings in config.views:
        key = settings.model, kind != "vectors" and bool(own_labels(settings))
        if kind == "vectors":
            encoders.setdefault(key, VectorEncoder({}, config))
        elif key not in encoders:
            encoders[key] = TransformerEncoder.open(settings, kind, config, device)
        views.append(OpenView(settings, encoders[key]))
    check_views(views, config, kind)
    return views


def _known(examples: Sequence[Example], config: Config) -> list[Example]:
    return [e for e in examples if not e.error and not is_unknown(e, config.unknown_label)]


def _labels(examples: Sequence[Example]) -> set[str]:
    return {label_key(example.label) for example in examples if example.label is not None}


def _lacks_images(known: Sequence[Example]) -> bool:
    with_images = [example for example in known if example.suffix not in IMAGELESS]
    too_few = len(with_images) < _FEWEST_WITH_IMAGES or _labels(with_images) != _labels(known)
    return len(with_images) < len(known) and too_few


def _for_vectors(choices: Choices, examples: Sequence[Example], labelled: bool) -> Config:
    known = _known(examples, choices.config())
    count = len(_labels(known)) if labelled else MANY_CLASSES
    config = choices.config(Facts("vectors", class_count=count))
    if not config.is_plain:
        raise NoneofError("Ready-made vectors have no model to train or mask. Drop those settings.")
    ((width, _),) = Counter(width_of(e) for e in examples if e.vector).most_common(1)
    views = tuple(view.model_copy(update={"model": "none"}) for view in config.views)
    return config.model_copy(update={"vector_width": width, "views": views})


def _with_precision(config: Config, kind: Kind, device: str) -> Config:
    """int8 for the default models, on which it costs little, if they run plainly on a CPU."""
    if config.precision != "auto":
        return config
    models = (find_model(view.model) for view in config.views)
    is_default = kind != "vectors" and all(m.as_default and m.modality == "text" for m in models)
    precision = "float32"
    if is_default and config.is_plain and config.runtime == "onnx" and serves_on_cpu(device):
        is_measured = config.documents.vision_model in (VISION_MODEL, LARGE_VISION_MODEL, "none")
        precision = "int8" if kind == "text" or is_measured else "int8-text"
    return config.model_copy(update={"precision": precision})


def _with_boilerplate(config: Config, known: Sequence[Example]) -> Config:
    text = config.text
    if "boilerplate" not in text.ignore:
        return config
    rows = ((as_written(e.text, text.ignore), label_key(e.label or "")) for e in known if e.text)
    found = tuple(sorted({*text.boilerplate, *find_boilerplate(rows)}))
    return config.model_copy(update={"text": text.model_copy(update={"boilerplate": found})})


def _with_own_words(config: Config, known: Sequence[Example]) -> Config:
    text, files = (
        config.text,
        [find_model(view.model).folder / "tokenizer.json" for view in config.views],
    )
    if "typos" not in text.ignore:
        return config
    found = set(text.own_words)
    for file in filter(Path.exists, set(files)):
        texts = (example.text for example in known if example.text)
        found |= find_own_words(texts, Tokenizer.from_file(str(file)))
    text = text.model_copy(update={"own_words": tuple(sorted(found))})
    return config.model_copy(update={"text": text})
