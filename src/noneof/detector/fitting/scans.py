"""Scans get a larger vision model. Their words are poor, and their OCR takes most of the time anyway."""

from collections.abc import Sequence

from noneof.detector.config.choices import Choices
from noneof.detector.config.models import LARGE_VISION_MODEL, VISION_MODEL
from noneof.detector.config.settings import Config
from noneof.detector.encoding.model_files import find_model
from noneof.errors import NoneofError, log
from noneof.inputs.example import Example
from noneof.inputs.loader import Loader

_SAMPLE = 24
_FROM_PIXELS = ("ocr", "supplied", "none")


def for_scans(
    choices: Choices, config: Config, examples: Sequence[Example], loader: Loader
) -> Choices:
    """Chooses the larger vision model, if the choice is open and most files are scans."""
    is_usual = config.precision == "int8" and config.documents.vision_model == VISION_MODEL
    if loader.kind != "documents" or not is_usual or choices.settles_how_pages_are_seen:
        return choices
    sample = loader.load(examples[:: len(examples) // _SAMPLE + 1])
    if sum(each.reading.text_source in _FROM_PIXELS for each in sample) <= len(sample) / 2:
        return choices
    try:
        find_model(LARGE_VISION_MODEL)
    except NoneofError as error:
        log.warning(f"Most files are scans, which {LARGE_VISION_MODEL} would see better. {error}")
        return choices
    log.warning(
        f"Most files are scans, so the vision model is {LARGE_VISION_MODEL}. "
        "`fit --vision-model` names another."
    )
    return choices.with_settings(documents={"vision_model": LARGE_VISION_MODEL})
