from pathlib import Path
from typing import Annotated, Any

from typer import Option

from noneof.cli import options as o
from noneof.cli.summary import print_summary

_PANEL: dict[str, Any] = {"rich_help_panel": "Documents"}


@o.shares(*o.LABELLED, "group_column", "no_labels")
def fit(
    data: o.Data,
    out: o.Out,
    calibration: Annotated[
        Path | None, Option(metavar="DATA", help="Known inputs to set the threshold by.")
    ] = None,
    doubts: Annotated[
        Path | None,
        Option(metavar="TABLE", help="List the rows whose label seems wrong, for `review`."),
    ] = None,
    false_alarm: o.FalseAlarm = None,
    guarantee: o.Guarantee = None,
    unknown_label: o.UnknownLabel = None,
    seed: Annotated[int | None, Option(help="Decides splits, masks and training.")] = None,
    examples: Annotated[
        bool | None, Option("--examples/--no-examples", help="Keep excerpts, for explanations.")
    ] = None,
    nested: Annotated[
        bool, Option("--nested", help="A folder inside a class's folder is a class of its own.")
    ] = False,
    model: o.Model = None,
    finetune: o.Finetune = None,
    own_head: o.OwnHead = None,
    passes: o.Passes = None,
    fold: o.Fold = None,
    pooling: o.Pooling = None,
    scorer: o.Scorer = None,
    preset: o.Preset = None,
    config: o.ConfigFile = None,
    precision: o.Precision = None,
    assignments: o.Assignments = None,
    per_page: Annotated[
        bool, Option("--per-page", help="Judge each page alone.", **_PANEL)
    ] = False,
    max_pages: Annotated[
        int | None, Option(help="Pages read of a file; 5 unless set.", **_PANEL)
    ] = None,
    ocr: Annotated[str | None, Option(help="rapidocr, tesseract or none.", **_PANEL)] = None,
    language: Annotated[
        str | None, Option(help="Read scans with Tesseract, such as rus or eng+ara.", **_PANEL)
    ] = None,
    vision_model: Annotated[
        str | None, Option(help="The page image's encoder, or none.", **_PANEL)
    ] = None,
    **shared: Any,
) -> None:
    """Fit a detector on labelled examples."""
    from noneof import Detector

    flags: dict[str, object] = {
        "false_alarm": false_alarm,
        "guarantee": guarantee,
        "unknown_label": unknown_label,
        "seed": seed,
        "examples": examples,
        "nested": nested or None,
        "model": model,
        "finetune": finetune,
        "own_head": own_head,
        "passes": passes,
        "passes.fold": fold,
        "pooling": pooling,
        "scorer": scorer,
        "precision": precision,
        "preset": preset,
        "config": config,
        "documents.per_page": per_page or None,
        "documents.max_pages": max_pages,
        "documents.ocr": ocr,
        "documents.language": language,
        "documents.vision_model": vision_model,
    }
    settings = o.settings_from(flags, assignments)
    detector = Detector(**settings, **o.running(shared))
    detector.fit(data, calibration=calibration, doubts=doubts, out=out, **o.reading(shared))
    print_summary(detector.summary(), out, methods=True)
