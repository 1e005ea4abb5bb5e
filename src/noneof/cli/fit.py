import inspect
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from noneof.cli import options as o
from noneof.cli.summary import print_summary


def _documents(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel="Documents")


def _settings(
    false_alarm: o.FalseAlarm = None,
    guarantee: o.Guarantee = None,
    unknown_label: o.UnknownLabel = None,
    seed: Annotated[int | None, Option(help="Decides splits, masks and training.")] = None,
    examples: Annotated[bool | None, Option(help="Keep excerpts, for explanations.")] = None,
    nested: Annotated[
        bool | None,
        Option(help="A folder inside a class's folder is a class of its own. Default: it is."),
    ] = None,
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
) -> None:
    """Never called: its parameters are the flags of `fit` that stand for a setting."""


_FLAGS = inspect.signature(_settings).parameters
# The flags whose setting has another name.
_KEYS = {
    "fold": "passes.fold",
    "per_page": "documents.per_page",
    "max_pages": "documents.max_pages",
    "ocr": "documents.ocr",
    "language": "documents.language",
    "vision_model": "documents.vision_model",
}


@o.shares(*o.LABELLED, "group_column", "no_labels", flags=_FLAGS.values())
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
    **shared: Any,
) -> None:
    """Fit a detector on labelled examples."""
    from noneof import Detector

    flags = {_KEYS.get(name, name): shared.pop(name, None) for name in _FLAGS}
    assignments = flags.pop("assignments")
    settings = o.settings_from(flags, assignments)
    detector = Detector(**settings, **o.running(shared))
    detector.fit(data, calibration=calibration, doubts=doubts, out=out, **o.reading(shared))
    print_summary(detector.summary(), out, methods=True)
