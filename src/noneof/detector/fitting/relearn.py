"""`adapt`, `calibrate` and the cap. Each changes the evidence, and learns from it again."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from noneof.detector.calibration.conformal import cutoff, rows_needed
from noneof.detector.config.settings import Config
from noneof.detector.evidence import samples
from noneof.detector.evidence.evidence import Evidence
from noneof.detector.evidence.rows import TRAINING
from noneof.detector.evidence.samples import MaxError
from noneof.detector.evidence.splits import split_anew
from noneof.detector.fitting.cap import check_enough_rows
from noneof.detector.fitting.learn import learn
from noneof.detector.model.state import State
from noneof.errors import NoneofError, log
from noneof.inputs.example import Example

# With so many labelled rows, a pile of unlabelled ones is dropped.
_OUTGROWS_THE_PILE = 1500


def adapt(state: State, examples: Iterable[Example]) -> State:
    state.require_a_rate("`adapt`")
    new = relearn(state, samples.with_traffic(state.evidence, examples), state.config)
    if new.model.figures.get("declined_traffic"):
        log.warning(
            "It did not adapt. The strange inputs here seem to be known ones in a new style, which it "
            "would learn to flag. Label some of them, and give those to `noneof update`."
        )
    elif not new.model.figures["adapted"]:
        had_term = state.model.figures["adapted"]
        log.warning(
            f"Found no more strange inputs among these {len(new.evidence.unlabelled or ()):,} than "
            "known traffic brings, so "
            + ("what earlier traffic taught is dropped." if had_term else "nothing has changed.")
        )
    return new


def calibrate(
    state: State, examples: Iterable[Example], false_alarm: float | None, guarantee: float | None
) -> State:
    state.require_a_rate("`calibrate`")
    config = _at_rate(state.config, false_alarm=false_alarm, guarantee=guarantee)
    given = list(state.extractor.loader.prepare(examples))
    if given and not any(example.picked for example in given):
        # Too few are refused before they are read.
        cutoff(len(given), config.false_alarm, config.guarantee)
    evidence = samples.with_calibration(state.evidence, given, config.unknown_label)
    count = len(evidence.calibrating or ())
    cutoff(count, config.false_alarm, config.guarantee)  # Refuses too few.
    return relearn(state, evidence, config)


def cap(
    state: State,
    examples: Iterable[Example],
    max_error: MaxError,
    false_alarm: float | None,
    guarantee: float | None,
) -> State:
    """Sets a cap on errors from a labelled sample. Here `guarantee` is the cap's."""
    state.require_a_rate("`calibrate`")
    state.cutoff(false_alarm)  # Refuses a rate that the rows cannot support.
    config = _at_rate(state.config, false_alarm=false_alarm)
    evidence = samples.with_cap(
        state.evidence, examples, max_error, guarantee, config.unknown_label
    )
    new = relearn(state, evidence, config)
    assert evidence.sample
    check_enough_rows(new.model, new.evidence, evidence.sample, new.cutoff())
    return new


def relearn(state: State, evidence: Evidence, config: Config) -> State:
    """The detector for changed evidence. If too few rows are left to calibrate, others take over."""
    needed = rows_needed(config.false_alarm, config.guarantee)
    if evidence.pile and len(evidence.rows) > _OUTGROWS_THE_PILE:
        evidence = replace(evidence, pile=None).pruned()
    if (evidence.pile or not state.evidence.sets_a_rate) and not evidence.calibration:
        if np.sum(evidence.rows.folds != TRAINING) < needed:
            evidence = with_first_split(evidence, config)
    elif len(evidence.calibrating or ()) < needed:
        if evidence.recalibrated or evidence.calibration is not None:
            log.warning(
                "Too few of the rows that calibrated this detector are left, so the threshold is "
                "set by the fitted rows. Repeat `noneof calibrate`."
            )
            evidence = replace(evidence, calibration=None, recalibrated=False).pruned()
        if evidence.split.method == "cv+":
            config = config.model_copy(update={"guarantee": None})
        if np.sum(evidence.rows.folds != TRAINING) < needed and not config.learns_encoder:
            evidence = replace(evidence, rows=split_anew(evidence.rows, config))
    return replace(state, config=config, evidence=evidence, model=learn(evidence, config, state))


def with_first_split(evidence: Evidence, config: Config) -> Evidence:
    """Gives the rows their first split, once enough of them are a fair sample of several classes."""
    rows = replace(evidence.rows, folds=np.full(len(evidence.rows), TRAINING))
    evidence = replace(evidence, rows=rows)
    if np.sum(np.bincount(rows.classes[(rows.classes >= 0) & ~rows.imageless]) > 1) < 2:
        return evidence
    try:
        return replace(evidence, rows=split_anew(rows, config))
    except NoneofError:
        return evidence


def _at_rate(config: Config, **rate: float | None) -> Config:
    config = config.model_copy(update={k: v for k, v in rate.items() if v is not None})
    rows_needed(config.false_alarm, config.guarantee)  # Refuses a wrong rate before any reading.
    return config
