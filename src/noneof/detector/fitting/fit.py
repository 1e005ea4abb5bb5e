"""`fit`, from examples to a calibrated detector."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from noneof.detector.calibration.conformal import cutoff
from noneof.detector.config.choices import Choices
from noneof.detector.config.settings import Config
from noneof.detector.encoding.transformer_encoder import TransformerEncoder
from noneof.detector.evidence import dataset, grouping
from noneof.detector.evidence.dataset import Dataset
from noneof.detector.evidence.evidence import Evidence
from noneof.detector.evidence.rows import NO_CLASS, OTHER, Rows
from noneof.detector.evidence.splits import FEWEST_ROWS, Split, split_anew
from noneof.detector.fitting import checks
from noneof.detector.fitting.language import for_language, languages_among
from noneof.detector.fitting.learn import learn
from noneof.detector.fitting.masks import with_passes
from noneof.detector.fitting.scans import for_scans
from noneof.detector.fitting.setup import open_views, settle
from noneof.detector.model.state import State
from noneof.detector.pooling.extractor import Extractor
from noneof.detector.pooling.view import OpenView
from noneof.detector.storage.state import Runtime
from noneof.errors import NoneofError
from noneof.inputs.example import Example
from noneof.inputs.loader import Loader


def fit(
    examples: Sequence[Example],
    calibration: Sequence[Example] | None,
    choices: Choices,
    runtime: Runtime,
) -> tuple[State, list[Example]]:
    """Fits a detector. Gives its state, and the example behind each of its rows."""
    kind, config, examples = settle(choices, examples, runtime.device)
    extractor = Extractor.of(
        open_views(config, kind, runtime.device), kind, config, runtime.cache, runtime.password
    )
    loader = extractor.loader
    with loader.keeping():
        data, given = dataset.to_fit(examples, calibration, config.unknown_label, extractor)
        checks.check_classes(extractor.views, len(data.names))
        other = for_language(choices, data.examples, extractor)
        if other is choices:
            other = for_scans(choices, config, data.examples, loader)
        if other is not choices:
            return fit(data.examples, given.examples if given else None, other, runtime)

        # The models as published say which rows are copies, before anything is learned from them.
        if config.is_plain:
            extractor.fix_passes(data.examples[0])
        every_row = _with_predicted_classes(data.encode(extractor, excerpts=config.examples))
        own = given.encode(extractor, excerpts=False) if given else None
        kept, groups = grouping.distinct_rows(every_row, own)
        rows = replace(every_row.take(kept), groups=groups)
        rows = _split(grouping.with_families(rows, kind) if config.families else rows, own, config)
        evidence = Evidence(extractor, config.seed, data.names, len(data.names), rows, own)
        evidence = replace(evidence, languages=languages_among(data.examples, extractor))
        evidence = evidence.traced(data.examples, every_row)
        evidence = evidence.traced(given.examples, own) if given and own else evidence
        data = data.take(kept)
        checks.notice_weak_promises(extractor.views, rows, data.names, config)

        if not config.is_plain:
            split = evidence.split
            views = _finetuned(extractor.views, data, split, loader, runtime.device)
            extractor = Extractor(with_passes(views, data.examples, split, config, loader), loader)
            extractor.fix_passes(data.examples[0])
            evidence = replace(
                evidence,
                extractor=extractor,
                rows=replace(rows, features=data.features(extractor)),
                calibration=given.encode(extractor, excerpts=False) if given else None,
            )

    state = State(config, evidence, learn(evidence, config), data.examples[0].columns)
    checks.check_rows_are_unseen(state)
    return state, data.examples


def _split(rows: Rows, calibration: Rows | None, config: Config) -> Rows:
    """Divides the rows into those that teach and those that calibrate.

    Beside the user's own calibration rows, none need be held out.
    """
    if not calibration:
        return split_anew(rows, config)
    cutoff(len(calibration), config.false_alarm, config.guarantee)  # Refuses too few.
    if (count := np.sum((rows.classes != OTHER) & ~rows.imageless)) < FEWEST_ROWS:
        raise NoneofError(
            f"Fitting needs {FEWEST_ROWS} distinct rows besides the calibration rows, but has "
            f"{count}. Give separate known examples for each."
        )
    return rows


def _with_predicted_classes(rows: Rows) -> Rows:
    """Gives unlabelled rows the classes that the user's own classifier predicts."""
    if rows.features.logits is None:
        return rows
    predicted = rows.features.mean_by_input(rows.features.logits).argmax(axis=1)
    return replace(rows, classes=np.where(rows.classes == NO_CLASS, predicted, rows.classes))


def _finetuned(
    views: Sequence[OpenView], data: Dataset, split: Split, loader: Loader, device: str
) -> list[OpenView]:
    tuned: dict[TransformerEncoder, TransformerEncoder] = {}
    for base in dict.fromkeys(view.encoder for view in views if view.settings.finetune):
        from noneof.detector.fitting.training.finetune import finetune

        labels = [str(name) for name in data.names]
        tuned[base] = finetune(base, labels, data.examples, split, loader, device)
    return [replace(v, encoder=tuned[v.encoder]) if v.settings.finetune else v for v in views]
