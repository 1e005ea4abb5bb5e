"""The files under a folder, and the class that each one's subfolder names."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from noneof.errors import NoneofError
from noneof.inputs.formats import START_BYTES, is_in_maildir, is_maildir
from noneof.inputs.mail import own_folders

# The names by which a folder that noneof has made is known.
LEDGER = "ledger.sqlite"
RECORDS = ".noneof"
REVIEW = "_review"
LOG = "log.csv"
_STRAY = {
    *("thumbs.db", "desktop.ini", "ehthumbs.db", "icon\r", "__macosx", "@eadir"),
    # The bins and snapshots of Windows, macOS and network shares.
    *("#recycle", "@recycle", "$recycle.bin", "recycler", "network trash folder"),
    *("#snapshot", "~snapshot", "@recently-snapshot", "@sharesnap", "dfsrprivate"),
    *("system volume information", "lost+found"),
}
_FORBIDDEN = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]|^[. ]|[. ]$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)
_PERIOD = re.compile(
    r"(?<!\d)(19|20)\d\d(?!\d)|^[\W_]*(q|kw|w)?\d\d?([\W_]+\d\d?)*$", re.IGNORECASE
)
_MOST_BYTES = 180
_LONGEST_SUFFIX = 12


def is_workspace(folder: Path) -> bool:
    return (folder / LEDGER).is_file()


def is_sorted(folder: Path) -> bool:
    """Whether noneof has filed into it, so that its subfolders are no labels."""
    return (folder / RECORDS).is_dir() or ((folder / REVIEW).is_dir() and (folder / LOG).exists())


def is_stray(name: str) -> bool:
    """Left behind by a file manager, a file server, an archiver or an office program."""
    return name.startswith((".", "~$")) or name.lower() in _STRAY


def file_name(name: str) -> str:
    """One that is only a name, and a visible one, on every file system."""
    safe = _FORBIDDEN.sub("_", name)
    safe = f"_{safe}" if _DEVICE.match(safe) or is_stray(safe) or not safe else safe
    if len(safe.encode()) <= _MOST_BYTES:
        return safe
    start = safe.encode()[:_MOST_BYTES].decode(errors="ignore")
    return f"{start}_{Path(safe).suffix[:_LONGEST_SUFFIX]}"


def walk(folder: Path, apart: Collection[Path] = ()) -> Iterator[Path]:
    """Every file below a folder, in sorted order. Links are followed, but not in circles."""

    def is_apart(path: Path) -> bool:
        return any(map(Path(os.path.realpath(path)).is_relative_to, apart))

    def below(here: Path, above: set[Path]) -> Iterator[Path]:
        if (real := here.resolve()) in above or is_apart(real):
            return
        for entry in _listing(here):
            path = here / entry.name
            # A folder may have gone while the others were read.
            if _is_folder(entry):
                yield from below(path, above | {real}) if path.exists() else ()
            elif not (entry.is_symlink() and is_apart(path)):
                yield path

    return below(folder, set())


def labelled_files(root: Path, nested: bool) -> Iterator[tuple[Path, str | None]]:
    """Each file with the name of its class folder. Files directly in the root have none."""
    if is_maildir(root):
        yield from _labelled_mails(root, nested)
        return
    entries = _entries(root)
    # An unpacked archive is often wrapped in one more folder.
    if len(entries) == 1 and entries[0].is_dir() and len(_subfolders(entries[0])) > 1:
        yield from labelled_files(entries[0], nested)
        return
    classes = _subfolders(root)
    for entry in entries:
        if not entry.is_dir():
            yield entry, None
        elif len(inner := _subfolders(entry)) > 1 and inner <= classes - {entry.name}:
            # A second copy of the collection, not a class.
            yield from labelled_files(entry, nested)
        else:
            for file in walk(entry):
                folder = file.parent.parent if is_in_maildir(file) else file.parent
                yield file, class_of(folder.relative_to(root).parts, nested)


def class_of(folders: Sequence[str], nested: bool) -> str:
    """The class for a path of folders. One for a year or a month only keeps a class's files apart."""
    inner = takewhile(lambda name: nested and not _PERIOD.search(name), folders[1:])
    return "/".join([folders[0], *inner])


def _labelled_mails(maildir: Path, nested: bool) -> Iterator[tuple[Path, str | None]]:
    """Its folders are inside it, and most servers name them as in ".Finance.Invoices"."""
    from imapclient.imap_utf7 import decode

    yield from ((file, None) for file in walk(maildir))
    for folder in filter(is_maildir, sorted(maildir.iterdir())):
        names = decode(os.fsencode(folder.name)).removeprefix(".INBOX").lstrip(".").split(".")
        mails = {file: _flags(file) for file in walk(folder)}
        headers = (_head(file) for file in list(mails)[-own_folders.SAMPLE :])
        is_own = own_folders.has_own_name(names[0]) or names[0].startswith("_")
        if not is_own and not own_folders.holds_no_class(names[0], headers, mails.values(), None):
            labelled = (file for file in mails if own_folders.FILED.lower() not in mails[file])
            yield from ((file, class_of(names, nested)) for file in labelled)


def _flags(mail: Path) -> set[str]:
    """A Maildir has them as letters at the end of a mail's name. Dovecot lists the keywords."""
    letters, listing = re.split("[:;!]2,", mail.name)[1:], mail.parent.with_name("dovecot-keywords")
    lines = listing.read_text("utf-8").lower().splitlines() if listing.exists() else ()
    keywords = {chr(ord("a") + int(n)): name for n, name in (line.split()[:2] for line in lines)}
    return {(keywords | {"D": "\\draft"}).get(letter, letter) for letter in "".join(letters)}


def _head(mail: Path) -> bytes:
    with mail.open("rb") as file:
        return file.read(START_BYTES)


def _subfolders(folder: Path) -> set[str]:
    """A Maildir's are only parts of it."""
    return set() if is_maildir(folder) else {e.name for e in _listing(folder) if _is_folder(e)}


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """A link that leads to itself is none."""
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


def _entries(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in _listing(folder)]


def _listing(folder: Path) -> list[os.DirEntry[str]]:
    """Beside its mails, a Maildir has unfinished ones and a server's own files."""
    try:
        with os.scandir(folder) as found:
            entries = {entry.name: entry for entry in found if not is_stray(entry.name)}
    except OSError as error:
        raise NoneofError(f"{folder} cannot be listed ({error.strerror}). Check it.") from None
    names = ["cur", "new"] if "cur" in entries and is_maildir(folder) else sorted(entries)
    return [entries[name] for name in names]
