"""One transformer with its preprocessor. It runs on ONNX Runtime where it can, and else on PyTorch."""

import math
import shutil
import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from noneof.detector.config.settings import Config
from noneof.detector.encoding.model_files import ModelFiles, ModelModality, TransformerSpec
from noneof.detector.encoding.onnx import graph
from noneof.detector.encoding.onnx.blueprint import Blueprint
from noneof.detector.encoding.onnx.builder import GraphBuilder
from noneof.detector.encoding.passes import Pass
from noneof.detector.encoding.preprocess.choice import Preprocessor, make_preprocessor
from noneof.detector.encoding.preprocess.windows import (
    BATCH_TOKENS,
    ModelInput,
    Window,
    batches,
    collate,
    masked_input,
    merge_windows,
)
from noneof.errors import NoneofError, log, require_torch
from noneof.scorers.base import ClassifierHead
from noneof.support.arrays import Array
from noneof.support.cache import Cache, digest
from noneof.support.machine import cores, serves_on_cpu

if TYPE_CHECKING:
    from noneof.detector.encoding.torch.network import Network
    from noneof.detector.encoding.torch.pretrained import Pretrained

# How many times larger a batch is on a GPU.
_GPU_BATCH = 16
# int8 spends half its time between the products, where it pays to stay in the processor's cache.
_INT8_BATCH_TOKENS = 320
_LARGE_BYTES = 150_000_000
# Gates are set on the model and dropout is seeded globally, so threads take turns.
_ON_TORCH = threading.Lock()


