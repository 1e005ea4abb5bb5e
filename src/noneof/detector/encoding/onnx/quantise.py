"""8-bit matrix products with a scale for each token.

ONNX Runtime's own dynamic quantisation takes one scale for the whole batch, so a text's vector
would depend on its neighbours.
"""

import math
from collections.abc import Callable

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from noneof.support.arrays import Array

# Processors without VNNI add pairs of products in 16 bits, which full-range weights overflow.
_WEIGHT_LEVELS = 63
# The embeddings of a multilingual vocabulary are most of its model, so a table this large is rounded too.
_LARGE_TABLE = 50_000_000
_TABLE_ROWS = 4096
_RUNTIME = "com.microsoft"


def quantise(
    model: ModelProto, values_of: Callable[[TensorProto], Array] = numpy_helper.to_array
) -> ModelProto:
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    added = {
        "q.one": np.float32(1),
        "q.middle": np.uint8(128),
        "q.rows": np.array([-1]),
        "q.step": np.float32(1 / 127),
        "q.tiny": np.float32(1e-12),
    }
    arrays = {name: np.asarray(value) for name, value in added.items()}
    nodes: list[NodeProto] = []
    quantised: set[str] = set()
    for node in model.graph.node:
        table = stored.get(node.input[0]) if node.op_type == "Gather" else None
        if table is not None and math.prod(table.dims) > _LARGE_TABLE:
            arrays[f"{table.name}.q"], arrays[f"{table.name}.step"] = _rounded_table(
                values_of(table)
            )
            nodes += _look_up(table.name, node.input[1], node.output[0])
            continue
        weight = stored.get(node.input[1]) if node.op_type == "MatMul" else None
        if weight is None or len(weight.dims) != 2:
            nodes.append(node)
            continue
        rows, output, values = node.input[0], node.output[0], values_of(weight).astype(np.float32)
        steps = np.maximum(np.abs(values).max(axis=0), 1e-12) / _WEIGHT_LEVELS
        arrays[f"{weight.name}.q"] = np.round(values / steps).astype(np.int8)
        arrays[f"{weight.name}.step"] = steps.astype(np.float32)
        if rows not in quantised:
            quantised.add(rows)
            nodes += _quantise_rows(rows)
        operands = [f"{rows}.q", f"{weight.name}.q", "q.one", f"{weight.name}.step", "q.middle"]
        product = f"{output}.q"
        nodes.append(helper.make_node("MatMulIntegerToFloat", operands, [product], domain=_RUNTIME))
        nodes.append(helper.make_node("Mul", [product, f"{rows}.step"], [output]))
    used = {name for node in nodes for name in node.input}
    tensors = [tensor for name, tensor in stored.items() if name in used]
    tensors += [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    smaller = helper.make_graph(nodes, "int8", model.graph.input, model.graph.output, tensors)
    versions = {opset.domain: opset.version for opset in model.opset_import} | {_RUNTIME: 1}
    opsets = [helper.make_opsetid(*pair) for pair in versions.items()]
    return helper.make_model(smaller, opset_imports=opsets, ir_version=model.ir_version)


def _rounded_table(table: Array) -> tuple[Array, Array]:
    """In blocks, since the whole table in floats would be the peak of `fit`'s memory."""
    levels, steps = np.empty(table.shape, np.int8), np.empty((len(table), 1), np.float32)
    for rows in (slice(at, at + _TABLE_ROWS) for at in range(0, len(table), _TABLE_ROWS)):
        values = table[rows].astype(np.float32)
        steps[rows] = np.maximum(np.abs(values).max(axis=1, keepdims=True), 1e-12) / 127
        levels[rows] = np.round(values / steps[rows])
    return levels, steps


def _look_up(table: str, ids: str, output: str) -> list[NodeProto]:
    node = helper.make_node
    return [
        node("Gather", [f"{table}.q", ids], [f"{output}.q"]),
        node("Gather", [f"{table}.step", ids], [f"{output}.steps"]),
        node("Cast", [f"{output}.q"], [f"{output}.levels"], to=TensorProto.FLOAT),
        node("Mul", [f"{output}.levels", f"{output}.steps"], [output]),
    ]


def _quantise_rows(x: str) -> list[NodeProto]:
    """Only reductions and the rounding itself go over all of `x`."""
    node = helper.make_node
    return [
        node("ReduceMax", [x], [f"{x}.high"], axes=[-1]),
        node("ReduceMin", [x], [f"{x}.low"], axes=[-1]),
        node("Neg", [f"{x}.low"], [f"{x}.depth"]),
        node("Max", [f"{x}.high", f"{x}.depth", "q.tiny"], [f"{x}.range"]),
        node("Mul", [f"{x}.range", "q.step"], [f"{x}.step"]),
        # The operator takes a scale and a zero point for each index of one axis.
        node("Flatten", [x], [f"{x}.rows"], axis=-1),
        node("Reshape", [f"{x}.step", "q.rows"], [f"{x}.steps"]),
        node("Shape", [f"{x}.steps"], [f"{x}.count"]),
        node("Expand", ["q.middle", f"{x}.count"], [f"{x}.middles"]),
        node("QuantizeLinear", [f"{x}.rows", f"{x}.steps", f"{x}.middles"], [f"{x}.flat"], axis=0),
        node("Shape", [x], [f"{x}.shape"]),
        node("Reshape", [f"{x}.flat", f"{x}.shape"], [f"{x}.q"]),
    ]
