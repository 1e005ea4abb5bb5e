"""Attention for int8, by a window's length.

On short windows plain products beat the fused operator. Long ones are never padded, and the operator
is quicker with no mask.
"""

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper
from onnx.helper import make_node

from noneof.detector.encoding.onnx.graph import SHORT_TOKENS
from noneof.support.arrays import Array

# The query, key, value, their biases, and the mask.
_WITH_PADDING_MASK = 5


def with_short_attention(model: onnx.ModelProto) -> onnx.ModelProto:
    graph, nodes = model.graph, []
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        masked = node.op_type == "MultiHeadAttention" and len(node.input) == _WITH_PADDING_MASK
        if masked and node.input[3] in stored:
            nodes += _by_length(node, numpy_helper.to_array(stored[node.input[3]]))
        else:
            nodes.append(node)
    rebuilt = helper.make_graph(nodes, graph.name, [], [])
    del graph.node[:]
    graph.node.extend(rebuilt.node)
    return model


def _by_length(node: NodeProto, biases: Array) -> list[NodeProto]:
    name, options = node.output[0], {a.name: helper.get_attribute_value(a) for a in node.attribute}
    fused = make_node(node.op_type, node.input[:4], [f"{name}.long"], domain=node.domain, **options)
    operands = [*node.input[:3], f"{name}.padding"]
    plain = _plain(f"{name}.short", operands, biases, options["num_heads"], options["scale"])
    short, long = _branch(plain), _branch([fused])
    return [
        # The logarithm of the mask is 0 for a token, and minus infinity for padding.
        make_node("Cast", node.input[4:], [f"{name}.mask"], to=TensorProto.FLOAT),
        make_node("Log", [f"{name}.mask"], [f"{name}.log"]),
        _constant(f"{name}.axes", np.array([1, 2])),
        make_node("Unsqueeze", [f"{name}.log", f"{name}.axes"], [f"{name}.padding"]),
        make_node("Shape", node.input[:1], [f"{name}.tokens"], start=1, end=2),
        _constant(f"{name}.limit", np.array([SHORT_TOKENS])),
        make_node("LessOrEqual", [f"{name}.tokens", f"{name}.limit"], [f"{name}.is_short"]),
        make_node("If", [f"{name}.is_short"], [name], then_branch=short, else_branch=long),
    ]


def _plain(x: str, inputs: list[str], biases: Array, heads: int, scale: float) -> list[NodeProto]:
    (query, key, value, padding), (query_bias, _, value_bias) = inputs, np.split(biases, 3)
    nodes = [
        _constant(f"{x}.split", np.array([0, 0, heads, -1])),
        _constant(f"{x}.joined", np.array([0, 0, -1])),
        _constant(f"{x}.query_bias", query_bias),
        _constant(f"{x}.value_bias", value_bias),
        _constant(f"{x}.scale", np.array(scale, dtype=np.float32)),
        # The key's bias is left out, since it moves all of a token's scores alike.
        make_node("Add", [query, f"{x}.query_bias"], [f"{x}.query"]),
        make_node("Add", [value, f"{x}.value_bias"], [f"{x}.value"]),
    ]
    for part, source, order in (
        ("q", f"{x}.query", [0, 2, 1, 3]),
        ("k", key, [0, 2, 3, 1]),
        ("v", f"{x}.value", [0, 2, 1, 3]),
    ):
        nodes.append(make_node("Reshape", [source, f"{x}.split"], [f"{x}.{part}.heads"]))
        nodes.append(make_node("Transpose", [f"{x}.{part}.heads"], [f"{x}.{part}"], perm=order))
    return [
        *nodes,
        make_node("MatMul", [f"{x}.q", f"{x}.k"], [f"{x}.products"]),
        make_node("Mul", [f"{x}.products", f"{x}.scale"], [f"{x}.scores"]),
        make_node("Add", [f"{x}.scores", padding], [f"{x}.masked"]),
        make_node("Softmax", [f"{x}.masked"], [f"{x}.weights"]),
        make_node("MatMul", [f"{x}.weights", f"{x}.v"], [f"{x}.mixed"]),
        make_node("Transpose", [f"{x}.mixed"], [f"{x}.by_token"], perm=[0, 2, 1, 3]),
        make_node("Reshape", [f"{x}.by_token", f"{x}.joined"], [x]),
    ]


def _constant(name: str, value: Array) -> NodeProto:
    return make_node("Constant", [], [name], value=numpy_helper.from_array(value))


def _branch(nodes: list[NodeProto]) -> onnx.GraphProto:
    result = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)
    return helper.make_graph(nodes, result.name, [], [result])
