"""A tower's ONNX graph on ONNX Runtime. Running one needs neither torch nor transformers."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime

from noneof.arrays import Array
from noneof.machine import cores

FILE = "graph.onnx"
onnxruntime.disable_telemetry_events()


class Graph:
    def __init__(self, source: bytes | Path) -> None:
        self.source = source
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = cores()
        # Spinning threads would take the cores from the scorers and the document readers.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
        self._inputs = {spec.name: spec.shape for spec in self._session.get_inputs()}
        self._outputs = [spec.name for spec in self._session.get_outputs()]

    def run(self, batch: dict[str, Array], gates: Array | None) -> dict[str, Array]:
        """`gates` matter to an adjustable graph only. Any other holds them in its weights."""
        if "gates" in self._inputs:
            given = np.ones(self._inputs["gates"]) if gates is None else gates
            batch = batch | {"gates": given.astype(np.float32)}
        results = self._session.run(None, {name: batch[name] for name in self._inputs})
        return dict(zip(self._outputs, results, strict=True))

    def run_all(
        self, batches: Sequence[dict[str, Array]], gates: Array | None
    ) -> list[dict[str, Array]]:
        """Whole batches side by side keep the cores busier than the operators of one batch do."""
        if len(batches) == 1:
            return [self.run(batches[0], gates)]
        with ThreadPoolExecutor(cores()) as pool:
            return list(pool.map(lambda batch: self.run(batch, gates), batches))
