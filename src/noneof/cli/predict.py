from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from noneof.batch.writers import Format
from noneof.cli import options as o
from noneof.errors import NoneofError, log


class Engine(StrEnum):
    local = "local"
    ray = "ray"


def predict(
    folder: o.DetectorFolder,
    inputs: o.Inputs = None,
    text: Annotated[list[str] | None, Option(help="A text to judge. Repeatable.")] = None,
    format: Annotated[
        Format | None, Option(help="Default: by the name of --out, else table.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the rows to a file. A killed run resumes.")
    ] = None,
    false_alarm: o.FalseAlarm = None,
    guarantee: o.Guarantee = None,
    explain: Annotated[bool, Option("--explain", help="Add the reasons for each verdict.")] = False,
    top: Annotated[int, Option(min=0, help="Add so many of the likeliest classes.")] = 0,
    keep_columns: Annotated[
        bool, Option("--keep-columns", help="Carry the input's columns into the output.")
    ] = False,
    split: o.Split = False,
    engine: Annotated[Engine, Option(help="Run in this process, or on Ray Data.")] = Engine.local,
    ray_address: Annotated[
        str | None, Option(help="A cluster to join. Default: start one.")
    ] = None,
    text_column: o.TextColumn = None,
    path_column: o.PathColumn = None,
    vector_column: o.VectorColumn = None,
    sheet: o.Sheet = None,
    context_column: o.ContextColumn = None,
    id_column: o.IdColumn = None,
    whole_file: o.WholeFile = False,
    encoding: o.Encoding = None,
    password: o.Password = None,
    device: o.Device = "auto",
    cache: o.Cache = True,
) -> None:
    """Give each input a class, or say that it is unknown."""
    options = locals()
    if not inputs and not text:
        raise NoneofError("There is nothing to judge. Give a file or folder, - or --text.")
    detector = o.load(folder, options)
    counts = detector.write(
        *(inputs or ()),
        text or [],
        out=out,
        format=format,
        false_alarm=false_alarm,
        guarantee=guarantee,
        explain=explain,
        top=top,
        split=split,
        keep_columns=keep_columns,
        engine=engine,
        ray_address=ray_address,
        **o.reading(options),
    )
    cut = counts.pop("truncated")
    totals = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    log.info(f"{totals}; {cut:,} read in part" if cut else totals)
