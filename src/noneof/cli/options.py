"""Options that several commands share."""

import inspect
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, cast

from typer import Argument, Option

from noneof.errors import NoneofError
from noneof.inputs.tables.columns import ReadOptions

if TYPE_CHECKING:
    from noneof import Detector

Command = TypeVar("Command", bound=Callable[..., None])


def _column(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel="Tables")


def _method(*names: str, help: str) -> Any:
    return Option(*names, help=help, rich_help_panel="Method")


DetectorFolder = Annotated[
    Path, Argument(metavar="DIR", help="A saved detector, or its Hugging Face name.")
]
Data = Annotated[
    Path, Argument(metavar="DATA", help="A table, or a folder with a subfolder per class.")
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to save the detector in.")]

_SHARED: dict[str, tuple[Any, Any, object]] = {
    "text_column": (
        list[str] | None,
        _column("The column that holds the text. Repeat it to join several."),
        None,
    ),
    "path_column": (str | None, _column("The column that names each row's file."), None),
    "vector_column": (str | None, _column("The column that holds ready-made embeddings."), None),
    "sheet": (
        str | None,
        _column("The sheet of a workbook. Default: the one with the data."),
        None,
    ),
    "label_column": (str | None, _column("The column that holds the class."), None),
    "id_column": (str | None, _column("The column that identifies a row."), None),
    "group_column": (
        str | None,
        _column("Rows with one value here stay on one side of a split."),
        None,
    ),
    "no_labels": (bool, _column("Ignore any labels.", "--no-labels"), False),
    "whole_file": (
        bool,
        _column("A .txt file is one text, not one a line.", "--whole-file"),
        False,
    ),
    "encoding": (str | None, _column("Of text files, such as cp1251. Default: detect it."), None),
    "password": (str | None, Option(envvar="NONEOF_PASSWORD", help="Opens locked PDFs."), None),
    "device": (str, Option(help="auto, cpu, cuda or mps."), "auto"),
    "cache": (bool, Option("--cache/--no-cache", help="Keep features and OCR on disk."), True),
}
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
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report.")]
Inputs = Annotated[
    list[Path] | None,
    Argument(metavar="INPUT...", help="Tables, files, folders, or - for standard input."),
]

Model = Annotated[str | None, _method(help="A Hugging Face model's name, or a folder.")]
Finetune = Annotated[
    bool | None, _method("--finetune/--no-finetune", help="Train the model on DATA.")
]
OwnHead = Annotated[
    bool | None,
    _method("--own-head/--no-own-head", help="Keep the model's own classifier, if any."),
]
Passes = Annotated[
    str | None,
    _method(help="plain, ahm, random-ahm, learned-gates, dropout, dropout-ahm, input-mask."),
]
Fold = Annotated[
    bool | None,
    _method("--fold/--no-fold", help="Run the masks as one pass. Default: if it agrees."),
]
Pooling = Annotated[str | None, _method(help="cls, mean, avg-avg, layer-mean, last-k, weighted.")]
Scorer = Annotated[
    str | None,
    _method(
        help="msp, max-logit, energy, kl-matching, gradnorm, knn, knn-ratio, class-knn, kernel-ridge, "
        "mahalanobis, class-mahalanobis, relative-mahalanobis, residual, vim, "
        "neco, irw, mask-variance, or module:Class."
    ),
]
Preset = Annotated[str | None, _method(help="default, best, topic, ahm, trusted, gnome.")]
Precision = Annotated[
    str | None, _method(help="auto, float32, int8 or int8-text (CPU), or half (GPU).")
]
ConfigFile = Annotated[Path | None, _method(help="A TOML file, as `noneof config` prints it.")]
Assignments = Annotated[
    list[str] | None, _method("--set", help="Any setting as KEY=VALUE, such as scorer.k=5.")
]


def shares(*names: str) -> Callable[[Command], Command]:
    """Gives a command these options too. They arrive in its `**shared`."""

    def add_options(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        keyword = inspect.Parameter.KEYWORD_ONLY
        added = [
            inspect.Parameter(name, keyword, default=default, annotation=Annotated[kind, option])
            for name, (kind, option, default) in _SHARED.items()
            if name in names
        ]
        vars(command)["__signature__"] = inspect.Signature([*own, *added])
        return command

    return add_options


def reading(shared: dict[str, Any]) -> ReadOptions:
    return cast(ReadOptions, {name: value for name, value in shared.items() if name not in RUNNING})


def running(shared: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in shared.items() if name in RUNNING}


def load(folder: Path, shared: dict[str, Any]) -> "Detector":
    from noneof import Detector

    return Detector.load(folder, **running(shared))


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
        if (parents or [last])[0] in ("device", "cache", "password"):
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
