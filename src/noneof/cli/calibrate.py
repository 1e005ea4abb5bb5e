from typing import Annotated

from typer import Option

from noneof.cli import options as o
from noneof.cli.summary import print_summary


def calibrate(
    folder: o.DetectorFolder,
    data: o.Data,
    out: o.Out,
    false_alarm: o.FalseAlarm = None,
    guarantee: o.Guarantee = None,
    max_error: Annotated[
        list[str] | None,
        Option(
            metavar="[CLASS=]SHARE",
            help="Instead of the threshold, cap the errors among what is filed without review.",
        ),
    ] = None,
    unknown_label: Annotated[
        str | None, Option(help="The label of rows of no known class.")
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
    no_labels: o.NoLabels = False,
    encoding: o.Encoding = None,
    password: o.Password = None,
    device: o.Device = "auto",
    cache: o.Cache = True,
) -> None:
    """Reset the threshold on fresh known inputs, with no refit, or cap the errors."""
    options = locals()
    detector = o.load(folder, options)
    fresh = detector.calibrate(
        data,
        false_alarm=false_alarm,
        guarantee=guarantee,
        max_error=o.caps_from(max_error) if max_error else None,
        unknown_label=unknown_label,
        out=out,
        **o.reading(options),
    )
    print_summary(fresh.summary(), out)
