"""The names under which rows arrived, so that they can be found again. All are kept as hashes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from noneof.detector.evidence.rows import name_hash
from noneof.inputs.example import Example
from noneof.support.arrays import Array

FIELDS = ("id", "source", "group", "filing")


@dataclass(frozen=True)
class Origins:
    #: A row for each example: the hashes of its `FIELDS`, and then of the content that stands for it.
    table: Array

    @classmethod
    def of(cls, examples: Sequence[Example], contents: Array) -> Self:
        names = [[name_hash(getattr(example, field)) for field in FIELDS] for example in examples]
        hashes = np.array(names, dtype=np.uint64).reshape(-1, len(FIELDS))
        return cls(np.column_stack([hashes, contents.astype(np.uint64)]))

    def followed_by(self, others: Self) -> Self:
        return type(self)(np.unique(np.vstack([self.table, others.table]), axis=0))

    def only(self, contents: Array) -> Self:
        return type(self)(self.table[np.isin(self.table[:, -1], contents)])

    def contents(self, name: str | None, *fields: str) -> set[int]:
        """Of the examples that had this name in any of the fields."""
        columns = self.table[:, [FIELDS.index(field) for field in fields]]
        named = (columns == np.uint64(name_hash(name))).any(axis=1)
        return set(self.table[named, -1].tolist()) if name else set()
