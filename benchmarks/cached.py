"""Judging from cached features, for benchmarks that go over the same rows many times."""

from noneof.model.judge import JudgedBatch


def judged(detector, rows) -> JudgedBatch:
    return detector._judge(cached=True).at_once(rows, "test")
