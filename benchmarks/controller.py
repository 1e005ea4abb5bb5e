"""The live cap alone, on made-up verdicts whose errors are known. It runs on a real ledger.

python -m benchmarks.controller [TRAFFIC ...] [--runs 200]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from noneof.inputs.example import Example
from noneof.workspace import tallies
from noneof.workspace.classes import Classes
from noneof.workspace.items import Entry, Items
from noneof.workspace.ledger import Ledger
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
    ledger = Ledger.create(folder / "ledger.sqlite")
    ledger.run("PRAGMA synchronous = OFF")
    Classes(ledger).start(range(CLASSES), None)
    items, (risks, closest, truth) = Items(ledger, SettingsFile(folder)), verdicts(traffic, seed)
    for day in np.split(np.arange(len(risks)), DAYS):
        pairs = zip(closest[day].tolist(), risks[day].tolist(), strict=True)
        rows = ({"status": "known", "review": False, "closest": c, "risk": r} for c, r in pairs)
        items.enter([Entry(Example(""), row, 1) for row in rows])
        asked = ledger.column("SELECT number FROM items WHERE pending")
        items.answer({number: int(truth[number - 1]) for number in asked}, None)
    filed = np.array(ledger.column("SELECT outcome FROM items ORDER BY number")) != "review"
    told = misfiled(tallies.Tally.total(tallies.by_class(ledger).values()))
    ledger.close()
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
