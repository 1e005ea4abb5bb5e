"""Picks the inputs for `review`: the largest groups of alike ones first, then the most doubtful."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from noneof.detector.insight.discovery import alike
from noneof.detector.insight.explain import neighbours
from noneof.detector.model.judge import Judge
from noneof.detector.model.state import State
from noneof.errors import log
from noneof.inputs.example import Example
from noneof.inputs.labels import label_key
from noneof.inputs.tables.names import plain_name
from noneof.support.arrays import Array, unit_length
from noneof.support.output import unescaped
from noneof.verdict import Verdict

MOST_INPUTS = 5000
_CANDIDATES = 5
_ITSELF = 0.9999
# A group is labelled at once, so it is kept tighter than a class is.
_OF_A_CLASS = 0.8


@dataclass(frozen=True)
class Question:
    id: str
    example: Example
    verdict: Verdict
    #: What may help a person to answer.
    hints: dict[str, Any]
    vector: Array


def questions(judge: Judge, examples: Iterable[Example]) -> list[list[Question]]:
    """Rows that `fit` or `monitor` picked are shown whatever their verdict, and keep their order."""
    state, items = judge.state, dict[str, Question]()
    unreadable = left_out = 0
    for batch in judge(examples):
        for number, verdict in enumerate(batch.verdicts(_CANDIDATES)):
            example = batch.examples[number]
            unreadable += verdict.status == "unreadable"
            if verdict.status == "unreadable" or not (verdict.review or example.picked):
                continue
            if len(items) == MOST_INPUTS:
                left_out += 1
                continue
            own, id = batch.features.take([number]), example.fingerprint()
            nearest = (
                neighbours(state, unit_length(own.views[0].vectors[:1])) if judge.cutoff else ()
            )
            hints = {
                "top": list(map(asdict, verdict.top)),
                "neighbours": [asdict(each) for each in nearest if each.similarity < _ITSELF],
                "p_value": verdict.p_value,
            }
            is_doubted = example.picked and example.label is not None
            hints |= _doubt(example, verdict) if is_doubted else {}
            items.setdefault(id, Question(id, example, verdict, hints, own.vectors[0]))
    if unreadable:
        log.warning(
            f"{unreadable:,} input(s) cannot be read, and are not shown. `predict` says why."
        )
    if left_out:
        log.warning(
            f"Only {MOST_INPUTS:,} inputs are shown. Run `update`, and then review the other {left_out:,}."
        )
    doubted = [[item] for item in items.values() if "labelled" in item.hints]
    unlabelled = [item for item in items.values() if "labelled" not in item.hints]
    return doubted + _grouped(state, unlabelled)


def _doubt(example: Example, verdict: Verdict) -> dict[str, Any]:
    """The detector has learned this very label, so its probabilities would only argue for it."""
    own = label_key(str(example.label))
    listed = [cell for name, cell in example.cells if plain_name(name) == "seems" and cell]
    rivals = [*map(unescaped, listed), *(c.label for c in verdict.top if label_key(c.label) != own)]
    seems = rivals[:1] if listed or label_key(str(verdict.closest)) != own else []
    names = {label_key(name): name for name in (*seems, str(example.label), *rivals)}
    top = [{"label": name} for name in names.values()][:_CANDIDATES]
    return {"labelled": example.label, "seems": next(iter(seems), None), "top": top}


def _grouped(state: State, items: list[Question]) -> list[list[Question]]:
    if len(items) < 2:
        return [[item] for item in items]
    positions = alike(np.array([item.vector for item in items]), state.evidence.rows, _OF_A_CLASS)
    groups = [[items[position] for position in members] for members in positions]
    return sorted(groups, key=lambda group: (-len(group), group[0].hints["p_value"]))
