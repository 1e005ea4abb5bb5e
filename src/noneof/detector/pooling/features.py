"""What the scorers and the classifier read of each input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from noneof.detector.encoding.preprocess.words import hashed_context
from noneof.inputs.example import Context
from noneof.scorers.base import ClassifierHead
from noneof.support.arrays import Array
from noneof.support.records import ByInput

TEXT_FILE = "text file"


@dataclass(frozen=True)
class ViewFeatures:
    """One view's arrays. A scorer's `reads` names one of them; those that none reads are None."""

    #: (rows, width), averaged over the passes.
    vectors: Array
    logits: Array | None = None
    head_input: Array | None = None
    #: (rows, passes, width).
    passes: Array | None = None


@dataclass(frozen=True)
class Features(ByInput):
    """`logits` are those of the model's own classifier head, which then decides the class."""

    views: tuple[ViewFeatures, ...] = ()
    logits: Array | None = None
    #: An object array of each text's or page's hashed words.
    words: Array | None = None
    #: The same of its context. None if no input has any.
    context: Array | None = None

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if any(part.context is not None for part in parts):
            parts = [replace(part, context=part.contexts) for part in parts]
        return super().join(parts)

    @property
    def contexts(self) -> Array:
        return hashed_context([()] * self.counts.sum()) if self.context is None else self.context

    @property
    def context_keys(self) -> Array:
        """For each readable input a number that equal contexts share, or 0 if it has none."""
        own = self.contexts[self.starts[self.readable]]
        return np.array([hashes.sum(dtype=np.uint64) for hashes in own], dtype=np.uint64)

    def with_context(self, contexts: Sequence[Context]) -> Self:
        """Given one for each input."""
        own = np.repeat(hashed_context(contexts), self.counts) if any(contexts) else None
        return self if own is None and self.context is None else replace(self, context=own)

    @property
    def vectors(self) -> Array:
        """The first view's vector of each readable input."""
        return self.mean_by_input(self.views[0].vectors)

    @property
    def text_files(self) -> Array:
        """Which inputs are documents that have words, but no page image."""
        return np.array([reading.text_source == TEXT_FILE for reading in self.readings], dtype=bool)

    def with_columns(self, columns: Mapping[int, Array]) -> Self:
        """Only the views that are named, and of each the columns under its mask."""

        def cut(view: ViewFeatures, mask: Array) -> ViewFeatures:
            passes = None if view.passes is None else view.passes[..., mask]
            return replace(view, vectors=view.vectors[:, mask], passes=passes)

        return replace(self, views=tuple(cut(self.views[n], mask) for n, mask in columns.items()))

    def with_logits_of(self, classes: Array) -> Self:
        """As if the models' classifier heads had only these classes."""

        def kept(logits: Array | None) -> Array | None:
            return None if logits is None else logits[:, classes]

        views = tuple(replace(view, logits=kept(view.logits)) for view in self.views)
        return replace(self, views=views, logits=kept(self.logits))


@dataclass(frozen=True)
class LabelledFeatures:
    """What scorers are fitted on. `classifier_heads` has those that the views' models bring."""

    features: Features
    classes: Array
    classifier_heads: Mapping[int, ClassifierHead] = field(default_factory=dict)
    #: For each view, the widths of the parts that its vectors are joined from.
    parts: Mapping[int, list[int]] = field(default_factory=dict)
    #: The view, the first column and the end of each part that does not repeat an earlier one.
    distinct_parts: Sequence[Array] = ()

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def row_classes(self) -> Array:
        """Every page of a file has the file's class."""
        return np.repeat(self.classes, self.features.counts)

    def take(self, inputs: Array) -> Self:
        return replace(self, features=self.features.take(inputs), classes=self.classes[inputs])


def differ(first: Array, second: Array) -> Array:
    """Where two `context_keys` are both there, and are not the same."""
    return np.asarray((first != second) & (first != 0) & (second != 0))
