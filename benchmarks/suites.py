"""The benchmark suites: what to fit on, and which inputs are known and unknown."""

import itertools
import os
import random
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from noneof.inputs.example import Example
from noneof.inputs.sources import read_data
from noneof.inputs.tables.columns import Columns

DATA = Path(os.environ.get("NONEOF_DATA") or Path(__file__).parents[2] / "shared" / "data")


@dataclass(frozen=True)
class Task:
    name: str
    train: list[Example]
    known: list[Example]
    unknown: list[Example]

    def thinned(self, share: float) -> "Task":
        """The same share of every part. A row that stays in one task stays in all."""
        parts = (self.train, self.known, self.unknown)
        return Task(self.name, *([row for row in part if _lot(row) < share] for part in parts))


def _lot(row: Example) -> float:
    return zlib.crc32((row.text or row.path.name).encode()) / 2**32


@cache
def rows(name: str) -> list[Example]:
    path = DATA / name
    return list(read_data(path if path.is_dir() else path.with_suffix(".jsonl.gz"), Columns()))


@cache
def bugs() -> list[Example]:
    """By date. A ticket's text is its title and its body."""
    path, columns = DATA / "bugs/xamarin.jsonl.gz", Columns("title", "label", more_text=("body",))
    return list(read_data(path, columns))


def complaints() -> list[Example]:
    """By date, from the years in which the classes were steady."""
    path = DATA / "complaints/cfpb.jsonl.gz"
    dated = zip(rows("complaints/cfpb"), read_data(path, Columns(group="date")), strict=True)
    return [row for row, its in dated if "2017-05" <= its.group < "2023-08"]


def held_out(
    name: str, train: list[Example], test: list[Example], out: set, *, whole: bool
) -> Task:
    """The classes in `out` are unknown. With `whole`, their training rows count as unknown too."""
    return Task(
        name,
        [row for row in train if row.label not in out],
        [row for row in test if row.label not in out],
        [row for row in (train + test if whole else test) if row.label in out],
    )


def each_class_out(train: list[Example], test: list[Example]) -> Iterator[Task]:
    for label in sorted({str(row.label) for row in train}):
        yield held_out(label, train, test, {label}, whole=True)


def validation(train: list[Example]) -> Iterator[Task]:
    """Training files alone: a third of each class is judged at a time, with each class out."""
    labels = sorted({row.label for row in train})
    by_class = [[row for row in train if row.label == label] for label in labels]
    for third in range(3):
        # Neighbours by name often share a source, so they stay on one side.
        judged = [
            row for own in by_class for n, row in enumerate(own) if 3 * n // len(own) == third
        ]
        yield from each_class_out([row for row in train if row not in judged], judged)


def clinc() -> Iterator[Task]:
    yield Task("clinc", rows("clinc150/train"), rows("clinc150/test"), rows("clinc150/ood"))


def banking() -> Iterator[Task]:
    out = set((DATA / "banking77" / "unknown_intents.txt").read_text().split())
    yield held_out("banking", rows("banking77/train"), rows("banking77/test"), out, whole=False)


def sst2() -> Iterator[Task]:
    others = rows("imdb/test")[:500] + rows("20newsgroups/test")[:500]
    yield Task("sst2", rows("sst2/train"), rows("sst2/test"), others)


def posts(part: str, count: int) -> list[Example]:
    shuffled = random.Random(0).sample(every := rows(f"20newsgroups/{part}"), len(every))
    groups = sorted({row.label for row in every})
    return [row for g in groups for row in [r for r in shuffled if r.label == g][:count]]


def hwu64() -> Iterator[Task]:
    """16 intents are unknown. Its test set is small, so a third of all rows is set aside instead."""
    pool = random.Random(0).sample(every := rows("hwu64/train") + rows("hwu64/test"), len(every))
    out = set(random.Random(0).sample(sorted({row.label for row in pool}), 16))
    yield held_out("hwu64", pool[len(pool) // 3 :], pool[: len(pool) // 3], out, whole=False)


def broad() -> Iterator[Task]:
    """Two to five known classes of the newsgroups' top-level topics, and of hwu64's scenarios."""
    sources = {
        "topics": (posts("train", 100), posts("test", 50)),
        "scenarios": (rows("hwu64/train"), rows("hwu64/test")),
    }
    for name, parts in sources.items():
        train, test = (
            [replace(r, label=re.split("[._]", r.label)[0]) for r in part] for part in parts
        )
        labels = sorted({row.label for row in train})
        for known, draw in itertools.product(range(2, 6), range(2)):
            out = set(labels) - set(random.Random(10 * known + draw).sample(labels, known))
            yield held_out(f"{known} {name}, draw {draw}", train, test, out, whole=False)


def newsgroups(known: int, test_posts: int = 50) -> Iterator[Task]:
    """Five draws of the known groups, from 100 training and 50 test posts a group."""
    train, test = posts("train", 100), posts("test", test_posts)
    groups = sorted({row.label for row in train})
    for draw in range(5):
        out = set(groups) - set(random.Random(draw).sample(groups, known))
        yield held_out(f"draw {draw}", train, test, out, whole=False)


def pdfs() -> Iterator[Task]:
    return each_class_out(rows("pdfs/train"), rows("pdfs/test"))


def scans_with_words(part: str) -> list[Example]:
    return list(read_data(DATA / f"scans/{part}.jsonl.gz", Columns()))


def scans() -> Iterator[Task]:
    """With the words that come with the data."""
    return each_class_out(scans_with_words("train"), scans_with_words("test"))


def scans_ocr() -> Iterator[Task]:
    """From the images alone."""
    return each_class_out(rows("scans/train"), rows("scans/test"))


SUITES: dict[str, Callable[[], Iterator[Task]]] = {
    "clinc": clinc,
    "banking": banking,
    "hwu64": hwu64,
    "sst2": sst2,
    "newsgroups-15": partial(newsgroups, 15),
    "newsgroups-3": partial(newsgroups, 3),
    "broad": broad,
    "pdfs": pdfs,
    "scans": scans,
    "scans-ocr": scans_ocr,
}
# For choosing defaults without the test files.
VALIDATION: dict[str, Callable[[], Iterator[Task]]] = {
    "pdfs-validation": lambda: validation(rows("pdfs/train")),
    "scans-validation": lambda: validation(scans_with_words("train")),
}
