"""Pictures, pages and sound to model inputs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL.Image import Image, Resampling
from tokenizers import Tokenizer

from noneof.detector.encoding.preprocess.text import TextPreprocessor
from noneof.detector.encoding.preprocess.windows import ModelInput, Window
from noneof.inputs.audio import SAMPLE_RATE, WINDOW_SECONDS
from noneof.inputs.documents.page import Page
from noneof.support.arrays import Array

_WHISPER_SAMPLES_PER_POSITION = 320
_WHISPER_FRAMES_PER_POSITION = 2


@dataclass(frozen=True)
class ImagePreprocessor:
    """A picture goes through the model's own processor. A page is never cropped."""

    processor: Callable[[], Any]
    side: int | None
    mean: Sequence[float]
    spread: Sequence[float]

    def __call__(self, units: Sequence[Image | Page]) -> list[ModelInput]:
        return [ModelInput([Window({"pixel_values": self.pixels(unit)})]) for unit in units]

    def pixels(self, unit: Image | Page) -> Array:
        if not isinstance(unit, Page):
            return np.asarray(self.processor()(unit)["pixel_values"][0], dtype=np.float32)
        image = unit.image
        if self.side:
            image = image.resize((self.side, self.side), Resampling.BICUBIC)
        mean, spread = (np.array(values, dtype=np.float32) for values in (self.mean, self.spread))
        pixels = (np.asarray(image, np.float32) / 255 - mean) / spread
        return np.asarray(pixels.transpose(2, 0, 1))


class JointPreprocessor(TextPreprocessor):
    """Words with their boxes, and for LayoutLMv3 the page image beside every window."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        window: int,
        max_windows: int,
        pad_id: int,
        *,
        line_boxes: bool,
        closing_box: Sequence[int],
        images: ImagePreprocessor | None,
    ) -> None:
        super().__init__(tokenizer, window, max_windows, pad_id)
        self._line_boxes, self._closing_box, self._images = line_boxes, closing_box, images

    def __call__(self, units: Sequence[Page]) -> list[ModelInput]:
        return [self._page(page) for page in units]

    def _page(self, page: Page) -> ModelInput:
        words = page.words
        encoding = self._tokenizer.encode(
            words.texts, is_pretokenized=True, add_special_tokens=False
        )
        word_boxes = words.line_boxes() if self._line_boxes else words.boxes
        ids, boxes = encoding.ids, [word_boxes[word or 0] for word in encoding.word_ids]
        before = [(0, 0, 0, 0)] * len(self._opening)
        after = [self._closing_box] * len(self._closing)
        pixels = {"pixel_values": self._images.pixels(page)} if self._images else {}
        spans, truncated = self._windows(len(ids))
        windows = [
            self._window(ids[span], bbox=np.array([*before, *boxes[span], *after]), **pixels)
            for span in spans
        ]
        return ModelInput(windows, truncated)


@dataclass(frozen=True)
class SpeechPreprocessor:
    processor: Any
    padded: bool

    def __call__(self, units: Sequence[Array]) -> list[ModelInput]:
        # Equal windows, so that no last one is too short for the convolutions.
        counts = [math.ceil(len(samples) / (WINDOW_SECONDS * SAMPLE_RATE)) for samples in units]
        return [
            ModelInput([self._window(window) for window in np.array_split(samples, count)])
            for samples, count in zip(units, counts, strict=True)
        ]

    def _window(self, samples: Array) -> Window:
        name = self.processor.model_input_names[0]
        values = np.asarray(self.processor(samples, sampling_rate=SAMPLE_RATE)[name][0], np.float32)
        if not type(self.processor).__name__.startswith("Whisper"):
            return Window({name: values}, 0, len(samples))
        # Its processor pads every window to 30 seconds. That is cut off, or at least not pooled.
        length = math.ceil(len(samples) / _WHISPER_SAMPLES_PER_POSITION)
        heard = values if self.padded else values[:, : _WHISPER_FRAMES_PER_POSITION * length]
        return Window({name: heard}, length, len(samples))
