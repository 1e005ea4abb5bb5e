"""Groups strange inputs into candidate classes."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from noneof.detector.evidence.rows import OTHER, Rows
from noneof.support.arrays import Array, unit_length

SMALLEST_GROUP = 5
# Unflagged rows up to this p-value may join a group, which needs this share of flagged rows.
DOUBTFUL = 0.2
_FLAGGED_SHARE = 0.25
_KEY_WORDS = 5


def find_groups(vectors: Array, flagged: Array, training: Rows) -> list[Array]:
    """Positions of each group's members, largest group first."""
    if flagged.sum() < 2 or len(vectors) < SMALLEST_GROUP:
        return []
    large = (members for members in alike(vectors, training) if len(members) >= SMALLEST_GROUP)
    groups = [members for members in large if flagged[members].mean() >= _FLAGGED_SHARE]
    return sorted(groups, key=len, reverse=True)


def alike(vectors: Array, training: Rows, breadth: float = 1.0) -> list[Array]:
    """Positions of each group's members, most typical member first.

    Average linkage, stopped where a group would be looser than `breadth` times a known class.
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    rows = unit_length(vectors)
    # Between unit vectors the squared distance is twice the cosine distance.
    reach = 2 * breadth * _class_breadth(training)
    return _typical_first(
        rows, fcluster(linkage(rows, "average", "sqeuclidean"), reach, "distance")
    )


def parted(vectors: Array) -> list[Array]:
    """The same where no class is known, largest group first: Ward's linkage, into √n groups at most."""
    from scipy.cluster.hierarchy import fcluster, linkage

    rows = unit_length(vectors)
    count = min(round(np.sqrt(len(rows))), len(rows) // SMALLEST_GROUP)
    groups = _typical_first(rows, fcluster(linkage(rows, "ward"), count, "maxclust"))
    return sorted(groups, key=len, reverse=True)


def _typical_first(rows: Array, labels: Array) -> list[Array]:
    groups = (np.flatnonzero(labels == label) for label in np.unique(labels))
    return [members[np.argsort(-rows[members] @ rows[members].mean(axis=0))] for members in groups]


def key_words(groups: Sequence[Sequence[str]], others: Sequence[str]) -> list[list[str]]:
    """For each group of texts, the words that are commonest there against all the texts."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    def shares(texts: Sequence[str]) -> dict[str, float]:
        words = (dict.fromkeys(re.findall(r"[^\W\d_]{2,}", text.lower())) for text in texts)
        counts = Counter(word for own in words for word in own if word not in ENGLISH_STOP_WORDS)
        return {word: count / len(texts) for word, count in counts.items()}

    usual = shares([*others, *(text for texts in groups for text in texts)])
    gains = [{w: share - usual[w] / 2 for w, share in shares(texts).items()} for texts in groups]
    return [[word for word, _ in Counter(gain).most_common(_KEY_WORDS)] for gain in gains]


def _class_breadth(training: Rows) -> float:
    """The median, over classes, of the mean cosine distance between two rows of the class."""
    rows = unit_length(training.features.vectors)
    breadths = []
    for number in np.setdiff1d(training.classes, [OTHER]):
        if (count := len(members := rows[training.classes == number])) > 1:
            similarities = np.square(members.sum(axis=0)).sum() - count
            breadths.append(1 - similarities / (count * (count - 1)))
    return float(np.median(breadths)) if breadths else 0.5
