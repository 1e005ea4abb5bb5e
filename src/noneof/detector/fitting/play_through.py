"""Judges labelled rows as if they were new, by a detector that has not learned them."""

from collections.abc import Sequence
from typing import NamedTuple

from noneof.detector.evidence.dataset import Dataset
from noneof.detector.fitting import fields
from noneof.detector.fitting.cap import Outcomes
from noneof.detector.fitting.update import Edits
from noneof.detector.model.judge import Judge
from noneof.detector.model.state import State
from noneof.inputs.example import Example, Label
from noneof.inputs.fields import is_labelled, members_of, of_field, tags_of
from noneof.inputs.labels import spelling_key
from noneof.inputs.sources import Corrections
from noneof.verdict import FieldVerdict


class Played(NamedTuple):
    """The verdict on a row whose label is known. It has no risk if it was left for review."""

    #: Its class or its tags, and those of them that are wrong.
    closest: Sequence[Label]
    wrong: Sequence[Label]
    risk: float | None


def without_them(state: State, examples: Sequence[Example]) -> dict[str, list[Played]]:
    """For each field the verdicts on these of its rows, after the detector has learned from the others."""
    held = {content for rows in state.all_rows for content in rows.hashes.content.tolist()}
    played = [each for each in examples if int(each.fingerprint(), 16) in held]
    unlearned = Edits(withdraw=[each.fingerprint() for each in played])
    other = fields.update(state, Corrections(""), unlearned)
    features = Dataset.unlabelled(played).features(state.extractor, state.all_rows)
    verdicts = list(Judge(other, other.cutoff()).encoded(played, features, list).verdicts())
    return {
        field.name: [
            _played(verdict.of(field.name), tags_of(row) if row.labels else members_of(row.label))
            for row, verdict in zip(of_field(played, field, state.fields), verdicts, strict=True)
            if is_labelled(row)
        ]
        for field in state.fields
    }


def on_its_sample(state: State) -> dict[str, list[Played]]:
    """The verdicts on the sample behind the detector's cap, if it has one."""
    if not (sample := state.evidence.sample):
        return {}
    own = Outcomes.of(state.model, state.evidence, sample)
    columns = own.closest, own.p_values > state.cutoff(), own.risks, own.wrong
    played = [
        Played([state.classes[n]], [state.classes[n]] * wrong, risk if is_known else None)
        for n, is_known, risk, wrong in zip(*(each.tolist() for each in columns), strict=True)
    ]
    return {str(state.field): played}


def _played(verdict: FieldVerdict, truth: Sequence[Label]) -> Played:
    closest = verdict.closest if isinstance(verdict.closest, list) else [verdict.closest]
    wrong = [each for each in closest if spelling_key(each) not in map(spelling_key, truth)]
    return Played(closest, wrong, None if verdict.review else verdict.risk)
