"""The one way from evidence to a model."""

from dataclasses import replace

import numpy as np

from noneof.detector.calibration.conformal import cutoff
from noneof.detector.config.settings import Config
from noneof.detector.evidence.evidence import Evidence
from noneof.detector.fitting import cap, figures, rulings, traffic, weighing
from noneof.detector.fitting.classifier import head_is_undertrained, learn_classifier
from noneof.detector.fitting.risk import learn_risk
from noneof.detector.fitting.threshold import calibrated
from noneof.detector.model.calibrator import Calibrator
from noneof.detector.model.first_pages import FirstPages
from noneof.detector.model.model import ByWords, LeftOut, Model, Weighing
from noneof.detector.model.risk import Risk
from noneof.detector.model.state import State
from noneof.support.machine import blas_threads_for


def learn(evidence: Evidence, config: Config, previous: State | None = None) -> Model:
    """Derives all that judges from the evidence.

    `previous` only saves work, and keeps the views' weights steady.
    """
    if not evidence.sets_a_rate:
        return _without_a_rate(evidence)
    earlier = previous.model if previous and previous.model.calibrator.fusions else None
    same_rows = previous is not None and all(
        getattr(previous.evidence, table) is getattr(evidence, table)
        for table in ("rows", "names", "pile")
    )
    with blas_threads_for(evidence.rows.features.vectors):
        plain = _from_labels(evidence, config, earlier, same_rows)
        finding = traffic.examine(plain.calibrator.fusions[0], evidence)
        model = _with_threshold(plain, evidence, finding)
        limit = cutoff(model.calibrator.calibration_rows, config.false_alarm, config.guarantee)
        unadapted = _with_threshold(plain, evidence, None) if finding else model
        if is_declined := bool(finding) and _flags_a_style(model, unadapted, evidence, limit):
            model, finding = unadapted, None
        words = by_words(evidence, config, finding, earlier, same_rows)
        model = replace(
            model, by_words=words, first_pages=FirstPages.learn(evidence, model.page_shares)
        )
        model = replace(model, error_cap=cap.certify(model, evidence, limit))
        found = figures.measure(model, unadapted, evidence, finding, limit)
        return replace(model, figures=found | ({"declined_traffic": True} if is_declined else {}))


def by_words(
    evidence: Evidence,
    config: Config,
    finding: traffic.Finding | None,
    earlier: Model | None = None,
    same_rows: bool = False,
) -> ByWords | None:
    """For documents: the model that judges files without page images."""
    if not (columns := evidence.extractor.word_columns):
        return None
    words = evidence.by_words()
    before = earlier.by_words.model if earlier and earlier.by_words else None
    plain = _from_labels(words, words.extractor.settings(config), before, same_rows)
    return ByWords(columns, _with_threshold(plain, words, finding))


def _flags_a_style(adapted: Model, unadapted: Model, evidence: Evidence, cutoff: float) -> bool:
    """Whether adapting would mostly flag known inputs that are written in a new way."""
    assert evidence.unlabelled
    features = evidence.unlabelled.features
    before, after = unadapted.score(features), adapted.score(features)
    new = np.flatnonzero((after.p_values <= cutoff) & (before.p_values > cutoff))
    return traffic.is_a_new_style(features.take(new), before.closest[new], evidence.rows)


def _without_a_rate(evidence: Evidence) -> Model:
    model = _naming_the_class(evidence)
    if columns := evidence.extractor.word_columns:
        model = replace(model, by_words=ByWords(columns, _naming_the_class(evidence.by_words())))
    return replace(model, figures=figures.measure(model, model, evidence, None, 0))


def _naming_the_class(evidence: Evidence) -> Model:
    """A model that only names the class, for a detector that has too few rows to flag anything."""
    classifier, left_out = learn_classifier(evidence)
    risk = Risk.of_the_class_alone(len(evidence.classes))
    return Model(Calibrator([], []), Weighing.nothing(), classifier, left_out, None, risk)


def _from_labels(
    evidence: Evidence, config: Config, earlier: Model | None, same_rows: bool
) -> Model:
    """All that the labelled rows alone decide. It has no threshold yet."""
    if earlier and same_rows:
        fusions = [fusion.without_term("traffic") for fusion in earlier.calibrator.fusions]
        return replace(earlier, calibrator=Calibrator(fusions, []), by_words=None)
    rows, split = evidence.labelled, evidence.split
    if earlier and weighing.still_holds(earlier, split):
        weighted, weighed = earlier.calibrator.fusions, earlier.weighing
    else:
        weighted, weighed = weighing.weigh_views(rows, split, config)
    fusions = []
    for fold, fusion in enumerate(weighted):
        fitted = fusion.with_terms().fitted(rows.take(split.training(fold)))
        fusions.append(rulings.with_other_rows(fitted, rows, split, fold))
    own_head = evidence.extractor.has_classifier and not head_is_undertrained(evidence)
    classifier, left_out = (None, LeftOut.nothing()) if own_head else learn_classifier(evidence)
    memory = rulings.memory_of(evidence.rows, config)
    return Model(Calibrator(fusions, []), weighed, classifier, left_out, memory)


def _with_threshold(plain: Model, evidence: Evidence, finding: traffic.Finding | None) -> Model:
    fusions = plain.calibrator.fusions
    if finding:
        fusions = [traffic.with_traffic(f, evidence, n, finding) for n, f in enumerate(fusions)]
    model = replace(plain, calibrator=calibrated(fusions, evidence))
    return replace(model, risk=learn_risk(model, evidence))
