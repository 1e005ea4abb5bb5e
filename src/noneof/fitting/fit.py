"""`fit`, from examples to a calibrated detector."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from noneof.calibration.calibrator import Calibrator
from noneof.config.choices import Choices
from noneof.encoding.transformer_encoder import TransformerEncoder
from noneof.fitting import checks, dataset, grouping, scoring
from noneof.fitting.dataset import Dataset
from noneof.fitting.doubts import expected_accuracy
from noneof.fitting.language import notice_language
from noneof.fitting.learn import learn
from noneof.fitting.masks import with_passes
from noneof.fitting.setup import open_views, settle
from noneof.fitting.splits import Split, split_rows
from noneof.inputs.example import Example
from noneof.inputs.loader import Loader
from noneof.pooling.extractor import Extractor
from noneof.pooling.view import OpenView
from noneof.storage.rows import NO_CLASS, Rows
from noneof.storage.state import Runtime, State
from noneof.support.machine import blas_threads_for


def fit(
    examples: Sequence[Example],
    calibration: Sequence[Example] | None,
    choices: Choices,
    runtime: Runtime,
) -> tuple[State, list[Example]]:
    """The detector, and the example behind each of its rows."""
    kind, config, examples = settle(choices, examples, runtime.device)
    extractor = Extractor.of(
        open_views(config, kind, runtime.device), kind, config, runtime.cache, runtime.password
    )
    loader = extractor.loader
    with loader.keeping():
        data, given = dataset.to_fit(examples, calibration, config.unknown_label, extractor)
        checks.check_classes(extractor.views, len(data.names))
        notice_language(extractor.views, data.examples, loader)

        # The models as published say which rows are copies, before anything is learned from them.
        if config.is_plain:
            extractor.fix_passes(data.examples[0])
        rows = _with_predicted_classes(data.encode(extractor, excerpts=config.examples))
        own = given.encode(extractor, excerpts=False) if given else None
        kept, groups = grouping.distinct_rows(rows, own)
        data, rows = data.take(kept), replace(rows.take(kept), groups=groups)
        groups, families = grouping.with_families(rows, kind, config)
        split = split_rows(replace(rows, groups=groups), config, own)
        rows = replace(rows, groups=groups, folds=split.folds)
        checks.notice_weak_promises(extractor.views, rows, data.names, config, calibrated=bool(own))

        if not config.is_plain:
            views = _finetuned(extractor.views, data, split, loader, runtime.device)
            extractor = Extractor(with_passes(views, data.examples, split, config, loader), loader)
            extractor.fix_passes(data.examples[0])
            rows = replace(rows, features=data.features(extractor))
            own = given.encode(extractor, excerpts=False) if given else None

    labelled = extractor.labelled(rows.features, rows.classes)
    with blas_threads_for(rows.features.vectors):
        fusions, expected = scoring.weigh_views(labelled, split, config)
        count = len(data.names)
        head = (
            None
            if extractor.has_classifier
            else scoring.fit_linear_head(labelled, split, count, count)
        )
        state = State(
            config,
            kind,
            data.names,
            extractor,
            Calibrator(fusions, held_out=[]),
            head,
            rows,
            split.method,
            expected,
            weighed_on=len(split.known()),
            first_classes=count,
            calibration_set=own,
            families=families,
            columns=data.examples[0].columns,
        )
        return learn(replace(state, accuracy=expected_accuracy(state))), data.examples


def _with_predicted_classes(rows: Rows) -> Rows:
    """Without labels, a user's own classifier says which class each row is."""
    if rows.features.logits is None:
        return rows
    predicted = rows.features.mean_by_input(rows.features.logits).argmax(axis=1)
    return replace(rows, classes=np.where(rows.classes == NO_CLASS, predicted, rows.classes))


def _finetuned(
    views: Sequence[OpenView], data: Dataset, split: Split, loader: Loader, device: str
) -> list[OpenView]:
    tuned: dict[TransformerEncoder, TransformerEncoder] = {}
    for base in dict.fromkeys(view.encoder for view in views if view.settings.finetune):
        from noneof.fitting.training.finetune import finetune

        labels = [str(name) for name in data.names]
        tuned[base] = finetune(base, labels, data.examples, split, loader, device)
    return [replace(v, encoder=tuned[v.encoder]) if v.settings.finetune else v for v in views]
