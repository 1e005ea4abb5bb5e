import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from noneof.cli import options as o
from noneof.cli.terminal import print_table
from noneof.support.output import percent, printable

_CLASSES_SHOWN = 15
_OF_A_FIELD = {
    "accuracy": "accuracy",
    "false_alarms": "false alarms",
    "precision": "right among the tags put",
    "recall": "true tags found",
    "micro_f1": "micro-F1",
    "whole_sets": "whole sets right",
    "found_at_5_wrong": "true tags found at 5% wrong",
}


def evaluate(
    folder: o.DetectorFolder,
    known: Annotated[Path, Option(metavar="DATA", help="Inputs of the known classes.")],
    unknown: Annotated[
        Path | None,
        Option(metavar="DATA", help="Other inputs. Without them, detection is estimated."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every class.")] = False,
    report: o.Report = None,
    false_alarm: o.FalseAlarm = None,
    guarantee: o.Guarantee = None,
    text_column: o.TextColumn = None,
    path_column: o.PathColumn = None,
    vector_column: o.VectorColumn = None,
    sheet: o.Sheet = None,
    label_column: o.LabelColumn = None,
    tags_column: o.TagsColumn = None,
    context_column: o.ContextColumn = None,
    id_column: o.IdColumn = None,
    no_labels: o.NoLabels = False,
    encoding: o.Encoding = None,
    password: o.Password = None,
    device: o.Device = "auto",
    cache: o.Cache = True,
) -> None:
    """Measure accuracy, false alarms and detection."""
    options = locals()
    detector = o.load(folder, options)
    result = detector.evaluate(
        known,
        unknown=unknown,
        report=report,
        false_alarm=false_alarm,
        guarantee=guarantee,
        **o.reading(options),
    )
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        _print(result)


def _print(result: dict[str, Any]) -> None:
    from noneof.detector.insight.evaluation import MEASURES

    print(f"{result['known']:,} known and {result['unknown']:,} unknown inputs")
    if result["estimate"]:
        print(
            "Detection is an estimate: known classes, held out in turn, stand in for unknown inputs."
        )
    rows = []
    for key, name in MEASURES.items():
        if result[key] is not None:
            guessed = result["estimate"] and key not in ("accuracy", "false_alarms")
            bounds = " to ".join(map(percent, result["intervals"].get(key, ())))
            rows.append([name, percent(result[key]), "estimate" if guessed else bounds])
    print_table(["measure", "value", "95% interval"], rows)
    for name, own in result.get("fields", {}).items():
        figures = (f"{_OF_A_FIELD[key]} {percent(own[key])}" for key in own if key != "rows")
        print(printable(f"\n{name}, on {own['rows']:,} rows: {', '.join(figures)}."))
    if filing := result["filing"]:
        print(
            f"\n{percent(filing['filed'])} would be filed without review, "
            f"and {percent(filing['misfiled'])} of those wrongly."
        )
        curve = [list(map(percent, row)) for row in filing["curve"][3::4]]
        print_table(["surest share filed", "errors"], curve)
    classes = sorted(result["per_class"].items(), key=lambda item: -item[1]["false_alarms"])
    if not classes:
        return
    print()
    if len(classes) > _CLASSES_SHOWN:
        print(
            f"The {_CLASSES_SHOWN} classes with most false alarms; --json has all {len(classes)}."
        )
    rows = [
        [name, str(found["rows"]), percent(found["accuracy"]), percent(found["false_alarms"])]
        for name, found in classes[:_CLASSES_SHOWN]
    ]
    print_table(["class", "rows", "accuracy", "false alarms"], rows)
