"""Looks at a batch of traffic: has it drifted, how much of it is unknown, and what is that?"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from noneof.detector.calibration.conformal import check_share
from noneof.detector.insight import discovery, drift
from noneof.detector.model.judge import Judge, JudgedBatch
from noneof.detector.model.state import State
from noneof.errors import NoneofError, log
from noneof.inputs.example import Example
from noneof.inputs.tables.writing import content_cells, write_table
from noneof.support.arrays import Array
from noneof.support.output import check_output

DRIFT_LEVEL = 0.05
# Grouping takes memory in the square of the rows.
MOST_GROUPED = 5000
_TYPICAL = 3
_FILES_FOR_WORDS = 10


@dataclass(frozen=True)
class Suspect:
    example: Example
    p_value: float
    score: float
    vector: Array


@dataclass(frozen=True)
class Monitoring:
    """`picked` holds the rows to label, each with the number of its candidate class, if any."""

    result: dict[str, Any]
    p_values: Array
    picked: list[tuple[Suspect, int | None]]

    def write_table(self, path: Path) -> None:
        words = {n: " ".join(c["key_words"]) for n, c in enumerate(self.result["candidates"], 1)}
        rows = (
            {
                "id": suspect.example.id,
                "candidate": number,
                "key_words": words.get(number or 0),
                "label": None,
                **content_cells(suspect.example, path),
                "page_number": suspect.example.page,
                "p_value": suspect.p_value,
                "picked_by_monitor": "yes",
            }
            for suspect, number in self.picked
        )
        write_table(path, rows)


def monitor(judge: Judge, examples: Iterable[Example], false_discovery: float | None) -> Monitoring:
    check_share("false-discovery rate", false_discovery)
    state, cutoff = judge.state, judge.cutoff
    state.require_a_rate("`monitor`")
    p_values, suspects, rows = _suspects(judge(examples), max(cutoff, discovery.DOUBTFUL))
    alarms = int(np.sum(p_values <= cutoff))
    calibration_rows = state.model.calibrator.calibration_rows
    chance = drift.drift_p_value(alarms, len(p_values), cutoff, calibration_rows)
    limit = cutoff if false_discovery is None else drift.discovery_cutoff(p_values, false_discovery)
    flagged = np.array([suspect.p_value <= limit for suspect in suspects], dtype=bool)
    if (total := int(np.sum(p_values <= limit))) > flagged.sum():
        log.warning(
            f"Of {total:,} flagged inputs, only the {flagged.sum():,} strangest are grouped and listed."
        )
    vectors = np.array([suspect.vector for suspect in suspects])
    positions = discovery.find_groups(vectors, flagged, state.evidence.rows)
    groups = [[suspects[n] for n in members] for members in positions]
    grouped = {n for members in positions for n in members.tolist()}
    loose = [suspects[n] for n in np.flatnonzero(flagged) if n not in grouped]
    examples_of = [[suspect.example for suspect in group] for group in (loose, *groups)]
    candidates = described(state, examples_of[1:], examples_of[0])
    result = {
        "rows": rows,
        "unreadable": rows - len(p_values),
        "alarms": alarms,
        "expected_alarms": cutoff * len(p_values),
        "drift": chance <= DRIFT_LEVEL,
        "drift_p_value": chance,
        "unknown_share": drift.unknown_share(p_values),
        "false_discovery": false_discovery,
        "cutoff": limit,
        "flagged": total,
        "candidates": candidates,
    }
    members = [(suspect, n) for n, group in enumerate(groups, 1) for suspect in group]
    return Monitoring(result, p_values, [*members, *((suspect, None) for suspect in loose)])


def _suspects(batches: Iterable[JudgedBatch], doubt: float) -> tuple[Array, list[Suspect], int]:
    """Every readable input's p-value, the strangest inputs, and how many inputs there were."""
    p_values, suspects, rows = [], [], 0
    for batch in batches:
        rows += len(batch.examples)
        if not len(readable := batch.features.readable):
            continue
        vectors = batch.features.vectors
        p_values.append(batch.p_values)
        for n in np.flatnonzero(batch.p_values <= doubt):
            example, p_value = batch.examples[readable[n]], float(batch.p_values[n])
            suspects.append(Suspect(example, p_value, batch.scores[n], vectors[n].copy()))
        suspects = sorted(suspects, key=lambda s: (s.p_value, -s.score))[:MOST_GROUPED]
    if not p_values:
        raise NoneofError(f"None of the {rows:,} inputs can be read. `noneof predict` says why.")
    return np.concatenate(p_values), suspects, rows


def described(
    state: State, groups: list[list[Example]], others: list[Example]
) -> list[dict[str, Any]]:
    """Each group, whose typical members come first, with the words that set it apart."""
    words = discovery.key_words([_texts(state, group) for group in groups], _texts(state, others))
    return [
        {
            "rows": len(group),
            "key_words": own,
            "typical": [each.excerpt() or _name(each) for each in group[:_TYPICAL]],
            "ids": [each.id for each in group],
        }
        for group, own in zip(groups, words, strict=True)
    ]


def _name(example: Example) -> str:
    """A workspace's id says nothing, where another file's is its path."""
    return example.path.name if example.path and not example.source else example.id


def _texts(state: State, examples: list[Example]) -> list[str]:
    if state.kind != "documents":
        return [example.text or "" for example in examples]
    loaded = state.extractor.loader.load(examples[:_FILES_FOR_WORDS])
    return [" ".join(page.text for page in file.units) for file in loaded]


def check_new_table(out: Path) -> None:
    """An earlier table may already hold someone's labels."""
    if os.path.exists(out) or out.suffix.lower() != ".csv":
        raise NoneofError(f"The table {out} must be a new .csv file. Choose another name.")
    check_output(out)
