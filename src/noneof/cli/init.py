import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from noneof.cli import options as o
from noneof.cli.status import print_forecast, print_groups, print_headline
from noneof.support.output import printable


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="The workspace's new folder.")],
    data: Annotated[
        Path | None, Option(metavar="LABELLED", help="A table, or a folder with one per class.")
    ] = None,
    detector: Annotated[
        Path | None, Option(metavar="DIR", help="A fitted detector, in place of --data.")
    ] = None,
    classes: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="To start without labels: a class on each line, as NAME: DESCRIPTION.",
        ),
    ] = None,
    inbox: Annotated[
        Path | None,
        Option(
            metavar="PLACE",
            help="A folder, imaps://user@host/INBOX, paperless+https://host, or a repository's address "
            "after github+ or gitea+.",
        ),
    ] = None,
    into: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Gets a subfolder for each class. Default: DIR/filed."),
    ] = None,
    max_error: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]SHARE",
            help="The share that may be misfiled, in all or in a field or class; 0.05 unless set.",
        ),
    ] = None,
    audit: Annotated[float, Option(help="The share of filed items that a person checks.")] = 0.1,
    move: o.Move = False,
    split: o.Split = False,
    template: Annotated[
        str | None,
        Option(help="Makes each file's path, as in {type}/{correspondent}/{date} {name}."),
    ] = None,
    seed: Annotated[int, Option(help="Draws the audits.")] = 0,
    model: Annotated[str | None, Option(help="A Hugging Face model's name, or a folder.")] = None,
    vision_model: Annotated[str | None, Option(help="The page image's encoder, or none.")] = None,
    false_alarm: o.FalseAlarm = None,
    unknown_label: o.UnknownLabel = None,
    nested: o.Nested = None,
    date_column: o.DateColumn = None,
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
    """Make a workspace, which files, asks, learns and keeps a cap on errors."""
    options = locals()
    from noneof import Workspace

    workspace = Workspace.create(
        folder,
        detector=detector,
        data=data,
        classes=classes,
        inbox=inbox,
        into=into,
        max_error=o.caps_from(max_error or []),
        audit=audit,
        move=move,
        split=split,
        template=template,
        seed=seed,
        unknown_label=unknown_label,
        nested=nested,
        model=model,
        vision_model=vision_model,
        false_alarm=false_alarm,
        date_column=date_column,
        **o.running(options),
        **o.reading(options),
    )
    found = workspace.status()
    sizes = [f"{len(own['classes'])} for {name}" for name, own in found.get("fields", {}).items()]
    made = (
        f"these classes: {', '.join(sizes)}"
        if sizes
        else f"{len(workspace.detector.classes)} classes"
    )
    print(printable(f"Made the workspace {folder}, with {made}."))
    if found["items"]:
        print_headline(found)
        print_groups(found)
    else:
        print_forecast(found)
        for warning in found["warnings"]:
            print(printable(f"Warning: {warning}"))
    print(printable(f"Start it with: noneof run {shlex.quote(str(folder))}"))
