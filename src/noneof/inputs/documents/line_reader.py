"""RapidOCR's model for reading one line, run on fewer pixels than it asks for.

At half the usual height, and a little condensed, it reads print about as well in under half the time.
"""

import functools
import math
from importlib.resources import files

import cv2
import numpy as np
import onnx
import onnxruntime

from noneof.support.arrays import Array

# In pixels: a line's height, and its length for each height of the original.
_HEIGHT = 24
_LENGTH = 38
# The model gives a row of features for so many of pixels.
_STRIDE = 16


def read_line(line: Array) -> tuple[str, float]:
    """The text of a level line in RGB, and the mean confidence in its letters."""
    session, alphabet = _model()
    length = max(round(_LENGTH * line.shape[1] / len(line)), _HEIGHT)
    line = cv2.resize(line, (length, _HEIGHT), interpolation=cv2.INTER_AREA)
    pixels = line[..., ::-1].transpose(2, 0, 1).astype(np.float32) / 127.5 - 1
    (steps,) = session.run(None, {"x": pixels[None]})[0]
    # CTC: a letter that lasts several steps counts once, and 0 is none.
    best = steps.argmax(axis=1)
    kept = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
    confidence = float(steps[kept, best[kept]].mean()) if len(kept) else 0.0
    return "".join(alphabet[number] for number in best[kept]), confidence


@functools.cache
def _model() -> tuple[onnxruntime.InferenceSession, list[str]]:
    saved = files("rapidocr") / "models" / "PP-OCRv6_rec_small.onnx"
    model = onnx.load_from_string(saved.read_bytes())
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_value = _HEIGHT
    del model.graph.value_info[:]
    (pooling,) = (node for node in model.graph.node if node.op_type == "AveragePool")
    for attribute in pooling.attribute:
        if attribute.name in ("kernel_shape", "strides"):
            attribute.ints[0] = math.ceil(_HEIGHT / _STRIDE)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    letters = session.get_modelmeta().custom_metadata_map["character"].split("\n")
    return session, ["", *filter(None, letters), " "]
