"""Texts, and the words of pages, to windows of tokens."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from tokenizers import Tokenizer

from noneof.detector.config.settings import Text
from noneof.detector.encoding.preprocess.mail import as_written
from noneof.detector.encoding.preprocess.tidy import Tidier
from noneof.detector.encoding.preprocess.windows import ModelInput, Window
from noneof.errors import NoneofError
from noneof.support.arrays import Array

# Far above any tokenizer's mean, so that a huge text is cut before it is tokenized.
_LETTERS_PER_TOKEN = 32
# For so few, waking the tokenizer's threads costs more than it saves.
_FEW_TEXTS = 32


class TextPreprocessor:
    def __init__(
        self,
        tokenizer: Tokenizer,
        window: int,
        max_windows: int,
        pad_id: int,
        settings: Text | None = None,
        prompt: str = "",
    ) -> None:
        self._tokenizer, self._max_windows, self._pad_id = tokenizer, max_windows, pad_id
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self._settings = settings = settings or Text()
        self._boilerplate = frozenset(settings.boilerplate)
        self._tidy = Tidier(settings.ignore, tokenizer, settings.own_words)
        probe = tokenizer.encode("a")
        body = [at for at, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        self._opening, self._closing = probe.ids[: body[0]], probe.ids[body[-1] + 1 :]
        self._opening += tokenizer.encode(prompt.rstrip(" "), add_special_tokens=False).ids
        self._room = window - len(self._opening) - len(self._closing)
        if self._room < 1:
            raise NoneofError(f"The prompt {prompt!r} fills the whole window. Raise text.window.")

    def __call__(self, units: Sequence[Any]) -> list[ModelInput]:
        texts, most = list(map(self._written, units)), self._most_letters
        written = [self._tidy.without_manners(text[:most]) for text in texts]
        cut = list(map(self._tidy.without_typos, written))
        if len(cut) > _FEW_TEXTS:
            encodings = self._tokenizer.encode_batch_fast(cut, add_special_tokens=False)
        else:
            encodings = [self._tokenizer.encode(text, add_special_tokens=False) for text in cut]
        model_inputs = []
        for text, own, encoding in zip(texts, written, encodings, strict=True):
            ids = encoding.ids
            spans, truncated = self._windows(len(ids))
            windows = [self._window(ids[span]) for span in spans]
            model_inputs.append(ModelInput(windows, truncated or len(text) > most, own))
        return model_inputs

    def cleaning_by(self, settings: Text) -> Self:
        """The same, with other sentences as its boilerplate."""
        other = copy.copy(self)
        other._settings, other._boilerplate = settings, frozenset(settings.boilerplate)
        return other

    def read_text(self, unit: Any) -> str:
        """The text that goes to the tokenizer."""
        return self._tidy(self._written(unit)[: self._most_letters])

    @property
    def _most_letters(self) -> int:
        return _LETTERS_PER_TOKEN * self._room * self._max_windows

    def _written(self, unit: Any) -> str:
        if isinstance(unit, str):
            return as_written(
                unit, self._settings.ignore, self._boilerplate, self._settings.cautious
            )
        return str(unit.text)

    def _windows(self, tokens: int) -> tuple[list[slice], bool]:
        most = self._room * self._max_windows
        starts = range(0, min(max(tokens, 1), most), self._room)
        return [slice(start, start + self._room) for start in starts], tokens > most

    def _window(self, ids: list[int], **others: Array) -> Window:
        # A model with no special tokens still needs something to read on a page without words.
        tokens = np.array([*self._opening, *ids, *self._closing] or [self._pad_id], dtype=np.int64)
        return Window({"input_ids": tokens, **others}, len(tokens), len(tokens))
