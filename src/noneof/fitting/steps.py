"""`fit`, step by step: sort the rows, split them, fine-tune, choose passes, encode, calibrate."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from noneof import dataset
from noneof.config.presets import Facts
from noneof.config.recipe import Recipe
from noneof.config.settings import Config, View
from noneof.dataset import NO_CLASS, Dataset
from noneof.encoding.encoder import Encoder
from noneof.encoding.hub import find_model
from noneof.errors import NoneofError, listed, log
from noneof.evaluation import on_marked_unknowns
from noneof.extractor import Extractor, Route
from noneof.fitted import Fitted, Rows, Runtime, excerpts_of, hashes_of
from noneof.fitting.checks import check_classes, check_routes
from noneof.fitting.ensembles import Chooser
from noneof.fitting.language import notice_language
from noneof.inputs.example import Example
from noneof.inputs.loader import Loader
from noneof.inputs.media import Kind, main_kind
from noneof.judging.guard import Guard
from noneof.judging.splits import TRAINING, Plan, given_plan, make_plan


def fit(
    examples: Sequence[Example],
    calibration: Sequence[Example] | None,
    recipe: Recipe,
    runtime: Runtime,
) -> Fitted:
    if not examples:
        raise NoneofError("The training data has no rows. Check the file or folder.")
    kind = _kind(examples, recipe.config())
    config = recipe.config(Facts(kind))
    loader = Loader(kind, config, runtime.cache, runtime.password)
    routes = _open_routes(config, kind, runtime)
    check_routes(routes, config, kind)
    with loader.keeping():

        def read(rows: Sequence[Example], what: str) -> list[Example]:
            return dataset.readable(loader.verified(list(loader.prepare(rows))), what)

        given = [] if calibration is None else read(calibration, "calibration")
        own = next((route.encoder.labels for route in routes if route.encoder.labels), None)
        data = dataset.build(read(examples, "training"), given, config.unknown_label, own)
        trained = bool(own) or any(view.finetune for view in config.views)
        config = recipe.config(Facts(kind, routes[0].encoder.parts, len(data.names), trained))
        routes = _open_routes(config, kind, runtime, routes)
        check_classes(routes, len(data.names))
        notice_language(routes, data.examples, loader)
        if own:
            data = _with_predicted_classes(data, routes, loader)
        plan = _plan(data, config, has_own_head=bool(own))
        routes = _finetuned(routes, data, plan, loader, runtime)
        routes, notes = _with_passes(routes, Chooser(data.examples, plan, config, loader))
        extractor = Extractor(routes, loader)
        extractor.serve(data.examples[0])
        features = extractor.extract(data.examples)
        if len(features.readable) < len(features):
            raise NoneofError("A file changed or failed while it was being read. Run `fit` again.")
        guard = Guard.fit(features, plan, config, extractor.model_heads)
        excerpts = excerpts_of(data.examples) if config.examples else []
        rows = Rows(features, plan, hashes_of(data.examples), excerpts)
        fitted = Fitted(config, kind, data.names, extractor, guard, rows, {"passes": notes})
        if data.unknown:
            fitted.notes["marked_unknown"] = on_marked_unknowns(fitted, data.unknown)
    return fitted


def _kind(examples: Sequence[Example], config: Config) -> Kind:
    kind = main_kind(examples)
    if kind != "documents" or any(find_model(v.model).sense != "image" for v in config.views):
        return kind
    has_pdf = any(example.path and example.path.suffix.lower() == ".pdf" for example in examples)
    return "documents" if has_pdf or config.documents.per_page else "pictures"


def _open_routes(
    config: Config, kind: Kind, runtime: Runtime, opened: Sequence[Route] = ()
) -> list[Route]:
    """Views of one model share one encoder."""

    def key(view: View) -> tuple[str, bool]:
        return view.model, bool(
            view.own_head and not view.finetune and find_model(view.model).labels
        )

    encoders = {key(route.view): route.encoder for route in opened}
    for view in config.views:
        if key(view) not in encoders:
            encoders[key(view)] = Encoder.open(view, kind, config, runtime.device)
    return [Route(view, encoders[key(view)]) for view in config.views]


def _with_predicted_classes(data: Dataset, routes: list[Route], loader: Loader) -> Dataset:
    """Without labels, a user's own classifier says which class each row is."""
    if (data.classes[: len(data.examples) - data.given] != NO_CLASS).all():
        return data
    features = Extractor(routes, loader).extract(data.examples)
    return replace(data, classes=features.mean_by_input(features.arrays["logits"]).argmax(axis=1))


def _plan(data: Dataset, config: Config, *, has_own_head: bool) -> Plan:
    if data.given:
        plan = given_plan(data.classes, data.groups, data.given, config)
    else:
        picked = np.isin(data.groups, data.groups[[example.picked for example in data.examples]])
        fair = make_plan(data.classes[~picked], data.groups[~picked], config)
        folds = np.full(len(picked), TRAINING)
        folds[~picked] = fair.folds
        plan = replace(fair, classes=data.classes, groups=data.groups, folds=folds)
    if has_own_head and not data.given:
        log.warning(
            "The model may have been trained on this data, and then it will raise more false alarms "
            "than you asked for. Give --calibration with known examples that it has never seen."
        )
    counts = np.bincount(data.classes[data.classes != NO_CLASS], minlength=len(data.names))
    if lone := [name for name, count in zip(data.names, counts, strict=False) if count == 1]:
        log.warning(f"Classes with one row will often be flagged; add rows to {listed(lone)}.")
    if config.guarantee and any(example.group for example in data.examples):
        log.warning(
            "The guarantee assumes independent rows, so it is weaker where groups are large."
        )
    return plan


def _finetuned(
    routes: list[Route], data: Dataset, plan: Plan, loader: Loader, runtime: Runtime
) -> list[Route]:
    tuned: dict[Encoder, Encoder] = {}
    for route in routes:
        if route.view.finetune and route.encoder not in tuned:
            from noneof.training.finetune import finetune

            labels = [str(name) for name in data.names]
            tuned[route.encoder] = finetune(
                route.encoder, labels, data.examples, plan, loader, runtime.device
            )
    return [replace(r, encoder=tuned[r.encoder]) if r.view.finetune else r for r in routes]


def _with_passes(routes: list[Route], chooser: Chooser) -> tuple[list[Route], list[dict[str, Any]]]:
    keys = [(route.encoder, route.view.passes) for route in routes]
    chosen = {
        key: chooser.choose([route for route, own in zip(routes, keys, strict=True) if own == key])
        for key in dict.fromkeys(keys)
    }
    routes = [
        replace(route, passes=chosen[key][0]) for route, key in zip(routes, keys, strict=True)
    ]
    return routes, [chosen[key][1] for key in keys]
