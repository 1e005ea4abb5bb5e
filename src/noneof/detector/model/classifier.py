"""Names the class. Each part of an input has a ridge regression of its own, and their outputs are mixed."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from noneof.detector.encoding.preprocess.words import KIND_SHIFT
from noneof.detector.pooling.features import Features
from noneof.scorers.kernel import BLOCK, kernel
from noneof.scorers.search import most_similar
from noneof.support.arrays import Array, mean_of, unit_length

# These two were chosen by `benchmarks.tickets --validation`.
SHARPNESS = 1.5
_SOFTNESS = 0.1
# These two by `benchmarks.start --validation`.
_NEIGHBOURS = 10
_ROWS_A_NEIGHBOUR = 30


@dataclass(frozen=True)
class VectorRidge:
    """A kernel ridge regression on some columns of a view's vectors."""

    #: The view, the first column, and the column after the last.
    part: Array
    origin: Array
    landmarks: Array
    coefficients: Array
    #: Unlabelled rows, around the origin.
    pile: Array | None = None

    def outputs(self, features: Features) -> Array:
        rows = smoothed(around(vectors_of(features, self.part), self.origin), self.pile)
        blocks = np.split(rows, range(BLOCK, len(rows), BLOCK))
        return np.vstack([kernel(b, self.landmarks, SHARPNESS) @ self.coefficients for b in blocks])


@dataclass(frozen=True)
class ContextRidge:
    """A kernel ridge regression in which two inputs are the more alike, the more context they share."""

    part: Array
    origin: Array
    landmarks: Array
    coefficients: Array
    #: The hashes of the landmarks' contexts, sorted, and the landmark that has each.
    hashes: Array
    owners: Array

    def outputs(self, features: Features) -> Array:
        rows, contexts = around(vectors_of(features, self.part), self.origin), features.contexts
        blocks = (slice(start, start + BLOCK) for start in range(0, len(rows), BLOCK))
        return np.vstack([self.likeness(rows[b], contexts[b]) @ self.coefficients for b in blocks])

    def likeness(self, rows: Array, contexts: Array) -> Array:
        shared = np.ones((len(rows), len(self.landmarks)), np.float32)
        for own, context in zip(shared, contexts, strict=True):
            ends = (self.hashes.searchsorted(context, side) for side in ("left", "right"))
            for first, last in zip(*ends, strict=True):
                own[self.owners[first:last]] += 1
        usual = 1 + len(self.hashes) / len(self.landmarks)
        return np.asarray(kernel(rows, self.landmarks, SHARPNESS) * shared / usual)


@dataclass(frozen=True)
class Vocabulary:
    #: Sorted.
    hashes: Array
    idf: Array

    def weigh(self, words: Array) -> tuple[Array, Array, Array]:
        """TF-IDF, as the values, columns and row starts of a sparse matrix.

        A word that is not here counts in its text's length, so that a strange text is like no other.
        """
        rows, hashes, counts = distinct_words(words)
        columns = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        known, kinds = self.hashes[columns] == hashes, hashes >> KIND_SHIFT
        values = (1 + np.log(counts)) * np.where(known, self.idf[columns], self.idf[-1])
        # Words and runs of letters each make half of a text's length.
        cells = 4 * rows + kinds
        values /= np.sqrt(2 * np.bincount(cells, values**2)[cells])
        starts = np.searchsorted(rows[known], np.arange(len(words) + 1))
        return values[known].astype(np.float32), columns[known], starts

    def familiarity(self, words: Array) -> Array:
        """From 0 to 1: how much of each text is in words that are here."""
        values, _, starts = self.weigh(words)
        return np.asarray(np.diff(np.r_[0, np.cumsum(values**2)][starts]))


@dataclass(frozen=True)
class WordRidge(Vocabulary):
    """A linear ridge regression on the TF-IDF of hashed words."""

    #: (hashes, classes).
    weights: Array

    def outputs(self, features: Features) -> Array:
        assert features.words is not None
        values, columns, starts = self.weigh(features.words)
        spans = (slice(*span) for span in pairwise(starts.tolist()))
        return np.array([values[span] @ self.weights.take(columns[span], axis=0) for span in spans])


Ridge = VectorRidge | WordRidge | ContextRidge


@dataclass(frozen=True)
class Classifier:
    ridges: list[Ridge]
    #: Each ridge's share.
    mix: Array
    #: The weights of `scales`, which set how sure the classifier is.
    sureness: Array

    def input_logits(self, features: Features) -> Array:
        """(readable inputs, classes). The pages of a file add up their evidence."""
        return np.asarray(scales(features.mean_by_input(self._outputs(features))) @ self.sureness)

    def row_logits(self, features: Features) -> Array:
        """(texts or pages, classes)."""
        return np.asarray(scales(self._outputs(features)) @ self.sureness)

    def _outputs(self, features: Features) -> Array:
        outputs = [ridge.outputs(features) for ridge in self.ridges]
        if not outputs:  # There is one class at most.
            return np.zeros((len(features.views[0].vectors), 1))
        return np.asarray(np.stack(outputs, axis=-1) @ self.mix)


def scales(outputs: Array) -> Array:
    """A ridge's outputs are nearly probabilities, so logits need their logarithm as well."""
    above_zero = _SOFTNESS * np.logaddexp(0, outputs / _SOFTNESS)
    return np.stack([outputs, np.log(above_zero + 1e-30)], axis=-1)


def vectors_of(features: Features, part: Array) -> Array:
    view, start, end = part.tolist()
    return np.asarray(features.views[view].vectors[:, start:end])


def around(vectors: Array, origin: Array) -> Array:
    """At unit length as seen from the origin, where the known rows differ most."""
    return unit_length(unit_length(vectors) - origin).astype(np.float32, copy=False)


def smoothed(rows: Array, pile: Array | None) -> Array:
    """Each moved towards its nearest rows of the pile, so that a few labels go further."""
    if pile is None or not (count := min(_NEIGHBOURS, len(pile) // _ROWS_A_NEIGHBOUR)):
        return rows
    _, nearest = most_similar(rows, pile, count)
    return unit_length(rows / 2 + mean_of([pile[column] for column in nearest.T]))


def distinct_words(words: Array) -> tuple[Array, Array, Array]:
    """For each distinct hash of each text: the text's position, the hash, and its count."""
    hashes = np.concatenate(list(words))
    rows = np.repeat(np.arange(len(words)), list(map(len, words)))
    is_new = np.ones(len(hashes), dtype=bool)
    is_new[1:] = (hashes[1:] != hashes[:-1]) | (rows[1:] != rows[:-1])
    firsts = np.flatnonzero(is_new)
    return rows[firsts], hashes[firsts], np.diff(firsts, append=len(hashes))
