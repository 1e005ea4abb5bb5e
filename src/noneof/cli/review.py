from pathlib import Path
from typing import Annotated, Any

from typer import Option

from noneof.cli import options as o
from noneof.errors import NoneofError


@o.shares(*o.UNLABELLED, "id_column")
def review(
    folder: o.DetectorFolder,
    out: Annotated[
        Path, Option(metavar="TABLE", help="A .csv file for the answers, for `update`.")
    ],
    inputs: o.Inputs = None,
    host: Annotated[
        str, Option(help="On any but loopback, the address gets a secret.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    **shared: Any,
) -> None:
    """Label the inputs that need a person, on a local page."""
    if not inputs:
        raise NoneofError("There is nothing to review. Give a file or folder.")
    detector = o.load(folder, shared)
    detector.review(*inputs, out=out, host=host, port=port, **o.reading(shared))
