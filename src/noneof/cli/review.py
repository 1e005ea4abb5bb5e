from pathlib import Path
from typing import Annotated

from typer import Option

from noneof.cli import options as o
from noneof.errors import NoneofError


def review(
    folder: o.DetectorFolder,
    out: Annotated[
        Path, Option(metavar="TABLE", help="A .csv file for the answers, for `update`.")
    ],
    inputs: o.Inputs = None,
    host: o.Host = "127.0.0.1",
    port: o.Port = 8000,
    text_column: o.TextColumn = None,
    path_column: o.PathColumn = None,
    vector_column: o.VectorColumn = None,
    sheet: o.Sheet = None,
    id_column: o.IdColumn = None,
    whole_file: o.WholeFile = False,
    encoding: o.Encoding = None,
    password: o.Password = None,
    device: o.Device = "auto",
    cache: o.Cache = True,
) -> None:
    """Label the inputs that need a person, on a local page."""
    options = locals()
    if not inputs:
        raise NoneofError("There is nothing to review. Give a file or folder.")
    detector = o.load(folder, options)
    detector.review(*inputs, out=out, host=host, port=port, **o.reading(options))
