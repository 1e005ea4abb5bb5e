"""Rows that the model reads as the same, or nearly. They stay on one side of every split.

A held-out row whose copy was learned looks too familiar, and the threshold then comes out too low.
"""

from collections.abc import Iterator

import numpy as np

from noneof.detector.evidence.rows import Rows
from noneof.inputs.media import Kind
from noneof.support.arrays import Array, unit_length

# Rounding moves a unit vector by far less than this, and any change of a word by far more.
_SAME_DISTANCE = 3e-4
# Near copies are this much closer than two rows of their class usually are. Pages of one template
# differ in much of their text, so they are allowed more. `benchmarks.false_alarms` chose these.
_CLOSENESS: dict[Kind, float] = {
    "text": 0.275,
    "documents": 0.8,
    "pictures": 0.15,
    "speech": 0.15,
    "vectors": 0.15,
}
_BLOCK = 2000
_SMALLEST_LIMIT = 3
NO_TWIN = -1


def link(*keys: Array) -> Array:
    """Number the groups of rows that share a value in any of the keys, directly or in a chain."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(keys[0])
    edges = np.tile(np.arange(count), len(keys)), np.concatenate(list(map(first_alike, keys)))
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.int64)


def first_alike(key: Array) -> Array:
    """For each row, the position of the first row with its value."""
    _, first, inverse = np.unique(key, axis=0, return_index=True, return_inverse=True)
    return np.asarray(first[inverse])


def present(hashes: Array) -> Array:
    """Hashes as a key for `link`, under which the rows that have none share nothing."""
    return np.where(hashes == 0, np.arange(len(hashes)), first_alike(hashes))


def duplicates(*tables: Rows) -> Array:
    """A number for each row of the tables in turn, which rows that read alike share."""
    contents = np.concatenate([rows.hashes.content for rows in tables])
    return link(contents, _same_points(np.vstack([rows.sketch for rows in tables])))


def twins(asked: Rows, among: Rows) -> Array:
    """For each asked row, the position of one `among` the others that reads alike, or `NO_TWIN`."""
    from scipy.spatial import KDTree

    if not len(asked) or not len(among):
        return np.full(len(asked), NO_TWIN)
    contents = np.concatenate([among.hashes.content, asked.hashes.content])
    by_content = first_alike(contents)[len(among) :]
    _, by_vector = KDTree(among.sketch).query(asked.sketch, distance_upper_bound=_SAME_DISTANCE)
    found = np.where(by_content < len(among), by_content, by_vector)
    return np.where(found < len(among), found, NO_TWIN)


def repeats(asked: Rows, among: Rows) -> Array:
    return np.asarray(twins(asked, among) != NO_TWIN)


def related(first: Rows, second: Rows) -> list[Array]:
    """For each table, a number for each row, which duplicates and the user's groups share."""
    groups = present(np.concatenate([first.hashes.group, second.hashes.group]))
    return np.split(link(duplicates(first, second), groups), [len(first)])


def near_copies(rows: Rows, kind: Kind) -> Array:
    """A number for each row, which a family of near copies within a class shares.

    No family takes more than three fifths of its class. Such a template is the class, and will come again.
    """
    vectors, templates = rows.features.vectors, rows.hashes.template.copy()
    families = np.arange(len(rows))
    for number in np.unique(rows.classes):
        members = np.flatnonzero(rows.classes == number)
        limit = max(len(members) * 3 // 5, _SMALLEST_LIMIT)
        unit = unit_length(vectors[members])
        reach = _CLOSENESS[kind] * usual_distance(unit)
        for block in _blocks(unit, np.arange(len(members))):
            families[members[block]] = members[block[_clusters(unit[block], reach, limit)]]
        _, shared, sizes = np.unique(templates[members], return_inverse=True, return_counts=True)
        templates[members[sizes[shared] > limit]] = 0
    return link(families, present(templates))


def usual_distance(unit: Array) -> float:
    """The median cosine distance between two of these unit vectors."""
    sample = unit[:: len(unit) // 500 + 1]
    distances = (1 - sample @ sample.T)[np.triu_indices(len(sample), 1)]
    return float(np.median(distances)) if len(distances) else 0.0


def _same_points(points: Array) -> Array:
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    # Rounding first keeps a thousand copies from making a million pairs.
    distinct, position = np.unique(points.round(5), axis=0, return_inverse=True)
    tree = KDTree(distinct)
    close = tree.sparse_distance_matrix(tree, _SAME_DISTANCE)
    return np.asarray(connected_components(close, directed=False)[1][position])


def _blocks(unit: Array, rows: Array) -> Iterator[Array]:
    """Halves a large class along its main axis, which seldom parts near copies."""
    if len(rows) <= _BLOCK:
        yield rows
        return
    sample = unit[rows[:: len(rows) // 200]]
    axis = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2][0]
    for half in np.array_split(rows[np.argsort(unit[rows] @ axis)], 2):
        yield from _blocks(unit, half)


def _clusters(unit: Array, reach: float, limit: int) -> Array:
    """For each row, the position of one member of its cluster, by average linkage."""
    from scipy.cluster.hierarchy import linkage

    count = len(unit)
    members = {row: [row] for row in range(count)}
    if count > 1:
        distances = np.maximum(1 - unit @ unit.T, 0)[np.triu_indices(count, 1)]
        for step, (left, right, distance, size) in enumerate(linkage(distances, "average")):
            if distance <= reach and size <= limit:
                members[count + step] = members.pop(int(left)) + members.pop(int(right))
    leaders = np.empty(count, dtype=np.int64)
    for cluster in members.values():
        leaders[cluster] = cluster[0]
    return leaders
