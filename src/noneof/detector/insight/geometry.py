"""The first paper's theory, measured on a fitted detector's first view."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from noneof.detector.config.settings import ScorerChoice
from noneof.detector.insight.evaluation import Evaluation, lengths, macro_f1, separation
from noneof.detector.model.state import State
from noneof.detector.pooling.extractor import Extractor
from noneof.detector.pooling.view import OpenView
from noneof.inputs.documents.page import Page, Words
from noneof.inputs.example import Example
from noneof.scorers import MaskVariance
from noneof.scorers.search import most_similar
from noneof.support.arrays import Array, unit_length
from noneof.support.records import Reading

GEOMETRY = (
    "margin",
    "known_similarity",
    "unknown_similarity",
    "known_variance",
    "unknown_variance",
)
SHARES = ("words_share", "boxes_share", "pixels_share")
_NEIGHBOURS = 10
_SHARE_FILES = 40


def geometry(state: State, known: list[Example], unknown: list[Example]) -> dict[str, float]:
    """On unit-length vectors, so that a change of scale under masks does not count as a margin."""
    view = state.extractor.views[0]
    by_pass = view.settings.model_copy(update={"scorer": ScorerChoice(name="mask-variance")})
    extractor = Extractor([replace(view, settings=by_pass)], state.extractor.loader)
    training = state.evidence.rows.features.take(state.evidence.split.training())
    bank = unit_length(training.views[0].vectors)
    result, centres = {}, []
    for side, rows in (("known", known), ("unknown", unknown)):
        features = extractor.extract(list(extractor.loader.prepare(rows))).views[0]
        assert features.passes is not None
        vectors = unit_length(features.vectors)
        centres.append(vectors.mean(axis=0))
        similarities, _ = most_similar(vectors, bank, min(_NEIGHBOURS, len(bank)))
        variances = MaskVariance().score_samples(unit_length(features.passes))
        result[f"{side}_similarity"] = similarities.mean()
        result[f"{side}_variance"] = variances.mean()
    result["margin"] = np.linalg.norm(centres[0] - centres[1])
    return {name: float(value) for name, value in result.items()}


def modality_shares(state: State, known: list[Example]) -> dict[str, float]:
    """The squared move of a page's vector when one modality is blanked, as a share of the three."""
    if state.kind != "documents":
        return {}
    loader, view = state.extractor.loader, state.extractor.views[0]
    files = list(loader.prepare(known[:: max(len(known) // _SHARE_FILES, 1)]))
    pages: list[Page] = [loaded.units[0] for loaded in loader.load(files) if loaded.units]
    nowhere = 0, 0, 0, 0
    blanked = (
        [replace(p, words=Words(["the"] * len(p.words.texts), p.words.boxes)) for p in pages],
        [replace(p, words=Words(p.words.texts, [nowhere] * len(p.words.texts))) for p in pages],
        [replace(p, image=Image.new("RGB", p.image.size, "white")) for p in pages],
    )
    whole = _vectors(view, pages)
    moves = np.array([np.square(_vectors(view, changed) - whole).sum() for changed in blanked])
    return dict(zip(SHARES, (moves / moves.sum()).tolist(), strict=True))


def _vectors(view: OpenView, pages: list[Page]) -> Array:
    inputs, readings = view.encoder.preprocess(pages), [Reading()] * len(pages)
    encodings = [view.encoder.run(inputs, readings, [each])[0] for each in view.passes]
    return unit_length(np.mean([view.pool(encoding).vectors for encoding in encodings], axis=0))


def for_study(state: State, evaluation: Evaluation, measures: Collection[str]) -> dict[str, Any]:
    """An evaluation, with the wanted measures of this module and what length alone would detect."""
    assert evaluation.unknown
    known, unknown = list(evaluation.known.examples), list(evaluation.unknown.examples)
    result = evaluation.result | {"macro_f1": macro_f1(evaluation)}
    if set(GEOMETRY) & set(measures):
        result |= geometry(state, known, unknown)
    if set(SHARES) & set(measures):
        result |= modality_shares(state, known)
    sizes = lengths(evaluation.known.features), lengths(evaluation.unknown.features)
    return result | {"length": separation(*sizes)}
