"""The live cap alone, on made-up verdicts whose errors are known. It runs on a real ledger.

python -m benchmarks.controller [TRAFFIC ...] [--runs 200]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from noneof import Verdict
from noneof.detector.backend import Judged
from noneof.inputs.example import Example
from noneof.workspace.answers import Answers
from noneof.workspace.ledger.items import Entry
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.tallies import Tally
from noneof.workspace.policy.live import LivePolicy
from noneof.workspace.records import Records
from noneof.workspace.settings import SettingsFile
from noneof.workspace.status import misfiled

CAP = 0.05
DAYS = 20
A_DAY = 200
CLASSES = 10
# The true chance of an error, from the stated risk and the share of the run that has passed.
TRAFFIC = {
    "steady": lambda risks, _: risks,
    "overconfident": lambda risks, _: 1.5 * risks + 0.01,
    "drifting": lambda risks, time: (1 + 1.5 * time) * risks + 0.02 * time,
    "jumping": lambda risks, time: risks + (time > 0.5) * (risks + 0.02),
}


def verdicts(traffic: str, seed: int) -> tuple[np.ndarray, ...]:
    """Each item's risk and class, and its true class."""
    rng, count = np.random.default_rng(seed), DAYS * A_DAY
    risks, closest = rng.beta(0.35, 2.4, count), rng.integers(CLASSES, size=count)
    wrong = rng.random(count) < TRAFFIC[traffic](risks, np.linspace(0, 1, count))
    return risks, closest, (closest + wrong * rng.integers(1, CLASSES, count)) % CLASSES


def run(traffic: str, seed: int, folder: Path) -> tuple[float, float, bool]:
    """The share filed after the first day, the share of errors, and whether the interval holds that."""
    (folder / "workspace.toml").write_text(f"max_error = {CAP}\nseed = {seed}")
    ledger, (risks, closest, truth) = Ledger.at(None), verdicts(traffic, seed)
    ledger.classes.add_field("label", range(CLASSES), None)
    ledger.versions.add(1, at_work=True, learned=0, held_back=[])
    records = Records(
        ledger, LivePolicy(ledger, SettingsFile(folder, ledger.classes.now), None), lambda _: {}
    )
    for day in np.split(np.arange(len(risks)), DAYS):
        pairs = zip(closest[day].tolist(), risks[day].tolist(), strict=True)
        judged = [Judged(Verdict("", "known", closest=c, risk=r)) for c, r in pairs]
        records.enter([Entry(Example("", str(n))) for n in day], judged, 1)
        while asked := ledger.queries.pending(len(risks)):
            Answers(ledger).answer(
                {number: {1: [int(truth[number - 1])]} for number in asked}, None
            )
    filed = (
        np.array([item.outcome for item in records.numbered(range(1, len(risks) + 1))]) != "review"
    )
    told = misfiled(Tally.total(ledger.tallies.by_class().values()))
    wrong = np.sum((closest != truth) & filed) / max(filed.sum(), 1)
    return filed[A_DAY:].mean(), wrong, told["low"] <= wrong <= told["high"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traffic", nargs="*", default=list(TRAFFIC))
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    for traffic in arguments.traffic:
        runs = []
        for seed in range(arguments.runs):
            with tempfile.TemporaryDirectory() as folder:
                runs.append(run(traffic, seed, Path(folder)))
        filed, wrong, covered = np.transpose(runs)
        print(
            f"{traffic}: {filed.mean():.1%} filed, {wrong.mean():.2%} wrong; the cap is passed in "
            f"{np.mean(wrong > CAP):.1%} of runs, and the interval covers in {covered.mean():.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
