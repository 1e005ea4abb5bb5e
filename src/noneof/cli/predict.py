import errno
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from enum import StrEnum
from functools import partial
from itertools import chain, tee
from pathlib import Path
from typing import Annotated

from typer import Option

from noneof.cli import options as o
from noneof.cli.verdicts import Format, choose_format, write_verdicts
from noneof.errors import NoneofError, log
from noneof.verdict import Row, fields_of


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
    whole_file: o.WholeFile = False,
    engine: Annotated[Engine, Option(help="Run in this process, or on Ray Data.")] = Engine.local,
    ray_address: Annotated[
        str | None, Option(help="A cluster to join. Default: start one.")
    ] = None,
    text_column: o.TextColumn = None,
    path_column: o.PathColumn = None,
    id_column: o.IdColumn = None,
    password: o.Password = None,
    device: o.Device = "auto",
    cache: o.UseCache = True,
) -> None:
    """Give each input a class, or say that it is unknown."""
    from noneof import Detector
    from noneof.batch.job import Job
    from noneof.batch.journal import Journal, Judge
    from noneof.batch.on_ray import connected, judge_on_ray
    from noneof.inputs.sources import from_python, read_several
    from noneof.inputs.tables.columns import Columns
    from noneof.storage.folder import checksum_of
    from noneof.storage.hub import locate

    if not inputs and not text:
        raise NoneofError("There is nothing to judge. Give a file or folder, - or --text.")
    if ray_address and engine is not Engine.ray:
        raise NoneofError("--ray-address applies to Ray only. Add --engine ray.")
    chosen = choose_format(format, out, [folder, *(inputs or ())])
    detector = Detector.load(
        folder := locate(folder), device=device, cache=cache, password=password
    )
    fitted = detector._fitted
    fitted.cutoff(false_alarm, guarantee)  # Refuses a wrong rate before any input is read.
    files = fitted.kind != "text"
    columns = Columns(
        text_column, id=id_column, path=path_column, labels="ignored", prefer_files=files
    )
    given = read_several(inputs or [], columns, whole_file=whole_file)
    examples = fitted.extractor.loader.prepare(chain(given, from_python(text or [], columns)))
    job = Job(
        folder.absolute(),
        checksum_of(folder),
        device,
        cache,
        false_alarm,
        guarantee,
        explain,
        password,
    )
    counts: Counter[str] = Counter()
    with ExitStack() as stack:
        judge: Judge = partial(job.rows, detector)
        if engine is Engine.ray:
            stack.enter_context(connected(ray_address))
            judge = partial(judge_on_ray, job, fitted.kind)
        texts = None
        stack.enter_context(_writing(out))
        if out and not (out.exists() and not out.is_file()):
            journal = Journal(out, f"{job.checksum} {false_alarm} {guarantee} {explain} {password}")
            stack.enter_context(journal.locked())
            journal.complete(examples, judge)
            verdicts = journal.rows()
        else:
            if chosen is Format.table and not files:
                examples, copies = tee(examples)
                texts = (example.text or "" for example in copies)
            verdicts = judge(examples)
        write_verdicts(
            _counted(verdicts, counts), fields_of(fitted.kind, explain), out, chosen, texts
        )
        sys.stdout.flush()
    totals = ", ".join(
        f"{counts[status]:,} {status}" for status in ("known", "unknown", "unreadable")
    )
    log.info(totals + (f"; {counts['cut']:,} read in part" if counts["cut"] else ""))


@contextmanager
def _writing(out: Path | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise NoneofError(
            f"{out or 'The output'} could not be written ({error.strerror}). Free some space, and "
            f"run the same command again{' to go on from there' * bool(out)}."
        ) from error


def _counted(verdicts: Iterable[Row], counts: Counter[str]) -> Iterator[Row]:
    for verdict in verdicts:
        counts[verdict["status"]] += 1
        counts["cut"] += verdict["truncated"]
        yield verdict
