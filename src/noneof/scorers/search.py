"""Exact nearest neighbours by inner product, in blocks that bound the memory."""

import numpy as np

from noneof.support.arrays import Array

_QUERY_BLOCK = 512
BANK_BLOCK = 4096


def most_similar(rows: Array, bank: Array, k: int) -> tuple[Array, Array]:
    """The k largest inner products of each row with the bank, best first, and their positions."""
    if k == 1 and len(rows) <= _QUERY_BLOCK and len(bank) <= BANK_BLOCK:
        products = rows @ bank.T
        return products.max(axis=1, keepdims=True), products.argmax(axis=1, keepdims=True)
    values = np.empty((len(rows), k), dtype=np.float32)
    positions = np.empty((len(rows), k), dtype=np.int64)
    for start in range(0, len(rows), _QUERY_BLOCK):
        block = slice(start, start + _QUERY_BLOCK)
        found, where = [], []
        for offset in range(0, len(bank), BANK_BLOCK):
            products = rows[block] @ bank[offset : offset + BANK_BLOCK].T
            best = _largest(products, k)
            found.append(np.take_along_axis(products, best, axis=1))
            where.append(best + offset)
        order = np.argsort(-np.hstack(found), axis=1, kind="stable")[:, :k]
        values[block] = np.take_along_axis(np.hstack(found), order, axis=1)
        positions[block] = np.take_along_axis(np.hstack(where), order, axis=1)
    return values, positions


def _largest(products: Array, k: int) -> Array:
    if k == 1:
        return np.asarray(products.argmax(axis=1, keepdims=True))
    k = min(k, products.shape[1])
    return np.argpartition(products, -k, axis=1)[:, -k:]
