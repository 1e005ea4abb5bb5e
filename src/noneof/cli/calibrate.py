from typing import Annotated, Any

from typer import Option

from noneof.cli import options as o
from noneof.cli.summary import print_summary


@o.shares(*o.LABELLED, "group_column", "no_labels")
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
    **shared: Any,
) -> None:
    """Reset the threshold on fresh known inputs, with no refit, or cap the errors."""
    detector = o.load(folder, shared)
    fresh = detector.calibrate(
        data,
        false_alarm=false_alarm,
        guarantee=guarantee,
        max_error=o.caps_from(max_error) if max_error else None,
        unknown_label=unknown_label,
        out=out,
        **o.reading(shared),
    )
    print_summary(fresh.summary(), out)
