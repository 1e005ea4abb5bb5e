"""`adapt`: learns from a sample of unlabelled traffic, in place of what an earlier one taught."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from noneof.calibration.terms import MOST_EXAMPLES
from noneof.errors import NoneofError, log
from noneof.fitting import dataset, traffic
from noneof.fitting.copies import duplicates
from noneof.fitting.dataset import Dataset
from noneof.fitting.learn import learn
from noneof.fitting.splits import Split
from noneof.inputs.example import Example
from noneof.storage.rows import NO_CLASS, Rows
from noneof.storage.state import Adapted, State
from noneof.support.machine import blas_threads_for

_FEWEST_ROWS = 20


def adapt(state: State, examples: Iterable[Example]) -> State:
    seen = _new_rows(state, examples)
    first = state.calibrator.fusions[0]
    unadapted = first.with_terms(
        **{name: t for name, t in first.terms.items() if name != "traffic"}
    )
    split = Split.of(state.rows, state.method, state.config.seed)
    with blas_threads_for(state.rows.features.vectors):
        finding = traffic.examine(unadapted, state.labelled, split, seen.features)
        if not finding.has_unknowns:
            log.warning(
                f"Found no more strange inputs among these {len(seen):,} than known traffic brings, "
                "so nothing has changed."
            )
            return state
        before = _flagged(state, seen)
        adapted = Adapted(len(seen), finding.shifted, before, before)
        state = learn(replace(state, traffic=seen, adapted=adapted))
        return replace(state, adapted=replace(adapted, flagged_after=_flagged(state, seen)))


def _new_rows(state: State, examples: Iterable[Example]) -> Rows:
    """The distinct rows of a sample, less those that have a label here."""
    loader = state.extractor.loader
    with loader.keeping():
        read = dataset.read(_sample(loader.prepare(examples)), loader, "traffic")
        rows = (
            Dataset(read, np.full(len(read), NO_CLASS), [])
            .encode(state.extractor, excerpts=False)
            .pictured()
        )
    ours, theirs = np.split(duplicates(state.rows, rows), [len(state.rows)])
    first = np.sort(np.unique(theirs, return_index=True)[1])
    new = first[~np.isin(theirs[first], ours)]
    if len(new) < _FEWEST_ROWS:
        raise NoneofError(
            f"Adapting needs {_FEWEST_ROWS} distinct inputs that the detector has no label for, but "
            f"got {len(new)}. Give more traffic; a thousand inputs or more work best."
        )
    return rows.take(new)


def _sample(examples: Iterable[Example]) -> list[Example]:
    """The inputs with the smallest hashes: a fair sample, whatever their order or number."""
    kept: dict[str, Example] = {}
    unreadable: list[Example] = []
    for example in examples:
        if example.error:
            unreadable.append(example)
            continue
        kept.setdefault(example.fingerprint(), example)
        if len(kept) == 2 * MOST_EXAMPLES:
            kept = {key: kept[key] for key in sorted(kept)[:MOST_EXAMPLES]}
    return [kept[key] for key in sorted(kept)[:MOST_EXAMPLES]] + unreadable


def _flagged(state: State, rows: Rows) -> float:
    return float(np.mean(state.judge(rows.features)[0].p_values <= state.cutoff()))
