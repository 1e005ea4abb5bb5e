"""Small array helpers that several stages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def unit_length(vectors: Array) -> Array:
    """L2-normalise along the last axis. A zero vector stays zero."""
    norms = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return np.asarray(vectors / np.where(norms > 0, norms, 1))


def mean_of(arrays: list[Array]) -> Array:
    """Their element-wise mean, without stacking them."""
    return arrays[0] if len(arrays) == 1 else sum(arrays[1:], arrays[0]) / len(arrays)


def logsumexp(logits: Array) -> Array:
    return np.asarray(np.logaddexp.reduce(logits.astype(np.float64), axis=1))


def softmax(logits: Array) -> Array:
    return np.asarray(np.exp(logits - logsumexp(logits)[:, None]))


def flattened(name: str, ragged: Array) -> dict[str, Array]:
    """An object array of arrays, as two plain ones."""
    values = np.concatenate(list(ragged)) if len(ragged) else np.empty(0, dtype=np.uint32)
    return {name: values, f"{name}.lengths": np.array(list(map(len, ragged)), dtype=np.int64)}


def unflattened(name: str, arrays: dict[str, Array]) -> Array | None:
    """Takes those two out of `arrays`, if they are there."""
    if name not in arrays:
        return None
    values, lengths = arrays.pop(name), arrays.pop(f"{name}.lengths")
    ends = zip(lengths.tolist(), lengths.cumsum().tolist(), strict=True)
    return np.fromiter((values[end - length : end] for length, end in ends), object, len(lengths))
