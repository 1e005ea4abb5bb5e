"""The inputs that need a person: the largest groups of alike ones first, then the most doubtful."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from noneof.errors import log
from noneof.inputs.example import Example
from noneof.insight.discovery import alike
from noneof.insight.explain import neighbours
from noneof.model.judge import Judge
from noneof.model.state import State
from noneof.pooling.features import TEXT_FILE
from noneof.support.arrays import Array, unit_length

MOST_INPUTS = 5000
_CANDIDATES = 5
_LETTERS = 4000
# A group is labelled at once, so it is kept tighter than a class is.
_OF_A_CLASS = 0.8


@dataclass(frozen=True)
class Item:
    example: Example
    #: What the page shows of it.
    shown: dict[str, Any]
    vector: Array


def queue(judge: Judge, examples: Iterable[Example]) -> list[list[Item]]:
    """Rows that `fit` or `monitor` picked are shown whatever their verdict, and keep their order."""
    state, items = judge.state, dict[str, Item]()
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
            own, text = batch.features.take([number]), example.text
            if verdict.text_source == TEXT_FILE:
                text = state.extractor.views[0].encoder.read_text(batch.load()[number].units)
            nearest = neighbours(state, unit_length(own.views[0].vectors[:1]))
            shown = {
                "id": example.id,
                "text": text and text[:_LETTERS],
                "pages": [] if text else list(own.readings[0].pages or [1]),
                "unknown": verdict.status == "unknown",
                "label": example.label if example.picked else None,
                "top": [{"label": str(c.label), "probability": c.probability} for c in verdict.top],
                "neighbours": list(map(asdict, nearest)),
                "p_value": verdict.p_value,
            }
            items.setdefault(example.fingerprint(), Item(example, shown, own.vectors[0]))
    if unreadable:
        log.warning(
            f"{unreadable:,} input(s) cannot be read, and are not shown. `predict` says why."
        )
    if left_out:
        log.warning(
            f"Only {MOST_INPUTS:,} inputs are shown. Run `update`, and then review the other {left_out:,}."
        )
    doubted = [[item] for item in items.values() if item.shown["label"] is not None]
    unlabelled = [item for item in items.values() if item.shown["label"] is None]
    return doubted + _grouped(state, unlabelled)


def _grouped(state: State, items: list[Item]) -> list[list[Item]]:
    if len(items) < 2:
        return [[item] for item in items]
    positions = alike(np.array([item.vector for item in items]), state.evidence.rows, _OF_A_CLASS)
    groups = [[items[position] for position in members] for members in positions]
    return sorted(groups, key=lambda group: (-len(group), group[0].shown["p_value"]))
