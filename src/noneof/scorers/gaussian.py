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
    scatter = deviations.T @ deviations / len(deviations)
    mean = np.trace(scatter) / len(scatter) or 1.0
    # LayerNorm outputs lie in a hyperplane, so even with no shrinkage Σ needs a floor.
    shrunk = (1 - shrinkage) * scatter + max(shrinkage, 1e-10) * mean * np.eye(len(scatter))
    with one_blas_thread():
        return _triangular_inverse(np.linalg.cholesky(shrunk, upper=True))


def _triangular_inverse(upper: Array) -> Array:
    """By halves, which is several times as fast as NumPy's general inverse."""
    if (half := len(upper) // 2) < 32:
        return np.linalg.inv(upper)
    inverse = np.zeros_like(upper)
    inverse[:half, :half] = first = _triangular_inverse(upper[:half, :half])
    inverse[half:, half:] = second = _triangular_inverse(upper[half:, half:])
    inverse[:half, half:] = -first @ upper[:half, half:] @ second
    return inverse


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
