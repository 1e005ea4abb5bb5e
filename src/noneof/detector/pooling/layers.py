"""The vectors of an encoder's layers to one vector.

Every pooling is a weighted mean, over blocks 1 to L, of the CLS vectors or of the token means.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from noneof.detector.config.settings import Pooling
from noneof.detector.encoding.encoder import Encoding, LayerVectors
from noneof.errors import NoneofError
from noneof.support.arrays import Array, unit_length

_TOKEN = {"cls": "cls", "layer-mean": "cls", "mean": "mean", "avg-avg": "mean"}


def token_of(pooling: Pooling) -> str:
    return _TOKEN.get(pooling.name, pooling.token)


@cache
def layer_weights(pooling: Pooling, layers: int) -> Array:
    depth = np.arange(1, layers + 1, dtype=np.float64)
    weights: Array
    if pooling.name in ("cls", "mean"):
        weights = depth == layers
    elif pooling.name in ("avg-avg", "layer-mean"):
        weights = np.ones(layers)
    elif pooling.name == "last-k":
        if pooling.k > layers:
            raise NoneofError(
                f"pooling.k is {pooling.k}, but the model has {layers} layers. Lower it."
            )
        weights = depth > layers - pooling.k
    elif isinstance(pooling.weights, str):
        weights = depth if pooling.weights == "linear" else 2 ** (depth - layers)
    else:
        weights = np.array(pooling.weights)
        if len(weights) != layers:
            raise NoneofError(
                f"pooling.weights has {len(weights)} values, but the model has {layers} layers. "
                "Give one for each layer."
            )
    return np.asarray(weights / weights.sum(), dtype=np.float32)


def pool(encoding: Encoding, pooling: Pooling, parts: Sequence[str]) -> Array:
    """(rows, width). Several parts, such as a page's text and image, are joined at unit length each."""
    layers, plain = encoding.layers, encoding.vectors
    vectors = [_pool_layers(layers[p], pooling) if p in layers else plain[p] for p in parts]
    return vectors[0] if len(vectors) == 1 else np.hstack([unit_length(v) for v in vectors])


def _pool_layers(vectors: LayerVectors, pooling: Pooling) -> Array:
    layers = vectors.cls if token_of(pooling) == "cls" else vectors.mean
    weights = layer_weights(pooling, layers.shape[1])
    return layers[:, -1].copy() if weights[-1] == 1 else np.asarray(weights @ layers)
