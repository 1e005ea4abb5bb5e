"""Streams of real inputs through a workspace, day by day, with simulated people who answer.

python -m benchmarks.replay [STREAM ...] [--people careful ...] [--seeds 0 1 2 3 4] [--plot FILE.png]
"""

import argparse
import itertools
import json
import logging
import random
import re
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import suites
from benchmarks.cached import always_cached
from benchmarks.people import PEOPLE
from noneof import Detector, Workspace

RENAMED = "its new name"
BURST_DAY = 8
# The traffic that sets the limit is five days long, so a burst can do harm for so long.
DAYS_AFTER = 5


@dataclass(frozen=True)
class Stream:
    rows: list
    max_error: float
    first: int = 1000
    a_day: int = 200
    #: How many items come before a person answers.
    at_once: int = 200
    follows_advice: bool = False


def in_waves(pool: list, length: int, seed: int, starts=(0.35, 0.55, 0.75), late=None) -> list:
    """Shuffled. A quarter of the classes is absent at first, and comes in equal waves."""
    rng, labels = random.Random(seed), sorted({row.label for row in pool})
    late = rng.sample(labels, late or len(labels) // 4)
    start_of = {label: starts[n % len(starts)] * length for n, label in enumerate(late)}
    rows = []
    for row in rng.sample(pool, len(pool)):
        rows += [row] * (len(rows) >= start_of.get(row.label, 0))
    return rows[:length]


def intents(name: str, length: int, seed: int) -> Stream:
    return Stream(
        in_waves(suites.rows(f"{name}/train") + suites.rows(f"{name}/test"), length, seed), 0.05
    )


def renamed(seed: int) -> Stream:
    """hwu64's scenarios, the largest of which has another name from the sixth day on."""
    pool = [replace(row, label=row.label.partition("_")[0]) for row in suites.rows("hwu64/train")]
    rows = random.Random(seed).sample(pool, 3400)
    ((largest, _),) = Counter(row.label for row in rows).most_common(1)
    later = [replace(row, label=RENAMED) if row.label == largest else row for row in rows[2000:]]
    return Stream(rows[:2000] + later, 0.05, at_once=50)


def files(pool: list, first: int, a_day: int, max_error: float, seed: int) -> Stream:
    """One class comes half way."""
    rows = in_waves(pool, len(pool) * 93 // 100, seed, starts=[0.55], late=1)
    return Stream(rows, max_error, first, a_day, a_day)


STREAMS = {
    "banking-waves": lambda seed: intents("banking77", 7000, seed),
    "hwu64-waves": lambda seed: intents("hwu64", 5400, seed),
    "bugs-stream": lambda _: Stream(suites.bugs()[3000:10_000], 0.1),
    "renamed": renamed,
    "complaints": lambda _: Stream(suites.rows("complaints/cfpb"), 0.1, at_once=50),
    "complaints-advised": lambda seed: replace(STREAMS["complaints"](seed), follows_advice=True),
    "scans": lambda seed: files(
        suites.scans_with_words("train") + suites.scans_with_words("test"), 240, 100, 0.1, seed
    ),
    "pdfs": lambda seed: files(
        suites.rows("pdfs/train") + suites.rows("pdfs/test"), 110, 50, 0.05, seed
    ),
}


def replay(stream: Stream, who: str, seed: int, folder: Path) -> dict:
    detector = Detector(seed=seed).fit(stream.rows[: stream.first])
    workspace = Workspace.create(folder, detector=detector, max_error=stream.max_error, seed=seed)
    person, days, states, burst = PEOPLE[who](workspace, seed), [], [], None
    for start in range(stream.first, len(stream.rows), stream.a_day):
        today, items = stream.rows[start : start + stream.a_day], []
        if who == "burst" and len(days) == BURST_DAY + DAYS_AFTER:
            break
        if who == "burst" and len(days) == BURST_DAY:
            burst = burst_of_copies(workspace, person, days[-1])
        for at in range(0, len(today), stream.at_once):
            rows = today[at : at + stream.at_once]
            items += (added := workspace.add([replace(row, label=None) for row in rows]))
            person.work(added, [row.label for row in rows])
        days.append([outcome(item, person) for item in items])
        if stream.follows_advice:
            follow_advice(workspace)
        workspace.learn()
        states.append(told(workspace))
    found = {"days": days, "states": states, "answers": person.answers, "burst": burst}
    return found | {"max_error": stream.max_error}


def burst_of_copies(workspace: Workspace, person, yesterday: list[dict]) -> dict:
    """500 copies of a new ticket that is filed with ease. Gives the answers that settled them all."""
    easiest = min((each for each in yesterday if each["filed"]), key=lambda each: each["risk"])
    copies = workspace.add([f"{workspace.item(easiest['id']).text} as I said"] * 500)
    person.work(copies, [easiest["truth"]] * len(copies))
    waiting = sum(workspace.item(item.id).pending for item in copies)
    return {"answers": sum(person.answers.get(item.id, 0) for item in copies), "waiting": waiting}


def told(workspace: Workspace) -> dict:
    status = workspace.status()
    return {key: status[key] for key in ("cap", "misfiled", "warnings")}


def outcome(item, person) -> dict:
    """What became of an item as it came. A copy that an earlier answer settled has that label."""
    return {
        "id": item.id,
        "filed": item.outcome in ("filed", "audit"),
        "copy": item.copy_of is not None,
        "audit": item.outcome == "audit",
        "closest": item.verdict.closest if item.label is None else item.label,
        "truth": person.truth[item.id],
        "risk": item.verdict.risk,
        "flagged": item.verdict.status != "known",
    }


def follow_advice(workspace: Workspace) -> None:
    for warning in workspace.status()["warnings"]:
        if advice := re.search(r'--rename "(.*)=(.*)"', warning):
            workspace.update(rename={advice[1]: advice[2]})


def counts(items: list[dict]) -> tuple[int, int, int]:
    filed = [item for item in items if item["filed"]]
    return len(items), len(filed), sum(item["closest"] != item["truth"] for item in filed)


def show(name: str, run: dict) -> None:
    items = [item for day in run["days"][1:] for item in day]
    came, filed, _ = counts(items)
    *_, misfiled = counts([item for item in items if item["truth"] == RENAMED])
    # The cap counts copies once. A text that comes again without an id is even the same item.
    first = {item["id"]: item for day in run["days"][::-1] for item in day[::-1]}
    firsts = [[e for e in day if e is first[e["id"]] and not e["copy"]] for day in run["days"]]
    so_far = np.cumsum(list(map(counts, firsts)), axis=0)
    wrong, cap, last = (
        so_far[:, 2] / np.maximum(so_far[:, 1], 1),
        run["max_error"],
        run["states"][-1],
    )
    words = np.array([state["cap"] for state in run["states"]])
    untrue = np.sum((words == "exceeded") & (wrong <= cap)) + np.sum(
        (words == "kept") & (wrong > cap)
    )
    low, high = last["misfiled"]["low"], last["misfiled"]["high"]
    _, filed_after, wrong_after = counts(
        [item for day in run["days"][BURST_DAY:][:DAYS_AFTER] for item in day]
    )
    asked = sum(run["answers"].get(item["id"], 0) for item in items)
    print(
        f"{name}: filed {filed / came:.1%} after the first day, untouched {1 - asked / came:.1%}, "
        f"{wrong[-1]:.2%} wrong (status: {low:.1%} to {high:.1%}, {last['cap']}; "
        f"{'holds' if low <= wrong[-1] <= high else 'MISSES'}; untrue on {untrue} days)"
        + f"; {wrong_after / max(filed_after, 1):.2%} wrong in the days after a burst's"
        + f"; {misfiled} of the renamed class misfiled" * (misfiled > 0)
        + f"; the burst: {run['burst']}" * bool(run["burst"])
        + "".join(f"; told: {warning[:40]}" for warning in last["warnings"][:2]),
        flush=True,
    )


def plot(runs: dict[str, list[dict]], path: Path) -> None:
    figure = Figure(figsize=(3.2 * len(runs), 4.2), layout="constrained")
    panels = figure.subplots(2, len(runs), sharex="col", squeeze=False)
    for (name, own), (upper, lower) in zip(runs.items(), panels.T, strict=True):
        for run in own:
            came, filed, wrong = np.transpose([counts(day) for day in run["days"]])
            days, style = (
                np.arange(1, len(came) + 1),
                {"color": "#2563a8", "alpha": 0.6, "linewidth": 1},
            )
            upper.plot(days, 100 * filed / came, **style)
            lower.plot(days, 100 * wrong.cumsum() / np.maximum(filed.cumsum(), 1), **style)
        cap = 100 * own[0]["max_error"]
        lower.axhline(cap, color="#d9541e", linestyle="--", label="the cap")
        upper.set(title=name, ylim=(0, 100))
        lower.set(xlabel="day", ylim=(0, 2 * cap))
    panels[0, 0].set_ylabel("% filed that day")
    panels[1, 0].set_ylabel("% misfiled so far")
    panels[1, 0].legend(frameon=False)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", nargs="*", default=list(STREAMS), help=", ".join(STREAMS))
    parser.add_argument("--people", nargs="+", default=["careful"], choices=PEOPLE)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--results", type=Path, help="keep each run here, and reuse those that are")
    parser.add_argument("--plot", type=Path)
    arguments, runs = parser.parse_args(), {}
    logging.getLogger("noneof").setLevel(logging.ERROR)
    for seed, name, who in itertools.product(arguments.seeds, arguments.streams, arguments.people):
        with tempfile.TemporaryDirectory() as scratch, always_cached():
            kept = Path(arguments.results or scratch, f"{name}-{who}-{seed}.json")
            if not kept.exists():
                run = replay(STREAMS[name](seed), who, seed, Path(scratch, "workspace"))
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.write_text(json.dumps(run), "utf-8")
            show(f"{name}, {who}, seed {seed}", run := json.loads(kept.read_bytes()))
            runs.setdefault(name, []).append(run)
    if arguments.plot:
        plot(runs, arguments.plot)


if __name__ == "__main__":
    main()
