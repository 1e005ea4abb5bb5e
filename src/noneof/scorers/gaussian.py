"""Class means and whitening, for the scorers that measure distance."""

import numpy as np

from noneof.support.arrays import Array
from noneof.support.machine import one_blas_thread


def class_means(rows: Array, classes: Array) -> Array:
    return np.stack([rows[classes == number].mean(axis=0) for number in np.unique(classes)])


def principal_axes(scatter: Array) -> tuple[Array, Array]:
    """Eigenvalues, ascending, and eigenvectors."""
    # On a busy machine, threads that wait for each other make this a hundred times slower.
    with one_blas_thread():
        return np.linalg.eigh(scatter)


def whitening(deviations: Array, shrinkage: float) -> Array:
    """W such that ‖xW‖² = xᵀS⁻¹x, for S = (1 - shrinkage)·Σ + shrinkage·(tr Σ / d)·I."""
    variances, axes = principal_axes(deviations.T @ deviations / len(deviations))
    mean = variances.mean() if variances.mean() > 0 else 1.0
    # LayerNorm outputs lie in a hyperplane, so even with no shrinkage Σ needs a floor.
    shrunk = np.maximum((1 - shrinkage) * variances + shrinkage * mean, 1e-10 * mean)
    return np.asarray(axes / np.sqrt(shrunk))


def squared_norms(rows: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def squared_distances(rows: Array, centres: Array) -> Array:
    """(rows, centres), by one matrix product."""
    distances = squared_norms(rows)[:, None] - 2 * (rows @ centres.T) + squared_norms(centres)
    return np.asarray(np.maximum(distances, 0))


def predicted_members(classes: Array, logits: Array | None) -> list[Array]:
    """For each class, the rows predicted as it; failing those, the rows labelled so; else all."""
    predicted = classes if logits is None else logits.argmax(axis=1)
    count = classes.max() + 1 if logits is None else logits.shape[1]
    members = []
    for number in range(count):
        choices = predicted == number, classes == number, np.ones(len(classes), dtype=bool)
        members.append(np.flatnonzero(next(choice for choice in choices if choice.any())))
    return members
