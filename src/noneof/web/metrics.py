"""Prometheus metrics."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from noneof.detector.insight.drift import drift_p_value
from noneof.verdict import Row

_WINDOW = 1000
_SIGNS = {
    "items": "The items that the workspace has taken in.",
    "pending": "The items that wait for a person.",
    "open_audits": "The audits among them.",
    "misfiled": "The estimated share of filed items that is wrong; 0 until an audit is answered.",
    "max_error": "The cap on that share.",
    "warnings": "How many warnings `noneof status` has.",
}


class Metrics:
    def __init__(
        self,
        summary: dict[str, Any],
        queued: Callable[[], float],
        vital_signs: Callable[[], dict[str, float]],
    ) -> None:
        self._vital_signs = vital_signs
        self._registry = registry = CollectorRegistry()
        self.follow(summary)
        self.latency = Histogram(
            "noneof_request_seconds", "Time to answer.", ["route", "status"], registry=registry
        )
        self._verdicts = Counter(
            "noneof_verdicts", "Verdicts given.", ["status"], registry=registry
        )
        recent = f"of the last {_WINDOW} readable inputs, at the detector's own false-alarm rate."
        for name, meaning, read in (
            ("unknown_rate", f"The share flagged {recent}", self._unknown_rate),
            ("drift_p_value", f"The drift test's p-value {recent}", self._drift),
            ("queued", "The load that is waiting or being judged, in texts.", queued),
        ):
            Gauge(f"noneof_{name}", meaning, registry=registry).set_function(read)

    def follow(self, summary: dict[str, Any]) -> None:
        """What another detector flagged says nothing about this one's drift."""
        self._cutoff, self._calibration_rows = summary["cutoff"], summary["calibration_rows"]
        self._recent: deque[bool] = deque(maxlen=_WINDOW)

    def count(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self._verdicts.labels(row["status"]).inc()
            if row["p_value"] is not None:
                self._recent.append(row["p_value"] <= self._cutoff)

    def text(self) -> bytes:
        registry = CollectorRegistry()
        for name, value in self._vital_signs().items():
            Gauge(f"noneof_{name}", _SIGNS[name], registry=registry).set(value)
        return generate_latest(self._registry) + generate_latest(registry)

    def _unknown_rate(self) -> float:
        return sum(self._recent) / max(len(self._recent), 1)

    def _drift(self) -> float:
        flagged, rows = sum(self._recent), len(self._recent)
        if not self._calibration_rows:
            return 1.0
        return drift_p_value(flagged, rows, self._cutoff, self._calibration_rows)
