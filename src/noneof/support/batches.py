"""Batches that are bounded by their size as well as by their count."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
BATCH_BYTES = 16_000_000


def batched(
    items: Iterable[Item],
    count: int,
    size_of: Callable[[Item], int] = lambda _: 0,
    size: int = BATCH_BYTES,
) -> Iterator[list[Item]]:
    """A batch ends at `count` items, or once they add up to `size`. No item is read ahead."""
    batch: list[Item] = []
    total = 0
    for item in items:
        batch.append(item)
        total += size_of(item)
        if len(batch) == count or total >= size:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def first_batch(items: Iterator[Item], count: int, size_of: Callable[[Item], int]) -> list[Item]:
    """The first items of a stream, to look at. The others stay in it."""
    return next(batched(items, count, size_of), [])
