"""Options that several commands share."""

import sys
import tomllib
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

from noneof.errors import NoneofError
from noneof.inputs.example import Label
from noneof.inputs.tables.columns import ReadOptions

if TYPE_CHECKING:
    from noneof import Detector

_RUNNING = ("password", "device", "cache")


def _column(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel="Tables")


def _expanded(paths: list[Path] | None) -> list[Path] | None:
    """Windows' shells leave *.pdf to the program."""
    if sys.platform != "win32" or not paths:
        return paths
    matches = ([] if p.exists() else sorted(glob(str(p), recursive=True)) for p in paths)
    return [Path(each) for own, path in zip(matches, paths, strict=True) for each in own or [path]]


def method(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel="Method")


DetectorFolder = Annotated[
    Path, Argument(metavar="DIR", help="A saved detector, a workspace, or a Hugging Face name.")
]
WorkspaceFolder = Annotated[Path, Argument(metavar="DIR", help="A workspace.")]
Data = Annotated[
    Path, Argument(metavar="DATA", help="A table, or a folder with a subfolder per class.")
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to save the detector in.")]


TextColumn = Annotated[
    list[str] | None, _column("The column that holds the text. Repeat it to join several.")
]
PathColumn = Annotated[str | None, _column("The column that names each row's file.")]
VectorColumn = Annotated[str | None, _column("The column that holds ready-made embeddings.")]
Sheet = Annotated[str | None, _column("The sheet of a workbook. Default: the one with the data.")]
LabelColumn = Annotated[
    list[str] | None, _column("The column that holds the class. Repeat it for several fields.")
]
TagsColumn = Annotated[list[str] | None, _column("A column that holds tags, as a list or as a; b.")]
ContextColumn = Annotated[
    list[str] | None, _column("A column of what else is known, such as the sender. Repeatable.")
]
IdColumn = Annotated[str | None, _column("The column that identifies a row.")]
GroupColumn = Annotated[
    str | None, _column("Rows with one value here stay on one side of a split.")
]
DateColumn = Annotated[str | None, _column("The column that says when each row came.")]
NoLabels = Annotated[bool, _column("Ignore any labels.", "--no-labels")]
WholeFile = Annotated[bool, _column("A .txt file is one text, not one a line.", "--whole-file")]
Encoding = Annotated[str | None, _column("Of text files, such as cp1251. Default: detect it.")]
Password = Annotated[str | None, Option(envvar="NONEOF_PASSWORD", help="Opens locked PDFs.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or mps.")]
Cache = Annotated[bool, Option(help="Keep features and OCR on disk.")]
Nested = Annotated[
    bool | None, Option(help="A folder inside a class's folder is a class. Default: it is.")
]
NoAuth = Annotated[bool, Option("--no-auth", help="Let in whoever can reach it, with no key.")]
FalseAlarm = Annotated[
    float | None, Option(help="The share of known inputs that may be flagged; 0.05 unless set.")
]
Guarantee = Annotated[
    float | None,
    Option(help="Stay within the false-alarm rate with this probability, such as 0.95."),
]
UnknownLabel = Annotated[
    str | None, Option(help="Rows with this label form no class, and teach what is unknown.")
]
Split = Annotated[bool, Option("--split", help="Cut a scanner's batch into its documents.")]
Move = Annotated[bool, Option("--move", help="Remove each file once its copy is safe.")]
Host = Annotated[str, Option(help="The address to listen on.")]
Port = Annotated[int, Option(min=0, max=65535)]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report.")]
Inputs = Annotated[
    list[Path] | None,
    Argument(
        metavar="INPUT...",
        help="Tables, files, folders, mailboxes, or - for standard input.",
        callback=_expanded,
    ),
]
Preset = Annotated[str | None, method("default, best, topic, ahm, trusted, gnome.")]
Assignments = Annotated[
    list[str] | None, method("Any setting as KEY=VALUE, such as scorer.k=5.", "--set")
]


def reading(options: dict[str, Any]) -> ReadOptions:
    """Those of a command's options, as its `locals()` has them, that say how to read a table."""
    return cast(ReadOptions, {k: v for k, v in options.items() if k in ReadOptions.__annotations__})


def running(options: dict[str, Any]) -> dict[str, Any]:
    """Those that say how to open a detector."""
    return {name: value for name, value in options.items() if name in _RUNNING}


def load(folder: Path, options: dict[str, Any]) -> "Detector":
    from noneof import Detector

    return Detector.load(folder, **running(options))


def caps_from(flags: list[str]) -> dict[Label | None, float]:
    caps: dict[Label | None, float] = {}
    for written in flags:
        name, _, share = written.rpartition("=")
        try:
            caps[name or None] = float(share)
        except ValueError:
            raise NoneofError(f"--max-error is {written!r}. Give 0.01, or CLASS=0.001.") from None
    return caps


def settings_from(flags: dict[str, object], assignments: list[str] | None) -> dict[str, Any]:
    """Flags and `--set` pairs, whose keys may be dotted, as keywords for `Detector`."""
    pairs = [(key, value) for key, value in flags.items() if value is not None]
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals:
            raise NoneofError(
                f"--set {assignment} has no value. Write KEY=VALUE, as in scorer.k=5."
            )
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        pairs.append((key.strip().replace("-", "_"), value))
    settings: dict[str, Any] = {}
    for key, value in pairs:
        *parents, last = key.split(".")
        if (parents or [last])[0] in _RUNNING:
            raise NoneofError(f"`{key}` is not saved with a detector. Use its own flag, not --set.")
        table = settings
        for parent in parents:
            if not isinstance(inner := table.setdefault(parent, {}), dict):
                inner = table[parent] = {"name": inner}
            table = inner
        if isinstance(table.get(last), dict) and isinstance(value, str):
            table, last = table[last], "name"
        table[last] = value
    return settings
