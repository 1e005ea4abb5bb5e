"""A network to an ONNX graph, with the pooling inside and the head gates in its weights."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from noneof.detector.encoding.onnx.fused_attention import FUSED, streamlined
from noneof.detector.encoding.torch.gates import gate_shape, gated, gates_in_weights
from noneof.detector.encoding.torch.network import ONE_AT_A_TIME, Network, attention_kernel
from noneof.support.arrays import Array


class _Positional(torch.nn.Module):
    def __init__(self, network: Network, names: list[str]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        inputs = dict(zip(self.names, tensors, strict=True))
        with gated(self.network.model, inputs.pop("gates", None)):
            return tuple(self.network(**inputs).values())


def export(
    network: Network, batch: dict[str, Array], gates: Array | None, *, adjustable: bool, fused: bool
) -> bytes:
    """An `adjustable` graph takes `gates` as an input instead, for a detector with several masks."""
    inputs, model, file = network.tensors(batch), network.model, io.BytesIO()
    axes = {
        name: {0: "rows", 1: "tokens"} if name == "input_ids" else {0: "rows"} for name in inputs
    }
    if adjustable:
        inputs["gates"] = torch.ones(gate_shape(model))
    with (
        ONE_AT_A_TIME,
        # PyTorch's own kernel takes shortcuts that depend on the padding, and a trace keeps one.
        attention_kernel(model, FUSED if fused else "eager"),
        _fixed_positions(network, inputs),
        gates_in_weights(model, gates),
        warnings.catch_warnings(action="ignore"),
    ):
        # The tracing exporter is quick enough to run inside every `fit`.
        torch.onnx.export(
            _Positional(network, list(inputs)).eval(),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=["cls", "mean", *["logits", "head_input"] * network.has_classifier],
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
    return streamlined(file.getvalue()) if fused else file.getvalue()


@contextmanager
def _fixed_positions(network: Network, inputs: dict[str, Tensor]) -> Iterator[None]:
    """DINOv2 resizes its position table at every call, though a graph's images have one size."""
    if network.model.config.model_type != "dinov2":
        yield
        return
    embeddings, pixels = network.model.base_model.embeddings, inputs["pixel_values"]
    with torch.no_grad():
        table = embeddings.interpolate_pos_encoding(embeddings(pixels), *pixels.shape[2:])
    embeddings.interpolate_pos_encoding = lambda *_: table.detach()
    try:
        yield
    finally:
        del embeddings.interpolate_pos_encoding
