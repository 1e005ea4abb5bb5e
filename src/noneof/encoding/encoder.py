"""What the later stages know of an encoder, whatever stands behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from noneof.encoding.passes import Pass
from noneof.inputs.batch import Batch
from noneof.support.arrays import Array
from noneof.support.records import ByInput


@dataclass(frozen=True)
class LayerVectors:
    """One transformer's CLS vectors and token means, each as (rows, layers, width)."""

    cls: Array
    mean: Array


@dataclass(frozen=True)
class Encoding(ByInput):
    """One pass over a batch. A part of an input, such as a page's text, has layers or a vector."""

    layers: dict[str, LayerVectors] = field(default_factory=dict)
    vectors: dict[str, Array] = field(default_factory=dict)
    #: From the model's classifier head, if it has one.
    logits: Array | None = None
    head_input: Array | None = None
    #: An object array of each text's hashed words.
    words: Array | None = None


class Encoder(Protocol):
    """`TransformerEncoder` runs on PyTorch or ONNX Runtime, and `CachedEncoder` wraps any other."""

    @property
    def key(self) -> str:
        """A hash of all that decides the encodings."""

    def content_keys(self, batch: Batch) -> list[str]:
        """For each input, a hash of what else does."""

    def encode(self, batch: Batch, passes: Sequence[Pass]) -> list[Encoding]:
        """An encoding for each pass. Several passes may differ in their gates only."""