class Transformer:
    def __init__(
        self,
        files: ModelFiles,
        spec: TransformerSpec,
        config: Config,
        device: str,
        *,
        new_labels: Sequence[str] | None = None,
        saved: bool = False,
    ) -> None:
        """It never imports torch if it was `saved` with a graph, or is a default model that runs plainly."""
        self.files, self.spec, self._config = files, spec, config
        self.modality: ModelModality = files.modality
        self._device, self._new_labels = device, new_labels
        # On a GPU the graph is only saved, for CPUs. But int8 must serve as it was calibrated.
        self._int8 = config.is_int8(self.modality)
        self._uses_graph = self._int8 or serves_on_cpu(device)
        self._builder: GraphBuilder | None = None
        self._graph: graph.Graph | None = None
        self._files_digest = files.digest() if saved else None
        self._blueprint: Blueprint | None = None
        if saved and (files.folder / graph.FILE).exists() and self._uses_graph:
            self._graph = graph.Graph.open(files.folder / graph.FILE)
        elif (plan := self._usable_blueprint()) and not new_labels:
            window = plan.window and (spec.window or config.text.window or plan.window)
            self._blueprint = plan
            self.spec = replace(spec, window=window, pad_id=plan.pad_id, width=plan.width)
        else:
            window = spec.window or self._pretrained.window(files, config.text.window, spec.head)
            width = getattr(self._pretrained.model.config, "hidden_size", 0)
            self.spec = replace(spec, window=window, pad_id=self._pretrained.pad_id, width=width)
        self._is_from_files = bool(self._graph or self._blueprint)
        self.preprocess: Preprocessor = make_preprocessor(
            files, self.spec, config, lambda: self._pretrained, from_files=self._is_from_files
        )

    @cached_property
    def network(self) -> "Network":
        model = self._pretrained.model
        from noneof.detector.encoding.torch.network import Network

        return Network(model, self.spec.head, self._config.precision == "half")

    @property
    def runtime(self) -> str:
        has_graph = self._graph or self._builder or self._blueprint
        return "onnx" if has_graph and self._uses_graph else "pytorch"

    @property
    def on_gpu(self) -> bool:
        return self.runtime == "pytorch" and self.network.model.device.type != "cpu"

    @property
    def layers(self) -> int:
        if self._blueprint:
            return self._blueprint.layers
        return int(self.network.model.config.num_hidden_layers)

    @property
    def classifier_head(self) -> ClassifierHead:
        return self.network.classifier_head()

    def gate_shape(self) -> tuple[int, int]:
        from noneof.detector.encoding.torch.gates import gate_shape

        return gate_shape(self.network.model)

    def fix_passes(self, passes: Sequence[Pass], sample: Any, cache: Cache) -> None:
        """From now on only these passes will run, so they can be built into a graph."""
        if self._blueprint:
            return
        random = any(run.dropout or run.input_rate for run in passes)
        if random or self.modality in ("joint", "speech"):
            what = "Dropout and input masks run" if random else f"The {self.modality} model runs"
            if self._int8:
                raise NoneofError(f"{what} on PyTorch, which has no int8. Use --precision float32.")
            log.info(f"{what} on PyTorch, not on ONNX Runtime.")
        elif self._config.precision != "half" and self._config.runtime == "onnx":
            texts = ["a b c d e f g", "a b"], ["a b c " * (self.spec.window or 0), "a", "a b c"]
            units = texts if self.modality == "text" else ([sample] * 2, [sample])
            firsts = ([each.windows[0] for each in self.preprocess(probe)] for probe in units)
            probes = [collate(windows, self.spec.pad_id) for windows in firsts]
            masks = [run.gates.get(self.modality) for run in passes]
            key = digest(self.spec.digest, self.spec.head)
            self._builder = GraphBuilder(self.spec.name, key, masks, probes, self._int8, cache)

    def encode(self, model_inputs: Sequence[ModelInput], run: Pass) -> dict[str, Array]:
        """A row for each unit."""
        return self.encode_together(model_inputs, [run])[0]

    def encode_together(
        self, model_inputs: Sequence[ModelInput], runs: Sequence[Pass]
    ) -> list[dict[str, Array]]:
        """Several runs, which may differ in their gates only, share their batches on PyTorch."""
        windows = [window for unit in model_inputs for window in unit.windows]
        if runs[0].input_rate:
            hidden = runs[0].input_rate, runs[0].seed, *self._pretrained.masking_tokens()
            windows = [masked_input(window, *hidden) for window in windows]
        if self._uses_graph and self._built():
            results = [self._on_graph(windows, run) for run in runs]
        else:
            results = self._on_torch(windows, runs)
        return [merge_windows(model_inputs, arrays) for arrays in results]

    def save(self, folder: Path) -> None:
        if self._files_digest is not None:
            if not self.files.folder.is_dir() or self.files.digest() != self._files_digest:
                raise NoneofError(
                    f"{self.files.folder} has changed since it was loaded. Load it again."
                )
            _copy(self.files.folder.glob("[!.]*"), folder)
        elif self._blueprint:
            # Only the rounded graph ever runs, and a large model's weights are several times its size.
            is_large = self._int8 and self.files.weights.stat().st_size > _LARGE_BYTES
            _copy(set(self.files.paths()) - ({self.files.weights} if is_large else set()), folder)
        else:
            self._pretrained.save(folder)
        if (built := self._built()) and not (folder / graph.FILE).exists():
            (folder / graph.FILE).write_bytes(built.content)

    @cached_property
    def _pretrained(self) -> "Pretrained":
        require_torch(f"Running {self.spec.name!r} with these settings")
        from noneof.detector.encoding.torch import pretrained

        head = self.spec.head
        return pretrained.load(self.files, self._device, head=head, new_labels=self._new_labels)

    def _usable_blueprint(self) -> Blueprint | None:
        config = self._config
        is_plain = config.is_plain and config.runtime == "onnx" and config.precision != "half"
        plan = Blueprint.of(self.files.as_default) if is_plain and self._uses_graph else None
        if plan and plan.window:
            return plan if (config.text.window or 0) <= plan.longest else None
        return plan if plan and config.documents.image_size == plan.longest else None

    def _built(self) -> graph.Graph | None:
        if self._blueprint and not self._graph:
            self._graph = self._blueprint.graph(self.files.weights, self._int8)
        if self._builder:
            self._graph, self._builder = self._builder.build(self.network), None
        return self._graph

    def _on_graph(self, windows: list[Window], run: Pass) -> dict[str, Array]:
        assert self._graph
        limit, tokens = math.inf, BATCH_TOKENS
        if self._int8:
            mixed = len({window.length for window in windows}) > 1
            limit = graph.SHORT_TOKENS if mixed and self._pads_exactly else 0
            tokens = _INT8_BATCH_TOKENS
        groups = list(batches(windows, tokens=tokens, pad_up_to=limit, cores=cores()))
        inputs = [collate([windows[n] for n in group], self.spec.pad_id) for group in groups]
        return _in_order(groups, self._graph.run(inputs, run.gates.get(self.modality)))

    @cached_property
    def _pads_exactly(self) -> bool:
        """On some processors padding moves the last bits, which rounding to 8 bits would blow up."""
        assert self._graph
        lengths = 3, 6, 11, 17, 29, graph.SHORT_TOKENS
        tokens = self.preprocess(["a b c d e f g " * 8])[0].windows[0].inputs["input_ids"]
        windows = [Window({"input_ids": tokens[:n]}, len(tokens[:n])) for n in lengths]
        groups = [windows, *([window] for window in windows)]
        padded, *alone = self._graph.run([collate(g, self.spec.pad_id) for g in groups], None)
        return np.array_equal(padded["cls"], np.concatenate([each["cls"] for each in alone]))

    def _on_torch(self, windows: list[Window], runs: Sequence[Pass]) -> list[dict[str, Array]]:
        first, count, rows = runs[0], len(windows), windows * len(runs)
        # A window's dropout must depend on nothing but itself: not on padding, nor on other rows.
        if first.dropout and not self.network.drops_by_row:
            groups = [[n] for n in range(len(rows))]
        else:
            scale, limit = _GPU_BATCH if self.on_gpu else 1, 0 if first.dropout else math.inf
            groups = list(batches(rows, scale, pad_up_to=limit))
        outputs = []
        for group in groups:
            gates = first.gates.get(self.modality)
            if len(runs) > 1:
                gates = np.stack([runs[n // count].gates[self.modality] for n in group], axis=1)
            seeds = [rows[n].seed(first.seed) for n in group if first.dropout]
            inputs = collate([rows[n] for n in group], self.spec.pad_id)
            with _ON_TORCH:
                outputs.append(self.network.run(inputs, gates, first.dropout, seeds))
        arrays = _in_order(groups, outputs).items()
        return [{k: a[at : at + count] for k, a in arrays} for at in range(0, len(rows), count)]


def _copy(files: Iterable[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copyfile(file, folder / file.name)


def _in_order(groups: list[list[int]], outputs: list[dict[str, Array]]) -> dict[str, Array]:
    if groups == [[0]]:
        return outputs[0]
    order = np.argsort(np.concatenate(groups))
    return {name: np.concatenate([o[name] for o in outputs])[order] for name in outputs[0]}
