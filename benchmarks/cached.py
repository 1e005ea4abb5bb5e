"""Judging from cached features, for benchmarks that go over the same rows many times."""

from unittest.mock import patch

from noneof.detector.model.judge import Judge, JudgedBatch


def judged(detector, rows) -> JudgedBatch:
    return detector._judge(cached=True).at_once(rows, "test")


def always_cached():
    """Meanwhile even live traffic is cached, which changes nothing but the time."""
    return patch(
        "noneof.detector.detector.Judge",
        lambda state, cutoff, _, *rest: Judge(state, cutoff, True, *rest),
    )
