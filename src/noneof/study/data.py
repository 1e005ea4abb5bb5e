"""A study's data sets, and the rows that each task and seed draws from them."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from noneof.errors import NoneofError, listed, require
from noneof.inputs.example import Example, readable
from noneof.inputs.labels import label_key
from noneof.inputs.media import main_kind, screened
from noneof.inputs.sources import read_data
from noneof.inputs.tables.columns import Columns
from noneof.inputs.tables.grid import Table
from noneof.inputs.tables.records import examples_of
from noneof.study.design import Data, Study
from noneof.support.cache import digest


@dataclass(frozen=True)
class Corpus:
    train: list[Example]
    test: list[Example]


@dataclass(frozen=True)
class Draw:
    train: list[Example]
    known: list[Example]
    unknown: list[Example]

    def content_key(self) -> str:
        parts = self.train, self.known, self.unknown
        return digest([[(row.content_key(), row.label) for row in part] for part in parts])


def load_corpora(study: Study) -> dict[str, Corpus]:
    corpora = {name: _load(name, data, Path(study.root)) for name, data in study.data.items()}
    for name, task in study.tasks.items():
        rows = corpora[task.known].train
        labels = {label_key(row.label): row.label for row in rows if row.label is not None}
        if absent := [label for label in task.held_out if label_key(label) not in labels]:
            raise NoneofError(
                f"Task {name!r} holds out {listed(absent)}, but the classes are {listed(labels.values())}."
            )
        if len({main_kind(corpora[data].train) for data in (task.known, *task.unknown)}) > 1:
            raise NoneofError(f"Task {name!r} mixes text with files. Use data of one kind.")
        if task.length_matched and main_kind(rows) != "text":
            raise NoneofError(f"Task {name!r}: `length_matched` applies to text only. Drop it.")
    return corpora


def draw(study: Study, corpora: dict[str, Corpus], name: str, seed: int) -> Draw:
    """Tasks on the same known data draw the same training rows, and so share their models."""
    task = study.tasks[name]
    caps = study.data[task.known].rows or study.rows
    corpus, out = corpora[task.known], {label_key(label) for label in task.held_out}
    if task.known_share:
        classes = sorted({label_key(row.label or "") for row in corpus.train})
        count = min(max(round(task.known_share * len(classes)), 1), len(classes) - 1)
        out = set(classes) - set(random.Random(seed).sample(classes, count))

    def sample(rows: Sequence[Example], most: int | None, *, held: bool = False) -> list[Example]:
        rows = [row for row in rows if (label_key(row.label or "") in out) == held]
        return random.Random(seed).sample(rows, most) if most and most < len(rows) else rows

    known = sample(corpus.test, caps.known)
    pool = corpus.test if task.known_share else corpus.train + corpus.test
    unknown = sample(pool, caps.unknown, held=True)
    if task.unknown:
        each = caps.unknown and max(caps.unknown // len(task.unknown), 1)
        unknown += [row for other in task.unknown for row in sample(corpora[other].test, each)]
    if task.length_matched:
        unknown = _cut_like(unknown, known, random.Random(seed))
    return Draw(sample(corpus.train, caps.train), known, unknown)


def _cut_like(rows: list[Example], others: list[Example], rng: random.Random) -> list[Example]:
    """Cut each text to the number of words of a random one of the others."""
    lengths = [len((other.text or "").split()) for other in others]
    return [
        replace(row, text=" ".join((row.text or "").split()[: rng.choice(lengths)])) for row in rows
    ]


def _load(name: str, data: Data, root: Path) -> Corpus:
    columns = Columns(data.text_column, data.label_column, labels="expected")

    def read(part: str) -> list[Example]:
        if not data.dataset and not (root / part).exists():
            raise NoneofError(
                f"Data {name!r}: {root / part} does not exist. Put it there, or name the folder "
                "that its path starts from with --data."
            )
        source = _from_hub(data, part, columns) if data.dataset else read_data(root / part, columns)
        rows = list(source)
        kind = main_kind(rows)
        rows = [part for row in rows for part in screened(row, kind)]
        if gone := [row for row in rows if row.path and not row.content and not row.path.exists()]:
            raise NoneofError(
                f"Data {name!r} lists {gone[0].path}, which does not exist. Check it."
            )
        return readable(rows, f"{name!r}")

    if data.test:
        return Corpus(read(data.train), read(data.test))
    # One copy of each, so that no duplicate crosses the split.
    rows = list({row.fingerprint(): row for row in read(data.train)}.values())
    random.Random(0).shuffle(rows)
    rows.sort(key=lambda row: str(row.label))
    return Corpus([row for n, row in enumerate(rows) if n % 5 != 4], rows[4::5])


def _from_hub(data: Data, split: str, columns: Columns) -> list[Example]:
    require("study", "datasets")
    import datasets

    try:
        table = datasets.load_dataset(data.dataset, data.subset, split=split)
    except Exception as error:  # The library has an error class for each kind of source.
        raise NoneofError(
            f"The split {split!r} of the data set {data.dataset!r} does not load ({error}). "
            "Check the names and the network, or use local files."
        ) from error
    named = {key: kind.names for key, kind in table.features.items() if hasattr(kind, "names")}

    def with_names(row: dict[str, Any]) -> dict[str, Any]:
        return row | {key: named[key][row[key]] if row[key] >= 0 else None for key in named}

    records = Table(table.column_names, map(with_names, table))
    return list(examples_of(records, columns, str(data.dataset), None))
