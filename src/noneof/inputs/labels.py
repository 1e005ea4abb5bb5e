"""Labels to classes. Labels that are spellings of one name are one class."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from noneof.errors import NoneofError, listed, log
from noneof.inputs.example import Example, Label

# What `review` writes for an input of no class. It needs no unknown label to be named.
NONE_OF_THESE = "(none of these)"


def label_key(label: Label) -> str:
    return _key_of(str(label))


@lru_cache(maxsize=4096)
def _key_of(name: str) -> str:
    key = unicodedata.normalize("NFC", name).strip().casefold()
    # pandas and Excel write the 1 of a column with gaps as 1.0.
    return whole[1] if (whole := re.fullmatch(r"(-?\d+)[.,]0{1,2}", key)) else key


def spelling_key(label: Label) -> str:
    """What the spellings of one name share, such as "Card Arrival" and "card_arrival"."""
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", label_key(label))


class ClassIndex(dict[str, int]):
    """The position of each class by its key. Another spelling finds it too, unless that is a class."""

    def __init__(self, positions: Mapping[str, int]) -> None:
        spellings = {spelling_key(key): position for key, position in positions.items()}
        super().__init__(positions)
        self._spellings = spellings

    def __missing__(self, key: str) -> int:
        return self._spellings[spelling_key(key)]

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or spelling_key(str(key)) in self._spellings

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


def find_classes(labels: Iterable[Label]) -> list[Label]:
    """The classes in sorted order, each under its commonest spelling."""
    spellings: defaultdict[str, Counter[Label]] = defaultdict(Counter)
    for label in labels:
        spellings[spelling_key(label)][label] += 1
    if mixed := [counts for counts in spellings.values() if len(counts) > 1]:
        merged = "; ".join(listed(counts) for counts in mixed[:5])
        log.warning(
            f"Labels that differ only in case, in what parts their words, or in a closing .0 are one "
            f"class: {merged}."
        )
    return sorted((counts.most_common(1)[0][0] for counts in spellings.values()), key=label_key)


def class_index(classes: Sequence[Label], *, by_number: bool = False) -> dict[str, int]:
    """The position of each class by its key. A model's classes also answer to their numbers."""
    numbers = {str(n): n for n in range(len(classes))} if by_number else {}
    return ClassIndex(numbers | {label_key(name): n for n, name in enumerate(classes)})


def is_unknown(example: Example, unknown_label: str | None) -> bool:
    return example.label is not None and means_unknown(example.label, unknown_label)


def means_unknown(label: Label, unknown_label: str | None) -> bool:
    named = NONE_OF_THESE if unknown_label is None else unknown_label
    return label_key(label) in (NONE_OF_THESE, label_key(named))


def marking_unknown(examples: Iterable[Example], unknown_label: str | None) -> Iterator[Example]:
    """Under the label that needs no naming."""
    for each in examples:
        yield replace(each, label=NONE_OF_THESE) if is_unknown(each, unknown_label) else each


def of_classes(examples: Sequence[Example], index: dict[str, int], what: str) -> list[Example]:
    """Leave out rows whose label is none of the classes, since they are not known inputs."""
    labels = {example.label for example in examples if example.label is not None}
    foreign = {label for label in labels if index and label_key(label) not in index}
    kept = [example for example in examples if example.label not in foreign]
    if foreign:
        names = listed(sorted(foreign, key=str))
        fault = f"{what} rows are labelled {names}, not with a known class"
        if not kept:
            raise NoneofError(f"All {fault}. Correct the labels, or pass --no-labels.")
        log.warning(f"{len(examples) - len(kept):,} {fault}; they are left out.")
    return kept
