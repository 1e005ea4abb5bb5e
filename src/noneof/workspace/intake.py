"""Takes files apart into the inputs that they hold, and judges those."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from noneof.connectors.contract import Arrival
from noneof.detector.backend import Backend, Judged
from noneof.errors import NoneofError, UnreadableError
from noneof.inputs import containers
from noneof.inputs.example import Example
from noneof.inputs.folders import file_name
from noneof.inputs.formats import CONTAINERS
from noneof.inputs.loader import Loader
from noneof.inputs.media import main_kind
from noneof.inputs.tables.files import TABLE_SUFFIXES, read_table, suffix_of
from noneof.support.cache import digest
from noneof.workspace.ledger.items import Entry


@dataclass(frozen=True)
class Part:
    """One document or mail of a file. If it has no `content` of its own, it is the whole file."""

    name: str
    judged: Judged
    content: bytes | None

    def stays(self, arrival: Arrival) -> bool:
        """Whether its verdict is the one for which the arrival is left where it is."""
        verdict = self.judged.verdict
        return verdict.review and arrival.stays_if == ("unreadable" if verdict.error else "review")


def parts_of(
    files: Sequence[Example],
    backend: Backend,
    split: bool,
    cached: bool = False,
    with_words: bool = False,
) -> list[list[Part]]:
    """The parts of each file: its attachments, its members, or with `split` its documents."""
    by_file = [_members(replace(file, id=""), backend.loader) for file in files]
    members = [replace(m, id=str(n)) for n, m in enumerate(m for own in by_file for m in own)]
    verdicts: list[list[Judged]] = [[] for _ in members]
    for judged in backend.judge(members, split=split, cached=cached, with_words=with_words):
        verdicts[int(judged.verdict.id.partition("#")[0])].append(judged)
    pairs = zip(members, verdicts, strict=True)
    return [
        [part for _ in own for part in _parts(*next(pairs), name_of(file), backend.loader, split)]
        for file, own in zip(files, by_file, strict=True)
    ]


def name_of(file: Example) -> str:
    """The name for its copy. Outside its Maildir, only an extension tells that a file is a mail."""
    path = Path(file.path or "")
    return file_name(path.name + ".eml" * (file.suffix == ".eml" != path.suffix.lower()))


def is_table(file: Example) -> bool:
    return suffix_of(Path(file.path or "")) in TABLE_SUFFIXES


def rows_of(table: Example, backend: Backend, name: str | None = None) -> list[Example] | Example:
    """Reads a table's rows.

    A table that cannot be read is given back with its error, to become an item itself.
    """
    try:
        columns = replace(backend.columns(), labels="ignored")
        return list(read_table(Path(table.path or ""), columns, name))
    except NoneofError as error:
        return replace(table, error=str(error))


def as_inputs(examples: Sequence[Example], backend: Backend) -> list[Example]:
    """The inputs that these files hold.

    Each table stands for its rows, unless the other files are documents.
    """
    others = [each for each in examples if not is_table(each)]
    if main_kind(others) != "text":
        return list(examples)
    tables = (rows_of(each, backend) for each in examples if is_table(each))
    return others + [row for rows in tables if isinstance(rows, list) for row in rows]


def entries_of(examples: Iterable[Example], keyed: bool) -> Iterator[Entry]:
    """Prepares inputs that are no files. A table's row is known again by its id, or else by its text."""
    seen = Counter[tuple[str | None, str]]()
    for example in examples:
        key = example.id if keyed or example.columns.id else None
        origin = (
            None
            if example.path
            else key and digest(key, example.error or example.content_key(), key)
        )
        is_row = bool(example.source and not example.path)
        if is_row and not key:
            seen[example.source, content := example.error or example.fingerprint()] += 1
            origin = digest("row", content, seen[example.source, content])
        yield Entry(example, key, origin, is_row)


def _members(file: Example, loader: Loader) -> list[Example]:
    """The files in an mbox or a zip file, or the attachments that a detector of documents reads."""
    if file.suffix in CONTAINERS and loader.kind == "text":
        try:
            return list(containers.members(file))
        except (UnreadableError, OSError):
            return [file]
    members = list(loader.files([file])) if loader.kind == "documents" else []
    return members if any("#" in member.id for member in members) else [file]


def _parts(
    member: Example, own: list[Judged], whole: str, loader: Loader, split: bool
) -> list[Part]:
    inner = Path(member.path or "").name
    name = Path(whole if member.content is None else f"{Path(whole).stem} - {inner}")
    if len(own) > 1 and split:
        spans = [(each.verdict.first_page or 1, each.verdict.last_page or 1) for each in own]
        pieces = [loader.excerpt(replace(member, pages=span)) for span in spans]
        if len(cut := [piece for piece in pieces if isinstance(piece, bytes)]) == len(own):
            has_suffix = name.suffix.lower() == member.suffix
            stem, suffix = (name.stem, name.suffix) if has_suffix else (name.name, member.suffix)
            names = (file_name(f"{stem} p{first}-{last}{suffix}") for first, last in spans)
            return list(map(Part, names, own, cut))
        own = [replace(own[0], verdict=replace(own[0].verdict.for_review(), last_page=None))]
    return [Part(file_name(name.name), _as_one(own), member.content)]


def _as_one(pages: list[Judged]) -> Judged:
    """One verdict for a file.

    Pages that are judged one by one stay together, and need a person unless they agree.
    """
    read = [each for each in pages if not each.verdict.error] or pages
    agree = (
        len({(each.verdict.review, each.verdict.label, str(each.verdict.labels)) for each in read})
        == 1
    )
    words = "\n\n".join(filter(None, (each.words for each in read))) or None
    return replace(
        read[0], words=words, verdict=read[0].verdict if agree else read[0].verdict.for_review()
    )
