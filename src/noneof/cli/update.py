from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from noneof.cli import options as o
from noneof.cli.status import print_headline
from noneof.cli.summary import print_summary
from noneof.errors import NoneofError
from noneof.inputs.example import Label
from noneof.inputs.folders import is_workspace
from noneof.inputs.labels import label_key

if TYPE_CHECKING:
    from noneof import Workspace

Flags = dict[str, list[str] | None]


def _edit(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=f"{help} Repeatable.", rich_help_panel="Edits")


def update(
    folder: o.DetectorFolder,
    data: Annotated[
        Path | None, Argument(metavar="[DATA]", help="A table, or a folder of classes.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where to save the detector. A workspace needs none."),
    ] = None,
    unknown_label: o.UnknownLabel = None,
    rename: Annotated[
        list[str] | None, _edit("OLD=NEW", "Rename a class, or merge it into another.")
    ] = None,
    retire: Annotated[list[str] | None, _edit("CLASS", "Drop a class with its rows.")] = None,
    field: Annotated[
        str | None,
        Option(help="The field of those classes, if several have them.", rich_help_panel="Edits"),
    ] = None,
    forget: Annotated[list[str] | None, _edit("ID", "Remove a row, and empty the cache.")] = None,
    forget_group: Annotated[list[str] | None, _edit("VALUE", "Forget a group's rows.")] = None,
    remove_cap: Annotated[
        bool, Option("--remove-cap", help="Drop the cap on errors.", rich_help_panel="Edits")
    ] = False,
    version: Annotated[
        int | None, Option(help="Put this version of a workspace to work, and pause its learning.")
    ] = None,
    text_column: o.TextColumn = None,
    path_column: o.PathColumn = None,
    vector_column: o.VectorColumn = None,
    sheet: o.Sheet = None,
    label_column: o.LabelColumn = None,
    tags_column: o.TagsColumn = None,
    context_column: o.ContextColumn = None,
    id_column: o.IdColumn = None,
    group_column: o.GroupColumn = None,
    encoding: o.Encoding = None,
    password: o.Password = None,
    device: o.Device = "auto",
    cache: o.Cache = True,
) -> None:
    """Add examples, classes and corrections, or edit those so far. A workspace learns its answers."""
    options = locals()
    from noneof import Workspace

    edits = {"retire": retire, "forget": forget, "forget_group": forget_group, "rename": rename}
    if out is None:
        if not is_workspace(folder):
            raise NoneofError(f"{folder} is no workspace, so give --out a folder to save in.")
        if data or unknown_label or remove_cap:
            raise NoneofError("A workspace learns from its answers. For anything else, give --out.")
        _update_workspace(Workspace(folder, **o.running(options)), edits, field, version)
        return
    if version is not None:
        raise NoneofError("--version changes a workspace in place. Drop --out.")
    detector = o.load(folder, options)
    updated = detector.update(
        data,
        unknown_label=unknown_label,
        remove_cap=remove_cap,
        field=field,
        out=out,
        **_keywords(edits, detector.classes),
        **o.reading(options),
    )
    print_summary(updated.summary(), out)


def _update_workspace(
    workspace: "Workspace", edits: Flags, field: str | None, version: int | None
) -> None:
    if version is not None:
        workspace.use_version(version)
    if any(edits.values()):
        workspace.update(field=field, **_keywords(edits, workspace.detector.classes))
    elif version is None:
        workspace.learn()
    print_headline(workspace.status())


def _keywords(edits: Flags, classes: list[Label]) -> dict[str, Any]:
    rename = dict(_old_and_new(pair, classes) for pair in edits["rename"] or ())
    return {name: values or () for name, values in edits.items()} | {"rename": rename}


def _old_and_new(pair: str, classes: list[Label]) -> tuple[Label, Label]:
    """A name may have an = of its own."""
    cuts = [(pair[:n], pair[n + 1 :].strip()) for n, letter in enumerate(pair) if letter == "="]
    if not cuts:
        raise NoneofError(f"--rename {pair} has no new name. Write OLD=NEW.")
    return next((cut for cut in cuts if label_key(cut[0]) in map(label_key, classes)), cuts[0])
