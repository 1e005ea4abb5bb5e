from pathlib import Path
from typing import Annotated, Any

from typer import Option

from noneof.cli import options as o
from noneof.cli.summary import print_summary


def _documents(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel="Documents")


# The flags that stand for a setting of the same name.
_SAME = "false_alarm guarantee unknown_label seed examples nested model finetune own_head passes pooling"
_SAME += " scorer preset config precision"
# The flags whose setting has another name.
_KEYS = {
    "fold": "passes.fold",
    "per_page": "documents.per_page",
    "max_pages": "documents.max_pages",
    "ocr": "documents.ocr",
    "language": "documents.language",
    "vision_model": "documents.vision_model",
}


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
    examples: Annotated[bool | None, Option(help="Keep excerpts, for explanations.")] = None,
    nested: o.Nested = None,
    model: Annotated[str | None, o.method("A Hugging Face model's name, or a folder.")] = None,
    finetune: Annotated[bool | None, o.method("Train the model on DATA.")] = None,
    own_head: Annotated[bool | None, o.method("Keep the model's own classifier, if any.")] = None,
    passes: Annotated[
        str | None,
        o.method("plain, ahm, random-ahm, learned-gates, dropout, dropout-ahm, input-mask."),
    ] = None,
    fold: Annotated[
        bool | None, o.method("Run the masks as one pass. Default: if it agrees.")
    ] = None,
    pooling: Annotated[
        str | None, o.method("cls, mean, avg-avg, layer-mean, last-k, weighted.")
    ] = None,
    scorer: Annotated[
        str | None,
        o.method(
            "msp, max-logit, energy, kl-matching, gradnorm, knn, knn-ratio, class-knn, kernel-ridge, "
            "mahalanobis, class-mahalanobis, relative-mahalanobis, residual, vim, "
            "neco, irw, mask-variance, or module:Class."
        ),
    ] = None,
    preset: o.Preset = None,
    config: Annotated[Path | None, o.method("A TOML file, as `noneof config` prints it.")] = None,
    precision: Annotated[
        str | None, o.method("auto, float32, int8 or int8-text (CPU), or half (GPU).")
    ] = None,
    assignments: o.Assignments = None,
    per_page: Annotated[bool | None, _documents("Judge each page alone.", "--per-page")] = None,
    max_pages: Annotated[int | None, _documents("Pages read of a file; 5 unless set.")] = None,
    ocr: Annotated[str | None, _documents("rapidocr, tesseract or none.")] = None,
    language: Annotated[
        str | None, _documents("Read scans with Tesseract, such as rus or eng+ara.")
    ] = None,
    vision_model: Annotated[str | None, _documents("The page image's encoder, or none.")] = None,
    text_column: o.TextColumn = None,
    path_column: o.PathColumn = None,
    vector_column: o.VectorColumn = None,
    sheet: o.Sheet = None,
    label_column: o.LabelColumn = None,
    tags_column: o.TagsColumn = None,
    context_column: o.ContextColumn = None,
    id_column: o.IdColumn = None,
    group_column: o.GroupColumn = None,
    no_labels: o.NoLabels = False,
    encoding: o.Encoding = None,
    password: o.Password = None,
    device: o.Device = "auto",
    cache: o.Cache = True,
) -> None:
    """Fit a detector on labelled examples."""
    options = locals()
    from noneof import Detector

    flags = {_KEYS.get(name, name): options[name] for name in (*_SAME.split(), *_KEYS)}
    settings = o.settings_from(flags, assignments)
    detector = Detector(**settings, **o.running(options))
    detector.fit(data, calibration=calibration, doubts=doubts, out=out, **o.reading(options))
    print_summary(detector.summary(), out, methods=True)
