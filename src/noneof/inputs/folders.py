"""The files under a folder, and the class that each one's subfolder names."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from noneof.errors import NoneofError, listed, log

_STRAY = {"thumbs.db", "desktop.ini", "ehthumbs.db", "icon\r", "__macosx", "@eadir"}
_FORBIDDEN = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]|^[. ]|[. ]$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)
_MOST_BYTES = 180
_LONGEST_SUFFIX = 12


def is_stray(name: str) -> bool:
    """Left behind by a file manager, an archiver or an office program."""
    return name.startswith((".", "~$")) or name.lower() in _STRAY


def file_name(name: str) -> str:
    """One that is only a name, and a visible one, on every file system."""
    safe = _FORBIDDEN.sub("_", name)
    safe = f"_{safe}" if _DEVICE.match(safe) or is_stray(safe) or not safe else safe
    if len(safe.encode()) <= _MOST_BYTES:
        return safe
    start = safe.encode()[:_MOST_BYTES].decode(errors="ignore")
    return f"{start}_{Path(safe).suffix[:_LONGEST_SUFFIX]}"


def walk(folder: Path, _above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every file below a folder, in sorted order. Links are followed, but not in circles."""
    if (real := folder.resolve()) in _above:
        return
    for entry in _entries(folder):
        if entry.is_dir():
            yield from walk(entry, _above | {real})
        else:
            yield entry


def labelled_files(root: Path, nested: bool) -> Iterator[tuple[Path, str | None]]:
    """Each file with the name of its class folder. Files directly in the root have none."""
    entries = _entries(root)
    # An unpacked archive is often wrapped in one more folder.
    if len(entries) == 1 and entries[0].is_dir() and len(_subfolders(entries[0])) > 1:
        yield from labelled_files(entries[0], nested)
        return
    classes, flattened = _subfolders(root), []
    for entry in entries:
        if not entry.is_dir():
            yield entry, None
        elif len(inner := _subfolders(entry)) > 1 and inner <= classes - {entry.name}:
            # A second copy of the collection, not a class.
            yield from labelled_files(entry, nested)
        elif nested:
            yield from ((file, file.parent.relative_to(root).as_posix()) for file in walk(entry))
        else:
            flattened += [entry.name] if len(inner) > 1 else []
            yield from ((file, entry.name) for file in walk(entry))
    if flattened:
        log.warning(
            f"Each of {listed(flattened)} is one class, with all the folders in it. To make those "
            "classes of their own, give `fit` --nested."
        )


def _subfolders(folder: Path) -> set[str]:
    return {entry.name for entry in _entries(folder) if entry.is_dir()}


def _entries(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder)) if not is_stray(name)]
    except OSError as error:
        raise NoneofError(f"{folder} cannot be listed ({error.strerror}). Check it.") from None
