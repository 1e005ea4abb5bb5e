"""Evaluates or monitors, and writes the files that were asked for. Their places are checked first."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from noneof.detector.insight.evaluation import evaluate
from noneof.detector.insight.field_evaluation import evaluate_fields
from noneof.detector.insight.monitor import check_new_table, monitor
from noneof.detector.model.judge import Judge
from noneof.detector.model.state import State
from noneof.errors import recording_notices
from noneof.inputs.example import Example
from noneof.inputs.fields import of_field


@dataclass(frozen=True)
class ReportFile:
    path: Path
    #: Names the detector and the data.
    subject: str

    @classmethod
    def on(cls, path: Path, state: State, folder: Path | None, inputs: Iterable[object]) -> Self:
        given = (each for each in inputs if each is not None)
        data = (os.fspath(e) if isinstance(e, os.PathLike) else "inputs from Python" for e in given)
        detector = f"{folder.name} ({state.fingerprint})" if folder else state.fingerprint
        return cls(path, f"The detector {detector}, on {' and '.join(dict.fromkeys(data))}")


def evaluation(
    judge: Judge,
    known: Iterable[Example],
    unknown: Iterable[Example] | None,
    report: ReportFile | None,
) -> dict[str, Any]:
    state, examples = judge.state, list(known)
    with recording_notices() as notices:
        found = evaluate(judge, of_field(examples, state.fields[0], state.fields), unknown)
    if state.has_fields:
        found.result["fields"] = evaluate_fields(judge, examples)
    if report:
        from noneof.detector.insight.report import write_evaluation

        write_evaluation(judge.state, found, report.subject, notices, report.path)
    return found.result


def monitoring(
    judge: Judge,
    examples: Iterable[Example],
    false_discovery: float | None,
    table: str | os.PathLike[str] | None,
    report: ReportFile | None,
) -> dict[str, Any]:
    if table is not None:
        check_new_table(Path(table))
    with recording_notices() as notices:
        found = monitor(judge, examples, false_discovery)
    written = os.fspath(table) if table is not None and found.picked else None
    if written:
        found.write_table(Path(written))
    if report:
        from noneof.detector.insight.report import write_monitoring

        write_monitoring(found, report.subject, notices, report.path)
    return found.result | {"out": written}
