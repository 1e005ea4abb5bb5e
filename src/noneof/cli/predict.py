import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, tee
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from noneof.cli import options as o
from noneof.cli.verdicts import Format, choose_format, open_output, write_verdicts
from noneof.errors import NoneofError, log
from noneof.verdict import Verdict


def predict(
    folder: o.DetectorFolder,
    inputs: Annotated[
        list[Path] | None,
        Argument(metavar="INPUT...", help="Tables, files, folders, or - for standard input."),
    ] = None,
    text: Annotated[list[str] | None, Option(help="A text to judge. Repeatable.")] = None,
    format: Annotated[
        Format | None, Option(help="Default: by the name of --out, else table.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the rows to a file.")] = None,
    false_alarm: o.FalseAlarm = None,
    guarantee: o.Guarantee = None,
    whole_file: Annotated[
        bool, Option("--whole-file", help="A .txt file is one text, not one for each line.")
    ] = False,
    text_column: o.TextColumn = None,
    path_column: o.PathColumn = None,
    id_column: o.IdColumn = None,
    password: o.Password = None,
    device: o.Device = "auto",
    cache: o.UseCache = True,
) -> None:
    """Give each input a class, or say that it is unknown."""
    from noneof import Detector
    from noneof.inputs.sources import from_python, read_several
    from noneof.inputs.tables.columns import Columns

    if not inputs and not text:
        raise NoneofError("There is nothing to judge. Give a file or folder, - or --text.")
    chosen = choose_format(format, out, [folder, *(inputs or ())])
    detector = Detector.load(folder, device=device, cache=cache, password=password)
    kind = detector.summary()["kind"]
    columns = Columns(
        text_column, id=id_column, path=path_column, labels="ignored", prefer_files=kind != "text"
    )
    examples = chain(
        read_several(inputs or [], columns, whole_file=whole_file), from_python(text or [], columns)
    )
    shown = None
    if chosen is Format.table and kind == "text":
        examples, copies = tee(examples)  # type: ignore[assignment]
        shown = (example.text or "" for example in copies)
    verdicts = detector.stream(examples, false_alarm=false_alarm, guarantee=guarantee)
    counts: Counter[str] = Counter()
    with open_output(out) as file:
        write_verdicts(
            _counted(verdicts, counts), file, chosen, documents=kind == "documents", texts=shown
        )
    sys.stdout.flush()
    totals = ", ".join(
        f"{counts[status]:,} {status}" for status in ("known", "unknown", "unreadable")
    )
    log.info(totals + (f"; {counts['cut']:,} read in part" if counts["cut"] else ""))


def _counted(verdicts: Iterable[Verdict], counts: Counter[str]) -> Iterator[Verdict]:
    for verdict in verdicts:
        counts[verdict.status] += 1
        counts["cut"] += verdict.truncated
        yield verdict
