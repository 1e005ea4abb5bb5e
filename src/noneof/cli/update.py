from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from noneof.cli import options as o
from noneof.cli.summary import print_summary
from noneof.errors import NoneofError
from noneof.inputs.example import Label
from noneof.inputs.labels import label_key


def _edit(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=f"{help} Repeatable.", rich_help_panel="Edits")


@o.shares(*o.LABELLED, "group_column")
def update(
    folder: o.DetectorFolder,
    out: o.Out,
    data: Annotated[
        Path | None, Argument(metavar="[DATA]", help="A table, or a folder of classes.")
    ] = None,
    unknown_label: o.UnknownLabel = None,
    rename: Annotated[
        list[str] | None, _edit("OLD=NEW", "Rename a class, or merge it into another.")
    ] = None,
    retire: Annotated[list[str] | None, _edit("CLASS", "Drop a class with its rows.")] = None,
    forget: Annotated[list[str] | None, _edit("ID", "Remove a row, and empty the cache.")] = None,
    forget_group: Annotated[list[str] | None, _edit("VALUE", "Forget a group's rows.")] = None,
    remove_cap: Annotated[
        bool, Option("--remove-cap", help="Drop the cap on errors.", rich_help_panel="Edits")
    ] = False,
    **shared: Any,
) -> None:
    """Add examples, classes and corrections, or edit those so far, without the old data."""
    detector = o.load(folder, shared)
    updated = detector.update(
        data,
        unknown_label=unknown_label,
        rename=dict(_old_and_new(pair, detector.classes) for pair in rename or ()),
        retire=retire or (),
        forget=forget or (),
        forget_group=forget_group or (),
        remove_cap=remove_cap,
        out=out,
        **o.reading(shared),
    )
    print_summary(updated.summary(), out)


def _old_and_new(pair: str, classes: list[Label]) -> tuple[Label, Label]:
    """A name may have an = of its own."""
    cuts = [(pair[:n], pair[n + 1 :].strip()) for n, letter in enumerate(pair) if letter == "="]
    if not cuts:
        raise NoneofError(f"--rename {pair} has no new name. Write OLD=NEW.")
    return next((cut for cut in cuts if label_key(cut[0]) in map(label_key, classes)), cuts[0])
