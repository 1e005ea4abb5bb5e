"""Which of a user's examples are used, and the class of each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from noneof.detector.evidence.rows import NO_CLASS, OTHER, Rows
from noneof.detector.pooling.extractor import Extractor
from noneof.detector.pooling.features import Features
from noneof.errors import NoneofError, listed, log
from noneof.inputs.example import Example, Label, readable
from noneof.inputs.labels import class_index, find_classes, is_unknown, label_key, of_classes
from noneof.inputs.loader import Loader
from noneof.support.arrays import Array


@dataclass(frozen=True)
class Dataset:
    """Readable examples. `classes` has each one's position in `names`, `NO_CLASS` or `OTHER`."""

    examples: list[Example]
    classes: Array
    names: list[Label]

    @classmethod
    def of(
        cls,
        examples: list[Example],
        names: list[Label],
        index: dict[str, int],
        unknown_label: str | None,
    ) -> Self:
        def number(example: Example) -> int:
            if is_unknown(example, unknown_label):
                return OTHER
            if not names:
                return 0  # With no labels, all rows are one class.
            return NO_CLASS if example.label is None else index[label_key(example.label)]

        return cls(examples, np.array(list(map(number, examples)), dtype=np.int64), names)

    @classmethod
    def unlabelled(cls, examples: list[Example]) -> Self:
        return cls(examples, np.full(len(examples), NO_CLASS), [])

    def take(self, rows: Array) -> Self:
        examples = [self.examples[row] for row in rows.tolist()]
        return replace(self, examples=examples, classes=self.classes[rows])

    def encode(self, extractor: Extractor, *, excerpts: bool, known: Sequence[Rows] = ()) -> Rows:
        features = self.features(extractor, known)
        imageless = extractor.imageless(features)
        return Rows.of(self.examples, features, self.classes, imageless, excerpts=excerpts)

    def features(self, extractor: Extractor, known: Sequence[Rows] = ()) -> Features:
        """Copies of a row are encoded once, and one that is `known` from another field not at all."""
        held = _positions(known)
        found = [held.get(int(e.fingerprint(), 16)) if held else None for e in self.examples]
        keys = [at or e.content_key() for at, e in zip(found, self.examples, strict=True)]
        fresh = {key: e for key, e in zip(keys, self.examples, strict=True) if isinstance(key, str)}
        parts, order = (
            [extractor.extract(list(fresh.values()))] if fresh else [],
            list[object](fresh),
        )
        if parts and len(parts[0].readable) < len(parts[0]):
            raise NoneofError("A file changed or failed while it was being read. Run this again.")
        for number, table in enumerate(known):
            rows = sorted({at[1] for at in found if at and at[0] == number})
            parts.append(table.features.take(rows))
            order += [(number, row) for row in rows]
        features = parts[0] if len(parts) == 1 else Features.join(parts)
        if order != keys:
            position = {key: number for number, key in enumerate(order)}
            features = features.take([position[key] for key in keys])
        return features.with_context([example.context for example in self.examples])


def read(
    examples: Iterable[Example], loader: Loader, what: str, known: Sequence[Rows] = ()
) -> list[Example]:
    """The readable examples. The rest are counted in a notice. A file that is `known` is not opened."""
    prepared, held = list(loader.prepare(examples)), _positions(known)
    is_new = [not held or bool(e.error) or int(e.fingerprint(), 16) not in held for e in prepared]
    verified = iter(loader.verified(list(compress(prepared, is_new))))
    return readable(
        [next(verified) if new else e for e, new in zip(prepared, is_new, strict=True)], what
    )


def _positions(tables: Sequence[Rows]) -> dict[int, tuple[int, int]]:
    """The table and the row of each content."""
    return {
        content: (number, row)
        for number, table in enumerate(tables)
        for row, content in enumerate(table.hashes.content.tolist())
    }


def to_fit(
    examples: Sequence[Example],
    calibration: Sequence[Example] | None,
    unknown_label: str | None,
    extractor: Extractor,
) -> tuple[Dataset, Dataset | None]:
    """The rows to learn from, and the user's own calibration rows."""
    if calibration is not None:
        calibration = read(calibration, extractor.loader, "calibration")
    examples = read(examples, extractor.loader, "training")
    model_labels = next(filter(None, (view.encoder.labels for view in extractor.views)), None)
    other = [e for e in (*examples, *(calibration or ())) if is_unknown(e, unknown_label)]
    if unknown_label is not None and not other:
        log.warning(f"No row has the unknown label {unknown_label!r}.")
    known = with_labels([e for e in examples if not is_unknown(e, unknown_label)])
    if not known:
        raise NoneofError(f"Every row is labelled {unknown_label!r}. Add rows of known classes.")
    found = find_classes(example.label for example in known if example.label is not None)
    names: list[Label] = list(model_labels or found)
    index = class_index(names, by_number=bool(model_labels))
    if foreign := [name for name in found if label_key(name) not in index]:
        raise NoneofError(
            f"The labels {listed(foreign)} are not among the model's own: {listed(names)}. Rename "
            "them or pass --no-labels to keep its head; --no-own-head or --finetune makes a new one."
        )
    training = Dataset.of(known + other, names, index, unknown_label)
    if calibration is None:
        return training, None
    return training, calibration_dataset(calibration, names, index, unknown_label)


def calibration_dataset(
    examples: Sequence[Example],
    names: list[Label],
    index: dict[str, int],
    unknown_label: str | None,
) -> Dataset:
    """The examples that are a fair sample of the known classes."""
    known = [example for example in examples if not is_unknown(example, unknown_label)]
    if not known:
        raise NoneofError(f"Every calibration row is labelled {unknown_label!r}. Give known rows.")
    known = of_classes(known, index, "calibration")
    fair = [example for example in known if not example.picked]
    if len(fair) < len(known):
        fault = "were picked for being strange or wrong, so they cannot calibrate"
        if not fair:
            raise NoneofError(f"These rows {fault}. Give a fair sample of known traffic.")
        log.warning(f"{len(known) - len(fair):,} row(s) {fault}; they are left out.")
    return Dataset.of(fair, names, index, unknown_label)


def with_labels(examples: list[Example]) -> list[Example]:
    """The labelled examples, or all of them if none has a label."""
    labelled = [example for example in examples if example.label is not None]
    if 0 < len(labelled) < len(examples):
        log.warning(
            f"Left out {len(examples) - len(labelled):,} row(s) that have no label. "
            "`noneof adapt` can learn from them."
        )
    return labelled or examples
