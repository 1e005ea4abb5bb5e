"""Refuses, or reports, settings that do not go together, before any long work."""

from collections.abc import Sequence

import numpy as np

from noneof.detector.config.settings import Config, Documents, Pooling, View
from noneof.detector.encoding.model_files import find_model
from noneof.detector.evidence.rows import Rows
from noneof.detector.model.state import State
from noneof.detector.pooling.layers import layer_weights
from noneof.detector.pooling.view import OpenView
from noneof.errors import NoneofError, listed, log
from noneof.inputs.example import Label
from noneof.inputs.media import Kind
from noneof.support.arrays import softmax

# A classifier that fits rows less well than this has not learned them by heart.
_FITS_ITS_TRAINING_ROWS = 0.8


def check_views(views: Sequence[OpenView], config: Config, kind: Kind) -> None:
    """Refuses settings that do not suit the models or the kind of input."""
    if kind != "documents" and config.documents != Documents():
        raise NoneofError(f"The `documents` settings do not apply to {kind}. Drop them.")
    if kind != "text" and config.text.ignore:
        raise NoneofError(f"`text.ignore` applies to texts, not to {kind}. Drop it.")
    if config.text.prompt and not any("text" in view.encoder.parts for view in views):
        raise NoneofError("`text.prompt` applies to text models only. Drop it.")
    if config.text.ignore and any(view.encoder.labels for view in views):
        log.warning("With `text.ignore`, the model's own classifier sees tidied texts too.")
    if len({tuple(view.encoder.labels) for view in views if view.encoder.labels}) > 1:
        raise NoneofError("The views' models have different classes. Set own_head = false on one.")
    for view in views:
        _check_view(view)
    if kind == "documents":
        _report_unused(views[0], config.documents)


def check_classes(views: Sequence[OpenView], count: int) -> None:
    for view in views:
        settings = view.settings
        trains = settings.finetune or settings.passes.learns
        if count < view.scorer.min_classes or (trains and count < 2):
            training = "Fine-tuning" if settings.finetune else "Learning gates"
            what = training if trains else f"The scorer {settings.scorer.name!r}"
            raise NoneofError(
                f"{what} needs two or more classes, but the data has {count}. "
                "Label the data, or use a frozen model with --scorer knn or mahalanobis."
            )


def notice_weak_promises(
    views: Sequence[OpenView], rows: Rows, names: list[Label], config: Config
) -> None:
    """Say what will make the false-alarm rate hold less well."""
    classifiers = _classifiers(views)
    wanted = {each.model for each in classifiers if each.own_head and not each.finetune}
    for name in sorted(name for name in wanted if not find_model(name).labels):
        log.warning(
            f"The head of {name!r} gives several labels or a number, not one class, so only its "
            "encoder is used."
        )
    counts = np.bincount(rows.classes[rows.classes >= 0])
    if lone := [name for name, count in zip(names, counts, strict=False) if count == 1]:
        log.warning(f"Classes with one row will often be flagged; add rows to {listed(lone)}.")
    if config.guarantee and rows.hashes.group.any():
        log.warning(
            "The guarantee assumes independent rows, so it is weaker where groups are large."
        )


def check_rows_are_unseen(state: State) -> None:
    """Rows that a classifier was trained on look too familiar to it, and would set too low a threshold."""
    evidence, model = state.evidence, state.model
    if evidence.calibration or state.config.unseen or len(evidence.classes) < 2:
        return
    if not (classifiers := _classifiers(evidence.extractor.views)):
        return
    rows = evidence.rows.take(evidence.split.known())
    shares = softmax(model.logits(rows.features))[np.arange(len(rows)), rows.classes]
    if (model.figures["accuracy"] or shares.mean()) >= _FITS_ITS_TRAINING_ROWS:
        raise NoneofError(
            f"{classifiers[0].model!r} fits these rows so well that it may have been trained on them, "
            "and it would then raise more false alarms than you asked for. Give --calibration with "
            "known examples that it has never seen. If it has seen none of these, add --set unseen=true."
        )


def _classifiers(views: Sequence[OpenView]) -> list[View]:
    """The views whose model came with a classifier, and so was trained on somebody's rows."""
    models = (view.settings for view in views if view.encoder.transformers)
    return [each for each in models if find_model(each.model).has_classifier]


def _check_view(view: OpenView) -> None:
    settings, encoder = view.settings, view.encoder
    if absent := set(settings.modalities or ()) - set(encoder.parts):
        raise NoneofError(
            f"A view asks for {listed(sorted(absent))}, but its encoder has only "
            f"{listed(encoder.parts)}. Change `modalities`."
        )
    for transformer in encoder.transformers.values():
        layer_weights(settings.pooling, transformer.layers)
        if settings.passes.masks_heads or settings.passes.learns:
            transformer.gate_shape()
    pooled = settings.pooling != Pooling() or settings.modalities
    if (
        pooled
        and view.scorer.reads in ("logits", "head_input")
        and (settings.finetune or encoder.labels)
    ):
        log.warning(
            f"The scorer {settings.scorer.name!r} reads the model's last layer, so the choice of "
            "pooling and modalities has no effect on it."
        )


def _report_unused(view: OpenView, documents: Documents) -> None:
    parts = view.encoder.parts
    unused = {"boxes"} if "joint" not in parts else set()
    if "text" not in parts:
        unused |= {"vision_model", "layout", "layout_grid", "ngrams"}
    if changed := unused & documents.model_dump(exclude_defaults=True).keys():
        log.warning(
            f"The settings {listed(sorted(changed))} do not apply to {view.settings.model!r}."
        )
