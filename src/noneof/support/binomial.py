"""The two distributions that a running detector needs. Importing SciPy's would double the time to start."""

import numpy as np

from noneof.support.arrays import Array


def binomial(trials: int, chance: float) -> Array:
    """The probability of each count of successes, from 0 to `trials`."""
    successes = np.arange(trials + 1)
    logs = successes * np.log(chance) + (trials - successes) * np.log1p(-chance)
    return np.asarray(np.exp(_log_choose(trials, successes) + logs))


def beta_binomial(trials: int, alpha: int, beta: int) -> Array:
    """The same, when the chance is itself drawn from Beta(alpha, beta)."""
    successes = np.arange(trials + 1)
    failures = trials - successes
    ways = _log_choose(successes + alpha - 1, successes)
    ways += _log_choose(failures + beta - 1, failures)
    return np.asarray(np.exp(ways - _log_choose(trials + alpha + beta - 1, trials)))


def _log_choose(whole: int | Array, part: int | Array) -> Array:
    log_factorials = np.r_[0, np.log(np.arange(1, np.max(whole) + 1)).cumsum()]
    return np.asarray(log_factorials[whole] - log_factorials[part] - log_factorials[whole - part])


def exact_interval(successes: int, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval for a share."""
    from scipy.special import betaincinv

    failures = trials - successes
    low = betaincinv(successes, failures + 1, 0.025) if successes else 0
    return float(low), float(betaincinv(successes + 1, failures, 0.975) if failures else 1)
