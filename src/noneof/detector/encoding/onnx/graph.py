"""A transformer's ONNX graph on ONNX Runtime. Running one needs neither torch nor transformers."""

import mmap
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

import numpy as np
import onnxruntime

from noneof.support.arrays import Array
from noneof.support.machine import CAN_REPLACE_MAPPED_FILES, cores

FILE = "graph.onnx"
# The longest window that an int8 graph may be given with padding.
SHORT_TOKENS = 48
# For a program that imported ONNX Runtime before noneof could turn its telemetry off.
onnxruntime.disable_telemetry_events()


class Graph:
    def __init__(self, content: bytes | mmap.mmap) -> None:
        self.content = content
        self._sessions: dict[int, onnxruntime.InferenceSession] = {}

    @classmethod
    def open(cls, path: Path) -> Self:
        """The mapping keeps this version of the file, even if a later save replaces it."""
        if not CAN_REPLACE_MAPPED_FILES:
            return cls(path.read_bytes())
        with path.open("rb") as file:
            return cls(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    def run(
        self, batches: Sequence[dict[str, Array]], gates: Array | None
    ) -> list[dict[str, Array]]:
        """`gates` matter to an adjustable graph only. Any other holds them in its weights."""
        # A core for each batch is a fifth faster than all cores on each, given enough batches.
        session = self._session(1 if len(batches) >= cores() else cores())
        shapes = {spec.name: spec.shape for spec in session.get_inputs()}
        names, extra = [spec.name for spec in session.get_outputs()], {}
        if "gates" in shapes:
            gates = np.ones(shapes["gates"]) if gates is None else gates
            extra["gates"] = gates.astype("float32")

        def one(batch: dict[str, Array]) -> dict[str, Array]:
            inputs = {name: array for name, array in batch.items() if name in shapes} | extra
            return dict(zip(names, session.run(None, inputs), strict=True))

        if len(batches) == 1:
            return [one(batches[0])]
        with ThreadPoolExecutor(cores()) as pool:
            return list(pool.map(one, batches))

    def _session(self, threads: int) -> onnxruntime.InferenceSession:
        if threads not in self._sessions:
            options = onnxruntime.SessionOptions()
            options.log_severity_level = 4
            options.intra_op_num_threads = threads
            # Spinning threads would take the cores from the scorers and the document readers.
            options.add_session_config_entry("session.force_spinning_stop", "1")
            # A graph holds its weights, and may name no file to read them from.
            options.add_session_config_entry(
                "session.model_external_initializers_file_folder_path", os.devnull
            )
            session = onnxruntime.InferenceSession(
                bytes(self.content),
                options,
                ["CPUExecutionProvider"],
                enable_fallback=0,
                # The two operators apart take half the time.
                disabled_optimizers=["BiasGeluFusion"],
            )
            session._model_bytes = None  # A copy of the weights, kept only for falling back.
            self._sessions[threads] = session
        return self._sessions[threads]
