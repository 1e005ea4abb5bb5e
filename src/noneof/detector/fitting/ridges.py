"""Fits the classifier's ridge regressions, and finds their outputs on rows that they have not learned.

Up to `EXACT_ROWS` one inverse gives both, for every group in turn. Past that, time and memory grow
only in step with the rows, and some groups are held out until their outputs are known.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from noneof.detector.evidence.splits import hold_out
from noneof.detector.model.classifier import (
    SHARPNESS,
    ContextRidge,
    VectorRidge,
    Vocabulary,
    WordRidge,
    around,
    distinct_words,
    smoothed,
)
from noneof.scorers.kernel import FITTING_BLOCK, add_products, kernel, left_out
from noneof.support.arrays import Array, unit_length
from noneof.support.machine import cores, on_all_cores

EXACT_ROWS = 4000
_MOST_HELD_OUT = 1500
# The next five were chosen by `benchmarks.tickets --validation`.
_VECTOR_RIDGE = 0.1
_WORD_RIDGE = 0.15
_LANDMARKS = 2500
_STEPS = 14
_FURTHER_STEPS = 5
_CONTEXT_RIDGE = 0.15
# The words' weights take four bytes each, so with many classes the rarest words go.
_MOST_WEIGHTS = 10_000_000
_CLASSES_AT_ONCE = 36
# For a pile, by `benchmarks.start --validation`.
_SMOOTHED_RIDGE = 0.2
_TOPICS = 60
_MOST_FOR_TOPICS = 2500


@dataclass(frozen=True)
class Targets:
    """The class and the group of each text or page, and the rows whose left-out outputs are wanted."""

    classes: Array
    class_count: int
    groups: Array
    judged: Array
    #: For tags, in place of the classes: (rows, tags), true where the row has the tag.
    marks: Array | None = None

    @classmethod
    def of(cls, classes: Array, class_count: int, groups: Array, seed: int) -> Self:
        judged = np.arange(len(classes))
        if len(classes) > EXACT_ROWS:
            size, rng = min(len(classes) // 8, _MOST_HELD_OUT), np.random.default_rng([seed, 9])
            judged = np.flatnonzero(hold_out(classes, groups, size, rng))
        return cls(classes, class_count, groups, judged)

    @property
    def others(self) -> Array:
        return np.setdiff1d(np.arange(len(self.classes)), self.judged)

    def one_hot(self, rows: Array | slice = slice(None), classes: Array | None = None) -> Array:
        wanted = np.arange(self.class_count) if classes is None else classes
        if self.marks is not None:
            return np.asarray(self.marks[rows][:, wanted], dtype=np.float32)
        return np.asarray(self.classes[rows, None] == wanted, dtype=np.float32)


def fit_vectors(
    vectors: Array, part: Array, targets: Targets, pile: Array | None = None
) -> tuple[VectorRidge, Array]:
    origin = unit_length(vectors if pile is None else pile).mean(axis=0).astype(np.float32)
    if len(vectors) > EXACT_ROWS:
        landmarks = around(vectors[chosen := _landmarks(targets)], origin)
        coefficients, outputs = _by_landmarks(
            lambda rows: kernel(around(vectors[rows], origin), landmarks, SHARPNESS),
            chosen,
            targets,
        )
        return VectorRidge(part, origin, landmarks, coefficients), outputs
    pile = None if pile is None else around(pile, origin)
    rows = smoothed(around(vectors, origin), pile)
    ridge = _VECTOR_RIDGE if pile is None else _SMOOTHED_RIDGE
    coefficients, outputs = _exact(kernel(rows, rows, SHARPNESS), ridge, targets)
    return VectorRidge(part, origin, rows, coefficients, pile), outputs


def fit_context(
    vectors: Array, contexts: Array, part: Array, targets: Targets
) -> tuple[ContextRidge, Array]:
    origin, is_exact = (
        unit_length(vectors).mean(axis=0).astype(np.float32),
        len(vectors) <= EXACT_ROWS,
    )
    chosen = np.arange(len(vectors)) if is_exact else _landmarks(targets)
    hashes, own = np.concatenate(list(contexts[chosen])), contexts[chosen]
    owners, order = np.repeat(np.arange(len(chosen)), list(map(len, own))), np.argsort(hashes)
    landmarks = around(vectors[chosen], origin)
    ridge = ContextRidge(part, origin, landmarks, np.empty(0), hashes[order], owners[order])

    def likeness(rows: Array) -> Array:
        return ridge.likeness(around(vectors[rows], origin), contexts[rows])

    if is_exact:
        coefficients, outputs = _exact(likeness(chosen), _CONTEXT_RIDGE, targets)
    else:
        coefficients, outputs = _by_landmarks(likeness, chosen, targets)
    return replace(ridge, coefficients=coefficients), outputs


def fit_words(words: Array, targets: Targets, pile: Array | None = None) -> tuple[WordRidge, Array]:
    pile = None if pile is None else pile[:: len(pile) // _MOST_FOR_TOPICS + 1]
    seen = words if pile is None else np.concatenate([words, pile])
    vocabulary = _vocabulary(seen, _MOST_WEIGHTS // targets.class_count)
    rows = _tf_idf(words, vocabulary)
    if len(words) > EXACT_ROWS:
        weights, outputs = _by_steps(rows, targets)
    elif pile is not None:
        weights, outputs = _with_topics(rows, _tf_idf(pile, vocabulary), targets)
    else:
        coefficients, outputs = _exact(_products(rows), _WORD_RIDGE, targets)
        weights = rows.T @ coefficients
    return WordRidge(vocabulary.hashes, vocabulary.idf, weights), outputs


def _tf_idf(words: Array, vocabulary: Vocabulary) -> Any:
    from scipy.sparse import csr_array, vstack

    width = len(vocabulary.hashes)
    blocks = (csr_array(vocabulary.weigh(each), (len(each), width)) for each in _blocks(words))
    return vstack(list(blocks), format="csr")


def _with_topics(rows: Any, pile: Any, targets: Targets) -> tuple[Array, Array]:
    """Adds the main topics of the unlabelled rows to the likeness of texts.

    Half of two texts' likeness is in the pile's main topics, as latent semantic analysis finds them.

    So a word counts for a class if it goes with that class's words in the pile.
    """
    from sklearn.utils.extmath import randomized_svd

    count = pile.shape[0]
    axes, spreads, _ = randomized_svd(
        _products(pile), min(_TOPICS, count), n_iter=2, random_state=0
    )
    # From a text's likeness to each of the pile's, to its topics. Their mean square length is 1.
    to_topics = axes * np.sqrt(count / (spreads + 1e-3) / (spreads.sum() + 1e-3))
    topics = (rows @ pile.T) @ to_topics
    coefficients, outputs = _exact((_products(rows) + topics @ topics.T) / 2, _WORD_RIDGE, targets)
    through_topics = pile.T @ (to_topics @ (topics.T @ coefficients))
    return (rows.T @ coefficients + through_topics) / 2, outputs


def _exact(likeness: Array, ridge: float, targets: Targets) -> tuple[Array, Array]:
    from scipy.linalg.lapack import spotrf, spotri

    likeness[np.diag_indices(len(likeness))] += ridge
    factor, _ = spotrf(likeness.T, overwrite_a=True)
    triangle, _ = spotri(factor, overwrite_c=True)
    precision = triangle + np.triu(triangle, 1).T
    wanted = targets.one_hot()
    return precision @ wanted, left_out(precision, wanted, targets.groups)


def _landmarks(targets: Targets) -> Array:
    """Some rows, spaced evenly in the order of the classes."""
    others = targets.others
    spaced = np.linspace(0, len(others) - 1, _LANDMARKS).round().astype(int)
    return np.unique(others[np.argsort(targets.classes[others], kind="stable")][spaced])


def _by_landmarks(
    likeness: Callable[[Array], Array], chosen: Array, targets: Targets
) -> tuple[Array, Array]:
    """Fits a kernel ridge on many rows, by Nyström's approximation.

    `likeness` gives the kernel between any rows and the `chosen` ones.
    """
    from scipy.linalg import cho_factor, cho_solve

    system = _VECTOR_RIDGE * likeness(chosen).astype(np.float64)
    system[np.diag_indices(len(system))] += 1e-3  # Landmarks may be all but equal.
    right = np.zeros((len(chosen), targets.class_count))
    solutions = []
    for further in (targets.others, targets.judged):
        for rows in _blocks(further):
            block = likeness(rows)
            right += block.T @ targets.one_hot(rows)
            add_products(system, block)
        solutions.append(cho_solve(cho_factor(system, check_finite=False), right))
    return solutions[1].astype(np.float32), likeness(targets.judged) @ solutions[0]


def _vocabulary(words: Array, most: int) -> Vocabulary:
    """The commonest hashes. The last stands for any other, and so has the largest IDF."""
    found = np.concatenate([distinct_words(block)[1] for block in _blocks(words)])
    hashes, texts = np.unique(found, return_counts=True)
    kept = np.sort(np.argsort(-texts, kind="stable")[:most])
    idf = 1 + np.log((1 + len(words)) / (1 + np.r_[texts[kept], 1]))
    return Vocabulary(np.append(hashes[kept], np.uint32(2**32 - 1)), idf.astype(np.float32))


def _products(rows: Any) -> Array:
    """The inner product of every two sparse rows. Common words go densely, which is far quicker."""
    texts = np.bincount(rows.indices, minlength=rows.shape[1])
    is_common = texts > rows.shape[0] / 40
    common, rare = rows[:, is_common].toarray(), rows[:, ~is_common]
    return np.asarray(common @ common.T + (rare @ rare.T).toarray())


def _by_steps(rows: Any, targets: Targets) -> tuple[Array, Array]:
    others = targets.others
    learned, judged = rows[others], rows[targets.judged]

    def solved(classes: Array) -> tuple[Array, Array]:
        wanted = targets.one_hot(classes=classes)
        duals = np.zeros_like(wanted)
        duals[others] = _conjugate_gradients(learned, wanted[others], duals[others], _STEPS)
        outputs = judged @ (rows.T @ duals)
        return rows.T @ _conjugate_gradients(rows, wanted, duals, _FURTHER_STEPS), outputs

    parts = min(max(targets.class_count // _CLASSES_AT_ONCE, cores()), targets.class_count)
    solutions = on_all_cores(solved, np.array_split(np.arange(targets.class_count), parts))
    weights, outputs = map(np.hstack, zip(*solutions, strict=True))
    return weights, outputs


def _conjugate_gradients(rows: Any, wanted: Array, duals: Array, steps: int) -> Array:
    """Improves `duals` towards (rows rowsᵀ + ridge) duals = wanted, for every column at once."""

    def times(columns: Array) -> Array:
        return np.asarray(rows @ (rows.T @ columns) + _WORD_RIDGE * columns)

    def dot(first: Array, second: Array) -> Array:
        return np.asarray(np.einsum("ij,ij->j", first, second) + 1e-20)

    direction = residual = wanted - times(duals)
    for _ in range(steps):
        moved, before = times(direction), dot(residual, residual)
        length = before / dot(direction, moved)
        duals, residual = duals + length * direction, residual - length * moved
        direction = residual + dot(residual, residual) / before * direction
    return duals


def _blocks(rows: Array) -> Iterator[Array]:
    return (rows[start : start + FITTING_BLOCK] for start in range(0, len(rows), FITTING_BLOCK))
