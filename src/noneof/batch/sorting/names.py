"""Names that are only names, on every file system."""

import os
from collections.abc import Collection
from itertools import count
from pathlib import Path

from noneof.inputs.folders import file_name
from noneof.inputs.sorted_folder import LOG, NO_CLASSES
from noneof.support.cache import digest


def folder_name(label: object, nested: bool = False) -> str:
    """A name that had to change gets a mark of the class, so that no two classes share a folder."""
    if nested:
        return "/".join(map(folder_name, str(label).split("/")))
    safe = file_name(str(label))
    is_taken = safe.casefold() in (*NO_CLASSES, LOG)
    return safe if safe == str(label) and not is_taken else f"{safe}-{digest(str(label))[:4]}"


def free_name(folder: Path, wanted: str, taken: Collection[str]) -> str:
    """`wanted` is relative to the folder. A second file of that name becomes "name (2)"."""
    stem, suffix = os.path.splitext(wanted)
    names = (f"{stem} ({number}){suffix}" if number > 1 else wanted for number in count(1))
    return next(n for n in names if n.casefold() not in taken and not os.path.lexists(folder / n))
