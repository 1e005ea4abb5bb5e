"""The cap's statistics, against plain references."""

import numpy as np
import pytest
from scipy.stats import nbinom
from sklearn.linear_model import LogisticRegression

from noneof.workspace.ledger.tallies import Tally
from noneof.workspace.policy import controller
from noneof.workspace.policy.controller import ErrorCurve
from noneof.workspace.status import misfiled


def tally(wrong, audited, chances, cap=0.05):
    weights, found = 1 / chances, wrong & audited
    return Tally(
        filed=len(wrong),
        allowed_errors=cap * len(wrong),
        filed_weight=weights.sum(),
        audits=audited.sum(),
        audit_weight=weights[audited].sum(),
        errors=found.sum(),
        error_weight=weights[found].sum(),
        error_squares=np.square(weights[found]).sum(),
    )


@pytest.mark.parametrize("count", [100, 3000])
def test_the_estimate_is_centred_and_its_interval_covers(count):
    rng = np.random.default_rng(0)
    risks = rng.beta(0.4, 8, count)
    wrong, chances = rng.random(count) < risks, controller.audit_chances(risks, risks, 0.1)
    assert chances.mean() == pytest.approx(0.1, abs=0.002)
    told = [misfiled(tally(wrong, rng.random(count) < chances, chances)) for _ in range(400)]
    estimates = [each["estimate"] for each in told if each["estimate"] is not None]
    assert len(estimates) > 380
    assert np.mean(estimates) == pytest.approx(wrong.mean(), rel=0.2)
    assert np.mean([each["low"] <= wrong.mean() <= each["high"] for each in told]) >= 0.94
    assert np.mean([each["high"] - each["low"] for each in told]) < 5 / np.sqrt(count)


def test_even_audits_give_the_negative_binomials_bound_and_a_full_audit_the_count():
    wrong, every = np.arange(1000) < 50, np.ones(1000)
    bound = controller.error_bound(tally(wrong, np.arange(1000) % 10 == 0, every / 10), 0.9)
    assert bound == pytest.approx(5 + nbinom.ppf(0.9, 6, 0.1), abs=1)
    assert misfiled(tally(wrong, every > 0, every)) == {"estimate": 0.05, "low": 0.05, "high": 0.05}
    assert misfiled(tally(wrong, every < 0, every)) == {"estimate": None, "low": 0, "high": 1}


def test_the_curve_is_a_logistic_regression_and_its_limit_keeps_the_share():
    rng = np.random.default_rng(0)
    risks = rng.beta(0.6, 6, 20_000)
    raised = 0.01 + 0.99 * risks
    wrong = rng.random(20_000) < np.minimum(2 * raised, 1)
    curve, odds = ErrorCurve.of(risks, wrong, 0.05), np.log(raised / (1 - raised))[:, None]
    plain = LogisticRegression(C=1e9).fit(odds, wrong)
    assert curve.weights == pytest.approx([plain.coef_.item(), plain.intercept_.item()], abs=0.1)
    assert wrong[risks <= curve.limit(risks, 0.08)].mean() == pytest.approx(0.08, abs=0.01)
    assert curve.limit(np.full(10, 0.3), 0.08) == controller.NOTHING


def test_the_curve_follows_a_trend_for_the_worse_and_none_for_the_better():
    rng = np.random.default_rng(0)
    risks = rng.beta(0.6, 6, 2000)
    worsening = rng.random(2000) < risks * np.linspace(3, 1, 2000)
    orders = np.arange(2000), rng.permutation(2000), np.arange(2000)[::-1]
    worse, steady, better = (
        ErrorCurve.of(risks[order], worsening[order], 0.1).limit(risks, 0.1) for order in orders
    )
    assert worse < 0.8 * steady
    assert better == pytest.approx(steady, rel=0.1)


def test_a_debt_lowers_the_aim_and_a_surplus_is_not_spent():
    every, audited = np.full(5000, 0.1), np.arange(5000) % 10 == 0
    aims = [controller.aim(0.05, tally(np.arange(5000) < n, audited, every)) for n in (0, 200, 900)]
    assert aims == pytest.approx([0.05, 0.04, 0.05 / 3])


@pytest.mark.parametrize(
    ("answers", "risk", "since"),
    [
        ("....x...x..x", 0.01, None),
        ("....xx", 0.01, 4),
        ("xxxxxxxx...", 0.01, 0),
        ("xxxxxxxx......", 0.01, None),
        ("xxxxxx", 0.7, None),
    ],
)
def test_a_class_fails_when_its_sure_answers_are_wrong_and_recovers(answers, risk, since):
    wrong = np.array([answer == "x" for answer in answers])
    assert controller.failing_since(np.full(len(wrong), risk), wrong, 0.05) == since
