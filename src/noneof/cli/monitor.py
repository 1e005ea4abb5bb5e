import json
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from noneof.cli import options as o
from noneof.cli.terminal import print_table
from noneof.errors import NoneofError
from noneof.support.output import percent, printable


def monitor(
    folder: o.DetectorFolder,
    inputs: o.Inputs = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.csv", help="The table to label. Default: candidates.csv.")
    ] = None,
    report: o.Report = None,
    false_discovery: Annotated[
        float | None, Option(help="Flag so that this share of the flags is false, such as 0.1.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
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
    """Test a batch for drift, and group its unknowns into candidate classes."""
    options = locals()
    if not inputs:
        raise NoneofError("There is nothing to monitor. Give a file or folder, or -.")
    names = (Path(f"candidates{f'-{n}' * (n > 1)}.csv") for n in count(1))
    out = out or next(name for name in names if not name.exists())
    detector = o.load(folder, options)
    result = detector.monitor(
        *inputs, false_discovery=false_discovery, out=out, report=report, **o.reading(options)
    )
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        _print(result)


def _print(result: dict[str, Any]) -> None:
    print(
        f"{'Drift' if result['drift'] else 'No drift found'}: {result['alarms']:,} alarms in "
        f"{result['rows']:,} inputs ({result['unreadable']:,} unreadable), where "
        f"{result['expected_alarms']:,.0f} were expected (p = {result['drift_p_value']:.2g})."
    )
    print(f"About {percent(result['unknown_share'])} of the batch is unknown.")
    if rate := result["false_discovery"]:
        print(
            f"{result['flagged']:,} inputs are flagged at a false-discovery rate of {percent(rate)}."
        )
    if candidates := result["candidates"]:
        rows = [
            [str(n), str(c["rows"]), ", ".join(c["key_words"]), c["typical"][0]]
            for n, c in enumerate(candidates, 1)
        ]
        print_table(["candidate", "rows", "key words", "typical member"], rows)
    if table := result["out"]:
        print(printable(f"Fill in the label column of {table}, and pass it to `noneof update`."))
