"""Options that several commands share."""

import inspect
import sys
import tomllib
from collections.abc import Callable, Iterable
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, cast

from typer import Argument, Option

from noneof.errors import NoneofError
from noneof.inputs.example import Label
from noneof.inputs.tables.columns import ReadOptions

if TYPE_CHECKING:
    from noneof import Detector

Command = TypeVar("Command", bound=Callable[..., None])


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


def _shared(
    text_column: Annotated[
        list[str] | None, _column("The column that holds the text. Repeat it to join several.")
    ] = None,
    path_column: Annotated[str | None, _column("The column that names each row's file.")] = None,
    vector_column: Annotated[
        str | None, _column("The column that holds ready-made embeddings.")
    ] = None,
    sheet: Annotated[
        str | None, _column("The sheet of a workbook. Default: the one with the data.")
    ] = None,
    label_column: Annotated[str | None, _column("The column that holds the class.")] = None,
    id_column: Annotated[str | None, _column("The column that identifies a row.")] = None,
    group_column: Annotated[
        str | None, _column("Rows with one value here stay on one side of a split.")
    ] = None,
    no_labels: Annotated[bool, _column("Ignore any labels.", "--no-labels")] = False,
    whole_file: Annotated[
        bool, _column("A .txt file is one text, not one a line.", "--whole-file")
    ] = False,
    encoding: Annotated[
        str | None, _column("Of text files, such as cp1251. Default: detect it.")
    ] = None,
    password: Annotated[
        str | None, Option(envvar="NONEOF_PASSWORD", help="Opens locked PDFs.")
    ] = None,
    device: Annotated[str, Option(help="auto, cpu, cuda or mps.")] = "auto",
    cache: Annotated[bool, Option(help="Keep features and OCR on disk.")] = True,
) -> None:
    """Never called: `shares` lends these parameters to the commands."""


RUNNING = ("password", "device", "cache")
READING = ("text_column", "path_column", "vector_column", "sheet", "encoding", *RUNNING)
LABELLED = (*READING, "label_column", "id_column")
UNLABELLED = (*READING, "whole_file")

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
Host = Annotated[str, Option(help="Any address but loopback needs NONEOF_API_KEY.")]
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


def shares(*names: str, flags: Iterable[inspect.Parameter] = ()) -> Callable[[Command], Command]:
    """Gives a command these options too, after any `flags`. They arrive in its `**shared`."""

    def add_options(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        added = [p for p in inspect.signature(_shared).parameters.values() if p.name in names]
        vars(command)["__signature__"] = inspect.Signature([*own, *flags, *added])
        return command

    return add_options


def reading(shared: dict[str, Any]) -> ReadOptions:
    return cast(ReadOptions, {name: value for name, value in shared.items() if name not in RUNNING})


def running(shared: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in shared.items() if name in RUNNING}


def load(folder: Path, shared: dict[str, Any]) -> "Detector":
    from noneof import Detector

    return Detector.load(folder, **running(shared))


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
        if (parents or [last])[0] in RUNNING:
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
