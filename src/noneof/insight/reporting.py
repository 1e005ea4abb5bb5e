"""Evaluates or monitors, and writes the files that were asked for. Their places are checked first."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from noneof.errors import recording_notices
from noneof.inputs.example import Example
from noneof.insight.evaluation import evaluate
from noneof.insight.monitor import check_new_table, monitor
from noneof.model.judge import Judge


def evaluation(
    judge: Judge, known: Iterable[Example], unknown: Iterable[Example] | None, report: Path | None
) -> dict[str, Any]:
    with recording_notices() as notices:
        found = evaluate(judge, known, unknown)
    if report:
        from noneof.insight.report import write_evaluation

        write_evaluation(judge.state, found, notices, report)
    return found.result


def monitoring(
    judge: Judge,
    examples: Iterable[Example],
    false_discovery: float | None,
    table: str | os.PathLike[str] | None,
    report: Path | None,
) -> dict[str, Any]:
    if table is not None:
        check_new_table(Path(table))
    with recording_notices() as notices:
        found = monitor(judge, examples, false_discovery)
    written = os.fspath(table) if table is not None and found.picked else None
    if written:
        found.write_table(Path(written))
    if report:
        from noneof.insight.report import write_monitoring

        write_monitoring(found, notices, report)
    return found.result | {"out": written}
