"""Exports the default models' graphs without their weights, into the package. It needs noneof[torch].

python -m tools.make_blueprints
"""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from safetensors import safe_open

from noneof.detector.config.models import DEFAULT_WEIGHTS
from noneof.detector.config.settings import Documents
from noneof.detector.encoding.model_files import ModelFiles, find_model
from noneof.detector.encoding.onnx import blueprint
from noneof.detector.encoding.onnx.builder import GraphBuilder
from noneof.detector.encoding.preprocess.windows import Window, collate
from noneof.detector.encoding.torch import pretrained
from noneof.detector.encoding.torch.network import Network
from noneof.support.cache import Cache

# What the export has worked out from the weights stays in the graph, such as a resized position table.
_MOST_KEPT_BYTES = 1_000_000
_FEWEST_VALUES = 16


def make(files: ModelFiles, folder: Path) -> None:
    loaded = pretrained.load(files, "cpu", head=False)
    config, window = loaded.model.config, loaded.window(files, None, head=False)
    longest = config.max_position_embeddings if window else Documents().image_size
    if window:
        ids = np.arange(window) % 50 + 5
        probes = [
            [Window({"input_ids": ids[:n]}, n) for n in lengths]
            for lengths in ((9, 4), (window, 3, 5))
        ]
    else:
        pixels = np.random.default_rng(0).standard_normal((3, longest, longest), np.float32)
        probes = [[Window({"pixel_values": pixels})] * count for count in (2, 1)]
    batches = [collate(each, loaded.pad_id) for each in probes]
    builder = GraphBuilder(files.name, "", [None], batches, False, Cache(enabled=False))
    graph = builder.build(Network(loaded.model, False))
    assert graph, f"{files.name} does not export"
    content = _without_weights(bytes(graph.content), files.folder / "model.safetensors")
    assert len(content) < _MOST_KEPT_BYTES, f"{files.name} keeps {len(content):,} bytes"
    facts = {"layers": config.num_hidden_layers, "width": config.hidden_size}
    facts |= {"pad_id": loaded.pad_id, "window": window, "longest": longest}
    stem = files.name.rpartition("/")[2]
    (folder / f"{stem}.onnx").write_bytes(content)
    (folder / f"{stem}.json").write_text(json.dumps(facts, indent=2) + "\n")


def _without_weights(content: bytes, weights: Path) -> bytes:
    """The export renames, transposes, splits and joins them, so they are recognised by their values."""
    model, sources = onnx.load_from_string(content), dict(_sources(weights))
    for tensor in model.graph.initializer:
        values = onnx.numpy_helper.to_array(tensor)
        if values.dtype != np.float32 or values.size < _FEWEST_VALUES:
            continue
        joined = [np.split(values, 3)] if values.ndim == 1 and not len(values) % 3 else []
        for parts in ([values], *joined):
            if all(found := [sources.get(_key(part)) for part in parts]):
                tensor.ClearField("raw_data")
                tensor.doc_string = json.dumps(found)
                break
    for node in model.graph.node:  # The exporter notes there where its source files are.
        node.ClearField("doc_string")
    return model.SerializeToString()


def _sources(weights: Path) -> Iterator[tuple[str, tuple[str, int, int, bool]]]:
    with safe_open(weights, "numpy") as file:
        for name in file.offset_keys():
            array = np.atleast_1d(file.get_tensor(name)).astype(np.float32)
            rows, third = len(array), len(array) // 3
            # A query, a key and a value may be stored as one.
            spans = [(0, third), (third, rows)] if third and rows == 3 * third else []
            for start, stop in (*spans, (0, rows)):
                yield _key(array[start:stop]), (name, start, stop, False)
                if array.ndim == 2:
                    yield _key(array[start:stop].T), (name, start, stop, True)


def _key(array: np.ndarray) -> str:
    return hashlib.sha256(array.tobytes()).hexdigest()


if __name__ == "__main__":
    for name in DEFAULT_WEIGHTS.values():
        make(find_model(name), Path(str(blueprint.FOLDER)))
        print(name)
