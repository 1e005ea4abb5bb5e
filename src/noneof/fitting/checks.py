"""Refuses, or reports, settings that do not go together, before any long work."""

from noneof.config.settings import Config, Documents, Pooling, Training
from noneof.errors import NoneofError, listed, log
from noneof.extractor import Route
from noneof.inputs.media import Kind
from noneof.judging.fusion import scorer_of
from noneof.pooling import layer_weights


def check_config(config: Config) -> None:
    """What can be told from the settings alone."""
    for view in config.views:
        passes = view.passes
        single = passes.name == "plain" or passes.learns or passes.count < 2 or passes.fold
        if scorer_of(view).reads == "passes" and single:
            raise NoneofError(
                f"The scorer {view.scorer.name!r} measures how passes differ, so it needs two or "
                "more of them, unfolded. Use --passes ahm, random-ahm or dropout, without --fold."
            )
    if config.precision == "int8" and config.runtime != "onnx":
        raise NoneofError("int8 runs on ONNX Runtime only. Drop `runtime`, or use float32.")
    if config.training != Training() and not any(view.finetune for view in config.views):
        raise NoneofError("The `training` settings apply to fine-tuning only. Add --finetune.")


def check_routes(routes: list[Route], config: Config, kind: Kind) -> None:
    """What depends on the models and the kind of input."""
    if kind != "documents" and config.documents != Documents():
        raise NoneofError(f"The `documents` settings do not apply to {kind}. Drop them.")
    if kind != "text" and config.text.ignore:
        raise NoneofError(f"`text.ignore` applies to texts, not to {kind}. Drop it.")
    if config.text.ignore and any(route.encoder.labels for route in routes):
        log.warning("With `text.ignore`, the model's own classifier sees tidied texts too.")
    if len({tuple(route.encoder.labels) for route in routes if route.encoder.labels}) > 1:
        raise NoneofError("The views' models have different classes. Set own_head = false on one.")
    for route in routes:
        _check_view(route)
        if kind == "documents":
            _report_unused(route, config.documents)


def check_classes(routes: list[Route], count: int) -> None:
    for route in routes:
        view = route.view
        trains = view.finetune or view.passes.learns
        if count < route.scorer.min_classes or (trains and count < 2):
            training = "Fine-tuning" if view.finetune else "Learning gates"
            what = training if trains else f"The scorer {view.scorer.name!r}"
            raise NoneofError(
                f"{what} needs two or more classes, but the data has {count}. "
                "Label the data, or use a frozen model with --scorer knn or mahalanobis."
            )


def _check_view(route: Route) -> None:
    view, encoder = route.view, route.encoder
    if absent := set(view.modalities or ()) - set(encoder.parts):
        raise NoneofError(
            f"A view asks for {listed(sorted(absent))}, but its encoder has only "
            f"{listed(encoder.parts)}. Change `modalities`."
        )
    for tower in encoder.towers.values():
        layer_weights(view.pooling, tower.layers)
        if view.passes.masks_heads or view.passes.learns:
            tower.gate_shape()
    pooled = view.pooling != Pooling() or view.modalities
    if (
        pooled
        and route.scorer.reads in ("logits", "head_input")
        and (view.finetune or encoder.labels)
    ):
        log.warning(
            f"The scorer {view.scorer.name!r} reads the model's last layer, so the choice of "
            "pooling and modalities has no effect on it."
        )


def _report_unused(route: Route, documents: Documents) -> None:
    parts = route.encoder.parts
    unused = {"boxes"} if "joint" not in parts else set()
    if "text" not in parts:
        unused |= {"vision_model", "layout", "layout_grid"}
    if changed := unused & documents.model_dump(exclude_defaults=True).keys():
        log.warning(f"The settings {listed(sorted(changed))} do not apply to {route.view.model!r}.")
