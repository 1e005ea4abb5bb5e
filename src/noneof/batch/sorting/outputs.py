"""Where a file of the inbox goes, or each of the documents in it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from noneof.batch.request import Detecting, Request
from noneof.batch.sorting.folder import Output
from noneof.errors import UnreadableError
from noneof.inputs import containers
from noneof.inputs.example import Example
from noneof.inputs.folders import file_name
from noneof.inputs.formats import CONTAINERS
from noneof.inputs.loader import Loader
from noneof.verdict import Row


def outputs_of(
    files: Sequence[Example], detector: Detecting, loader: Loader, request: Request
) -> Iterator[list[Output]]:
    """For each file. One that is taken apart is also kept whole, so nothing of it can be lost."""
    by_file = [_parts(replace(file, id=""), loader) for file in files]
    parts = [replace(part, id=str(n)) for n, part in enumerate(p for own in by_file for p in own)]
    rows: list[list[Row]] = [[] for _ in parts]
    for row in request.rows(detector, parts):
        rows[int(row["id"].partition("#")[0])].append(row)
    judged = zip(parts, rows, strict=True)
    for example, own in zip(files, by_file, strict=True):
        file = _named(example)
        outputs = [out for _ in own for out in _outputs(*next(judged), file, loader, request.split)]
        if all(output.content is not None for output in outputs):
            outputs.append(Output(file_name(file.name), {}))
        yield outputs


def _named(file: Example) -> Path:
    """Outside its Maildir, only an extension tells that a file is a mail."""
    path = Path(file.path or "")
    return Path(f"{path.name}.eml") if file.suffix == ".eml" != path.suffix.lower() else path


def _parts(file: Example, loader: Loader) -> list[Example]:
    """The files in an mbox or a zip file, or the attachments that a detector of documents reads."""
    if file.suffix in CONTAINERS and loader.kind == "text":
        try:
            return list(containers.members(file))
        except (UnreadableError, OSError):
            return [file]
    parts = list(loader.files([file])) if loader.kind == "documents" else []
    return parts if any("#" in part.id for part in parts) else [file]


def _outputs(
    part: Example, rows: list[Row], file: Path, loader: Loader, split: bool
) -> list[Output]:
    inner = Path(part.path or "").name
    name = Path(file.name if part.content is None else f"{file.stem} - {inner}")
    if len(rows) > 1 and split:
        spans = [(row["first_page"], row["last_page"]) for row in rows]
        pieces = [loader.excerpt(replace(part, pages=span)) for span in spans]
        if len(cut := [piece for piece in pieces if isinstance(piece, bytes)]) == len(rows):
            has_suffix = name.suffix.lower() == part.suffix
            stem, suffix = (name.stem, name.suffix) if has_suffix else (name.name, part.suffix)
            names = (f"{stem} p{first}-{last}{suffix}" for first, last in spans)
            return list(map(_output, names, rows, cut))
        return [_output(name.name, rows[0] | {"review": True, "last_page": None}, part.content)]
    # Pages that are judged one by one stay together, and need a person unless they agree.
    read = [row for row in rows if row["status"] != "unreadable"] or rows
    agree = len({(row["review"], row["label"]) for row in read}) == 1
    return [_output(name.name, read[0] if agree else read[0] | {"review": True}, part.content)]


def _output(name: str, row: Row, content: bytes | None) -> Output:
    return Output(file_name(name), row, content)
