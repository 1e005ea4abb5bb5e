"""Labels to classes. Labels that differ only in case or outer spaces are one class."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from noneof.errors import listed, log
from noneof.inputs.example import Label


def label_key(label: Label) -> str:
    return unicodedata.normalize("NFC", str(label)).strip().casefold()


def find_classes(labels: Iterable[Label]) -> list[Label]:
    """The classes in sorted order, each under its commonest spelling."""
    spellings: defaultdict[str, Counter[Label]] = defaultdict(Counter)
    for label in labels:
        spellings[label_key(label)][label] += 1
    if mixed := [counts for counts in spellings.values() if len(counts) > 1]:
        merged = "; ".join(listed(counts) for counts in mixed[:5])
        log.warning(f"Labels that differ only in case or spaces are one class: {merged}.")
    return [spellings[key].most_common(1)[0][0] for key in sorted(spellings)]


def class_index(classes: Sequence[Label], *, by_number: bool = False) -> dict[str, int]:
    """The position of each class by its key. A model's classes also answer to their numbers."""
    numbers = {str(n): n for n in range(len(classes))} if by_number else {}
    return numbers | {label_key(name): n for n, name in enumerate(classes)}
