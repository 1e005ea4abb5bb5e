"""The default models' graphs without their weights, which are filled in from the published files.

So those models need no PyTorch. `tools/make_blueprints.py` exports the graphs.
"""

import json
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from safetensors import safe_open

from noneof.detector.encoding.onnx.graph import Graph
from noneof.support.arrays import Array

if TYPE_CHECKING:
    from onnx import TensorProto

FOLDER: Traversable = files(__package__) / "blueprints"


@dataclass(frozen=True)
class Blueprint:
    """What is known of a model without loading it. In its graph, a weight's `doc_string` names its parts."""

    stem: str
    layers: int
    width: int
    pad_id: int
    #: For a text model its usual window and its longest, and for a vision model the side of its images.
    window: int | None
    longest: int

    @classmethod
    def of(cls, model: str | None) -> Self | None:
        stem = (model or "").rpartition("/")[2]
        if not (file := FOLDER / f"{stem}.json").is_file():
            return None
        return cls(stem, **json.loads(file.read_text("utf-8")))

    def graph(self, weights: Path, int8: bool) -> Graph:
        import onnx

        from noneof.detector.encoding.onnx.quantise import quantise
        from noneof.detector.encoding.onnx.short_attention import with_short_attention

        def values(tensor: "TensorProto") -> Array:
            if not tensor.doc_string:
                return onnx.numpy_helper.to_array(tensor)
            return _joined(weights, json.loads(tensor.doc_string)).reshape(tensor.dims)

        model = onnx.load_from_string((FOLDER / f"{self.stem}.onnx").read_bytes())
        model = quantise(model, values) if int8 else model
        for tensor in (each for each in model.graph.initializer if each.doc_string):
            tensor.raw_data, tensor.doc_string = values(tensor).astype(np.float32).tobytes(), ""
        return Graph((with_short_attention(model) if int8 else model).SerializeToString())


def _joined(weights: Path, parts: list[tuple[str, int, int, bool]]) -> Array:
    """Each part is some rows of a published tensor, which may be transposed."""
    with safe_open(weights, "numpy") as file:
        found = [(file.get_tensor(name)[start:stop], turn) for name, start, stop, turn in parts]
    arrays = [array.T if is_transposed else array for array, is_transposed in found]
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
