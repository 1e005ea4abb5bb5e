"""Judges labelled rows as if they were new, by a detector that has not learned them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from noneof.detector.evidence import edits
from noneof.detector.fitting.cap import Outcomes
from noneof.detector.fitting.relearn import relearn
from noneof.detector.model.state import State
from noneof.inputs.example import Label


class Played(NamedTuple):
    """The verdict on a row whose class is known. It has no risk if it was flagged."""

    closest: Label
    risk: float | None
    wrong: bool


def without_them(state: State, fingerprints: Sequence[str]) -> list[Played]:
    """The verdicts on these of the detector's rows, after it has learned again from the others."""
    rows = state.evidence.rows
    held = {content: row for row, content in enumerate(rows.hashes.content.tolist())}
    contents = [content for each in fingerprints if (content := int(each, 16)) in held]
    played = rows.take(np.array([held[content] for content in contents], dtype=int))
    other = relearn(state, edits.forgotten(state.evidence, contents), state.config)
    found = other.model.score(played.features)
    truth = [state.classes[number] if number >= 0 else None for number in played.classes.tolist()]
    wrong = [other.classes[n] != own for n, own in zip(found.closest.tolist(), truth, strict=True)]
    return _played(
        other, Outcomes(found.closest, found.p_values, found.risks, np.array(wrong), 0, 0)
    )


def on_its_sample(state: State) -> list[Played]:
    """The verdicts on the sample behind the detector's cap, if it has one."""
    sample = state.evidence.sample
    return _played(state, Outcomes.of(state.model, state.evidence, sample)) if sample else []


def _played(state: State, own: Outcomes) -> list[Played]:
    columns = (
        each.tolist() for each in (own.closest, own.p_values > state.cutoff(), own.risks, own.wrong)
    )
    return [
        Played(state.classes[closest], risk if is_known else None, wrong)
        for closest, is_known, risk, wrong in zip(*columns, strict=True)
    ]
