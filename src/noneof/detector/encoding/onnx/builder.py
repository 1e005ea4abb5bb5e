"""Decides whether a transformer can serve on ONNX Runtime, and builds and checks its graph."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from noneof import __version__
from noneof.detector.encoding.onnx.graph import Graph
from noneof.errors import NoneofError, first_line, log
from noneof.support.arrays import Array
from noneof.support.cache import Cache, digest

if TYPE_CHECKING:
    from noneof.detector.encoding.torch.network import Network

_TOLERANCE = 1e-3


@dataclass(frozen=True)
class GraphBuilder:
    """A graph to build when it is first needed.

    `masks` are the gates of all the passes that it will run. It is traced on the first of the
    `probes`, and checked against PyTorch on the second, which has another shape.
    """

    name: str
    key: str
    masks: Sequence[Array | None]
    probes: Sequence[dict[str, Array]]
    int8: bool
    cache: Cache

    def build(self, network: "Network") -> Graph | None:
        import torch
        import transformers

        masks = [None if mask is None else mask.tolist() for mask in self.masks]
        adjustable = any(mask != masks[0] for mask in masks)
        shapes = [array.shape for array in self.probes[0].values()]
        versions = __version__, torch.__version__, transformers.__version__
        key = digest("graph", self.key, adjustable or masks[0], self.int8, shapes, versions)
        if saved := self.cache.get([key]).get(key):
            return Graph(saved)
        try:
            graph = self._export(network, adjustable)
        except Exception as error:  # The exporter and the runtime fail in many ways.
            reason = first_line(error)
            if self.int8:
                raise NoneofError(
                    f"int8 needs a model that exports to ONNX, and {self.name!r} does not "
                    f"({reason}). Use --precision float32."
                ) from error
            log.warning(f"{self.name!r} does not export to ONNX ({reason}); it runs on PyTorch.")
            return None
        self.cache.put({key: bytes(graph.content)})
        return graph

    def _export(self, network: "Network", adjustable: bool) -> Graph:
        import onnx

        from noneof.detector.encoding.onnx.quantise import quantise
        from noneof.detector.encoding.onnx.short_attention import with_short_attention

        if network.model.device.type != "cpu":
            network = copy.deepcopy(network).cpu()
        graph = None
        if network.model.is_backend_compatible():
            # The fused operator lacks some families' variations, such as shared keys.
            with suppress(Exception):
                graph = self._checked(network, adjustable, fused=True)
        graph = graph or self._checked(network, adjustable, fused=False)
        if not self.int8:
            return graph
        rounded = quantise(onnx.load_from_string(bytes(graph.content)))
        return Graph(with_short_attention(rounded).SerializeToString())

    def _checked(self, network: "Network", adjustable: bool, *, fused: bool) -> Graph:
        from noneof.detector.encoding.onnx.export import export

        (traced, other), gates = self.probes, self.masks[0]
        folded = None if adjustable else gates
        graph = Graph(export(network, traced, folded, adjustable=adjustable, fused=fused))
        (found,) = graph.run([other], gates)
        for name, expected in network.run(other, gates).items():
            if not np.abs(found[name] - expected).max() <= _TOLERANCE * np.abs(expected).max():
                raise ValueError("its results differ from PyTorch's")
        return graph
