"""How soon the page shows the next item, with 5,000 waiting and 150 classes, and a search among 100,000.

python -m benchmarks.page
"""

import logging
import random
import re
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks import suites
from noneof import Detector, Workspace
from noneof.inputs.example import Example
from noneof.workspace.ledger.items import Entry
from noneof.workspace.site import Site
from tests.web.serving import serving

ANSWERS = 100
READING_MS = 600
# From the key to the frame after the one in which another text is there.
ANSWER = """async () => {
  const text = () => document.querySelector(".text"), before = text(), began = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "1", bubbles: true }));
  while (!text() || text() === before) {
    if (performance.now() - began > 20000) throw new Error(`No item came: ${document.body.innerText}`);
    await new Promise(requestAnimationFrame);
  }
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return performance.now() - began;
}"""


SEARCH = """async (words) => {
  const box = document.querySelector("[type=search]"), list = () => document.querySelector("main").innerText;
  const [before, began] = [list(), performance.now()];
  box.value = words;
  box.dispatchEvent(new Event("input"));
  while (list() === before) {
    if (performance.now() - began > 20000) throw new Error(`Nothing changed for ${words}`);
    await new Promise(requestAnimationFrame);
  }
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return performance.now() - began;
}"""


@contextmanager
def page_of(folder: str, screen: str):
    with serving(folder, command="run") as (_, port), sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        key = Path(folder, "key").read_text().strip()
        (page := browser.new_page()).goto(f"http://127.0.0.1:{port}/#key={key}")
        page.get_by_role("link", name=screen).click()
        yield page


def show(what: str, times: list[float]) -> None:
    middle, slow = np.quantile(times, [0.5, 0.95])
    print(
        f"{what} shows after {middle:.0f} ms; 95% within {slow:.0f} ms; at worst {max(times):.0f} ms"
    )


def search() -> None:
    """Real bug reports, of which each is entered many times with one verdict."""
    rows = suites.bugs()[:10_000]
    with tempfile.TemporaryDirectory() as folder:
        Workspace.create(Path(folder), detector=Detector().fit(rows[:300])).use_version(1)
        site = Site(Path(folder), {})
        judged = list(site.versions.at_work().backend.judge(rows[:1])) * len(rows)
        for turn in range(10):
            site.pipeline.records.enter(
                [Entry(Example("", f"{e.text} {turn}")) for e in rows], judged, 1
            )
        titles = (re.findall("[A-Za-z]{3,}", row.text)[:3] for row in rows[::250])
        searches = [
            "the",
            "qqqzzz",
            "a",
            "debugger android",
            "e",
            *(" ".join(e) for e in titles if e),
        ]
        with page_of(folder, "Items") as page:
            page.wait_for_selector("table")
            show("a search", [page.evaluate(SEARCH, words) for words in searches])


def next_item() -> None:
    rows = random.Random(0).sample(suites.rows("clinc150/train"), 5000)
    with tempfile.TemporaryDirectory() as folder:
        names, texts = sorted({row.label for row in rows}), [row.text for row in rows]
        Workspace.create(Path(folder), classes=names, data=texts)
        with page_of(folder, "Review") as page:
            page.wait_for_selector(".text")
            times = []
            for _ in range(ANSWERS):
                page.wait_for_timeout(READING_MS)
                times.append(page.evaluate(ANSWER))
        show("the next item", times)


if __name__ == "__main__":
    logging.getLogger("noneof").setLevel(logging.ERROR)
    next_item()
    search()
