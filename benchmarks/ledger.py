"""What a workspace costs: `add` beside `predict`, learning beside `fit`, a large ledger, and an idle `run`.

python -m benchmarks.ledger [adding | learning | scale]
"""

import argparse
import logging
import os
import random
import statistics
import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path
from unittest.mock import patch

from benchmarks import suites
from noneof import Detector, Workspace
from noneof.inputs.example import Example
from noneof.workspace.ledger.items import Entry
from noneof.workspace.site import Site
from tests.web.serving import serving

A_WEEK = 10_000
IDLE_SECONDS = 30


def seconds(work, repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def at_work(folder: Path, rows: int) -> tuple[Workspace, list]:
    """On banking, after its first 200 answers; and the rows that it has not seen."""
    pool = random.Random(0).sample(every := suites.rows("banking77/train"), len(every))
    workspace = Workspace.create(folder, detector=Detector().fit(pool[:rows]))
    items = workspace.add(first := pool[rows : rows + 200])
    workspace.answer({item.id: row.label for item, row in zip(items, first, strict=True)})
    return workspace, pool[rows + 200 :]


def adding(folder: Path) -> None:
    workspace, rows = at_work(folder, 5000)
    for size, turns in ((1000, 7), (100, 30), (1, 300)):
        ratios, detector = [], workspace.detector
        for turn in range(turns):  # Each text is new, since copies take another way.
            texts = [f"{row.text} {size} {turn}" for row in rows[:size]]
            predicting = seconds(partial(detector.predict, texts))
            ratios.append(predicting / seconds(partial(workspace.add, texts)))
        print(f"add, {size:,} at a time: {statistics.median(ratios):.0%} of predict's speed")


def learning(folder: Path) -> None:
    workspace, _ = at_work(folder, 5000)
    rows = random.Random(0).sample(every := suites.rows("banking77/train"), len(every))[:5000]
    fitting = seconds(lambda: Detector().fit(rows, out=folder / "fitted"))
    print(
        f"learning from 200 answers: {seconds(workspace.learn):.1f} s; fit, cached: {fitting:.1f} s"
    )


def scale(folder: Path) -> None:
    """The same 2,000 verdicts are entered again and again. Audits are answered, and half the reviews."""
    workspace, rows = at_work(folder, 2000)
    rows, unseen = rows[:2000], iter(rows[2000:])

    def new_texts(count: int) -> list[str]:
        return [row.text for row in islice(unseen, count)]

    site, now = Site(folder, {}), time.time()
    judged = list(site.versions.at_work().backend.judge(rows))
    ledger, pipeline = site.ledger, site.pipeline
    for size in (100_000, 1_000_000):
        while (count := ledger.items.last()) < size:
            entries = [Entry(Example("", f"{row.text} {count}")) for row in rows]
            with patch("time.time", return_value=now - (10**6 - count) / A_WEEK * 7 * 86_400):
                numbers = pipeline.records.enter(entries, judged, 1)
            standings = ledger.decisions.standings(numbers)
            asked = ((standings[n][0], row.label) for n, row in zip(numbers, rows, strict=True))
            answers = {
                s.item: y for s, y in asked if s.outcome == "audit" or (s.pending and s.item % 2)
            }
            pipeline.answers.answer({n: {1: [own]} for n, own in answers.items()}, None)
        works = {
            "add of 200": lambda: workspace.add(new_texts(200)),
            "add of 1": lambda: workspace.add(new_texts(1)),
            "pending": workspace.pending,
            "status": workspace.status,
        }
        times = (f"{name} {1000 * seconds(work, 7):.1f} ms" for name, work in works.items())
        print(f"{size:,} items:", ", ".join(times), flush=True)
        workspace.answer({i.id: i.label for i in workspace.pending(200) if i.outcome == "audit"})
    workspace.use_version(1)
    (folder / "inbox").mkdir()
    (settings := folder / "workspace.toml").write_text('inbox = "inbox"\n' + settings.read_text())
    with serving(folder, command="run") as (run, _):
        time.sleep(10)
        before = _cpu_seconds(run.pid)
        time.sleep(IDLE_SECONDS)
        print(f"an idle run: {(_cpu_seconds(run.pid) - before) / IDLE_SECONDS:.1%} of a core")
    print(f"the ledger: {ledger.database.path.stat().st_size / 1e6:,.0f} MB")


def _cpu_seconds(process: int) -> float:
    user, system = Path(f"/proc/{process}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parts = {part.__name__: part for part in (adding, learning, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    logging.getLogger("noneof").setLevel(logging.ERROR)
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
