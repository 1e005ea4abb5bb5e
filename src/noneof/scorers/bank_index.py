"""An inverted-file index over a large bank. Only its cells' centres are saved, as a plain array."""

import math
from typing import Any

import numpy as np

from noneof.errors import require
from noneof.support.arrays import Array

_CELLS_SEARCHED = 16


def cells(bank: Array) -> Array:
    require("faiss", "faiss")
    import faiss

    means = faiss.Kmeans(
        bank.shape[1], math.isqrt(len(bank)), niter=10, spherical=True, min_points_per_centroid=1
    )
    means.train(bank)
    return np.asarray(means.centroids)


def build(bank: Array, centres: Array) -> Any:
    require("faiss", "faiss")
    import faiss

    coarse = faiss.IndexFlatIP(bank.shape[1])
    coarse.add(centres)
    index = faiss.IndexIVFFlat(coarse, bank.shape[1], len(centres), faiss.METRIC_INNER_PRODUCT)
    index.nprobe = _CELLS_SEARCHED
    index.add(bank)
    return index
