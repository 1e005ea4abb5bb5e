"""What an encoder gives the later stages."""

from dataclasses import dataclass, field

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
