"""An attention function for transformers that exports as ONNX Runtime's one fused operator."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import bidirectional_mask_function, eager_mask

FUSED = "noneof_fused"


class _Attention(torch.autograd.Function):
    """Takes (rows, heads, tokens, width) and gives (rows, tokens, heads x width)."""

    @staticmethod
    def forward(_: Any, heads: int, scale: float, *tensors: Tensor) -> Tensor:
        (query, key, value), mask = tensors[:3], tensors[3] if len(tensors) > 3 else None
        if mask is not None and mask.ndim == 2:
            mask = mask[:, None, None].bool()
        mixed = scaled_dot_product_attention(query, key, value, mask, scale=scale)
        return mixed.transpose(1, 2).flatten(2)

    @staticmethod
    def symbolic(graph: Any, heads: int, scale: float, *tensors: Any) -> Any:
        inputs = [_heads_joined(graph, tensor) for tensor in tensors[:3]]
        if len(tensors) > 3:
            # After the empty biases comes a mask of padding, or else a full one.
            (empty := graph.op("prim::Constant")).setType(torch._C.OptionalType.ofTensor())
            inputs += [empty] * (1 if tensors[3].type().dim() == 2 else 2) + [tensors[3]]
        operator = "com.microsoft::MultiHeadAttention"
        output = graph.op(operator, *inputs, num_heads_i=heads, scale_f=scale)
        return output.setType(tensors[0].type().with_sizes([None] * 3))


def _heads_joined(graph: Any, tensor: Any) -> Any:
    """Most models have only just split the heads, and then the tensor before that will do."""
    if tensor.node().kind() == "onnx::Transpose":
        split = tensor.node().inputsAt(0).node()
        if split.kind() == "onnx::Reshape" and split.inputsAt(0).type().dim() == 3:
            return split.inputsAt(0)
    joined = graph.op("Constant", value_t=torch.tensor([0, 0, -1]))
    return graph.op("Reshape", graph.op("Transpose", tensor, perm_i=[0, 2, 1, 3]), joined)


def _attend(
    _module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    heads, width = int(query.shape[1]), int(query.shape[3])
    scale = width**-0.5 if scaling is None else float(scaling)
    masks = [] if mask is None else [mask]
    return _Attention.apply(heads, scale, query, key, value, *masks), None  # type: ignore[no-untyped-call]


def _mask(**asked: Any) -> Tensor | None:
    """The operator takes plain padding as it is, which spares the graph fifty small steps."""
    padding = asked.get("attention_mask")
    if asked.get("mask_function") is bidirectional_mask_function and padding is not None:
        return padding.to(torch.int32)  # type: ignore[no-any-return]
    return eager_mask(**asked)  # type: ignore[no-any-return]


AttentionInterface.register(FUSED, _attend)
AttentionMaskInterface.register(FUSED, _mask)


def streamlined(content: bytes) -> bytes:
    """Drops the reshape after each fused attention, which does nothing, and all that only fed it."""
    model = onnx.load_from_string(content)
    graph = model.graph
    fused = {node.output[0]: node for node in graph.node if node.op_type == "MultiHeadAttention"}
    _take_biases(graph, fused.values())
    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(graph.node):
        if node.op_type == "Reshape" and node.input[0] in fused:
            fused[node.input[0]].output[0] = node.output[0]
        elif needed & set(node.output):
            needed.update(node.input)
            kept.append(node)
    used = [tensor for tensor in graph.initializer if tensor.name in needed]
    del graph.node[:], graph.initializer[:]
    graph.initializer.extend(used)
    graph.node.extend(reversed(kept))
    return bytes(model.SerializeToString())


def _take_biases(graph: onnx.GraphProto, attentions: Iterable[onnx.NodeProto]) -> None:
    """The operator can add the biases of the query, key and value itself."""
    stored = {tensor.name: tensor for tensor in graph.initializer if len(tensor.dims) == 1}
    adds = {n.output[0]: n.input for n in graph.node if n.op_type == "Add" and n.input[0] in stored}
    for node in attentions:
        if len(node.input) > 3 and all(name in adds for name in node.input[:3]):
            biases, products = zip(*(adds[name] for name in node.input[:3]), strict=True)
            joined = np.concatenate([numpy_helper.to_array(stored[name]) for name in biases])
            graph.initializer.append(numpy_helper.from_array(joined, f"{node.name}.bias"))
            node.input[:4] = [*products, f"{node.name}.bias"]
