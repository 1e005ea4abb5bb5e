"""What unlabelled traffic teaches: strange inputs that have strange neighbours are of a new class."""

from dataclasses import dataclass

import numpy as np

from noneof.detector.calibration.conformal import p_values
from noneof.detector.evidence.evidence import Evidence
from noneof.detector.evidence.rows import Rows
from noneof.detector.evidence.samples import FEWEST_TRAFFIC_ROWS
from noneof.detector.fitting.validation import Validation
from noneof.detector.model.fusion import Fusion
from noneof.detector.model.terms import GaussianProcess
from noneof.detector.pooling.features import Features
from noneof.scorers.search import most_similar
from noneof.support.arrays import Array, unit_length

# All but the last were chosen by `benchmarks.learning traffic`. Scores are in deviations of known ones.
_HEIGHT = 20.0
# Known traffic that has shifted would be raised too.
_HEIGHT_AFTER_A_SHIFT = 2.5
_NOISE = 1.5
# The score at which an input is as likely unknown as not, and what unknown neighbours add to it.
_EVEN_ODDS = 1.8
_NEIGHBOURS_WEIGHT = 10.0
_ROUNDS = 2
# Unknown inputs show as an excess under this p-value, of so many chance deviations.
_STRANGE_P_VALUE = 0.1
_CLEAR_DEVIATIONS = 2.5
# Of the inputs above the first p-value, half lie above the second unless known traffic has shifted.
_ORDINARY = 0.2
_FAMILIAR = 0.6
_LEAST_FAMILIAR_SHARE = 0.43
_MOST_COMPARED = 8000
# A new style did harm from 0.12 on, where new classes gave up to 0.1 (`benchmarks.learning styles`).
_SHARED_DIRECTION = 0.11
_OF_THEIR_CLASS = 0.6
_FEWEST_PAIRS = 100


@dataclass(frozen=True)
class Finding:
    """The finding that the traffic holds unknown inputs."""

    #: Whether its known inputs differ from the training rows too.
    shifted: bool


def examine(fusion: Fusion, evidence: Evidence) -> Finding | None:
    """Tests whether the traffic holds unknown inputs.

    Unknown inputs add strange rows. A shift of the known ones also thins out the most familiar.
    """
    if not evidence.unlabelled or len(evidence.unlabelled) < FEWEST_TRAFFIC_ROWS:
        return None
    rows, split, traffic = evidence.labelled, evidence.split, evidence.unlabelled.features
    validation = Validation.of(fusion, rows, split, 0)
    known = validation.known_scores()
    usual = _STRANGE_P_VALUE
    strange = p_values([np.sort(known)], [validation.scores(traffic)]) <= usual
    chance = np.sqrt(usual * (1 - usual) * (1 / len(known) + 1 / len(traffic)))
    if strange.mean() - usual <= _CLEAR_DEVIATIONS * chance:
        return None
    return Finding(_has_shifted(rows.features.take(split.known()), traffic))


def _has_shifted(known: Features, traffic: Features) -> bool:
    """Whether the traffic's known inputs differ from the training rows.

    Known rows are compared with all the others, their near copies too, just as traffic is.
    """
    bank, asked = (unit_length(each.vectors).astype(np.float32) for each in (known, traffic))
    usual = 1 - most_similar(bank[:: len(bank) // _MOST_COMPARED + 1], bank, 2)[0][:, 1]
    nearness = p_values([np.sort(usual)], [1 - most_similar(asked, bank, 1)[0][:, 0]])
    return bool(np.sum(nearness > _FAMILIAR) < _LEAST_FAMILIAR_SHARE * np.sum(nearness > _ORDINARY))


def with_traffic(fusion: Fusion, evidence: Evidence, fold: int, finding: Finding) -> Fusion:
    """The fusion with a term that rises where the traffic seems unknown."""
    from scipy.special import expit

    assert evidence.unlabelled
    rows, split, traffic = evidence.labelled, evidence.split, evidence.unlabelled.features
    validation = Validation.of(fusion, rows, split, fold)
    known = validation.known_scores()
    spread = known.std() or 1.0
    strangeness = (validation.scores(traffic) - known.mean()) / spread
    process = GaussianProcess.of(rows.take(split.training(fold)), traffic.vectors, _NOISE)
    unknown, alone = expit(2 * (strangeness - _EVEN_ODDS)), np.arange(len(traffic))
    for _ in range(_ROUNDS):
        from_neighbours = _NEIGHBOURS_WEIGHT * process.left_out(unknown, alone)
        unknown = expit(2 * (strangeness + from_neighbours - _EVEN_ODDS))
    height = spread * (_HEIGHT_AFTER_A_SHIFT if finding.shifted else _HEIGHT)
    return fusion.with_terms(**fusion.terms, traffic=process.term(height * unknown, alone))


def is_a_new_style(newly_flagged: Features, closest: Array, rows: Rows) -> bool:
    """Whether these are known inputs of many classes that share a wrapping, such as a portal's.

    Such inputs all leave their classes in one direction, and still differ much as those classes do.
    """
    known = unit_length(rows.features.vectors)
    centres = {
        n: known[rows.classes == n].mean(axis=0) for n in np.unique(closest) if n in rows.classes
    }
    differ = closest[:, None] != closest
    if differ.sum() < _FEWEST_PAIRS or len(centres) < len(np.unique(closest)):
        return False
    vectors, theirs = unit_length(newly_flagged.vectors), np.array([centres[n] for n in closest])
    away, apart = unit_length(vectors - theirs), theirs - theirs.mean(axis=0)
    shared, kept = (away @ away.T)[differ].mean(), np.sum(vectors * apart) / np.sum(apart**2)
    return bool(shared >= _SHARED_DIRECTION and kept >= _OF_THEIR_CLASS)
