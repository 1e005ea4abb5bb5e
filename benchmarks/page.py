"""How soon the review screen shows the next item, with 5,000 waiting and 150 classes.

python -m benchmarks.page
"""

import logging
import random
import shutil
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks import suites
from benchmarks.service import serving
from noneof import Workspace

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


def main() -> None:
    logging.getLogger("noneof").setLevel(logging.ERROR)
    rows = random.Random(0).sample(suites.rows("clinc150/train"), 5000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        names, texts = sorted({row.label for row in rows}), [row.text for row in rows]
        Workspace.create(Path(folder), classes=names, data=texts)
        with serving(folder, command="run") as (_, port):
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
            )
            (page := browser.new_page()).goto(f"http://127.0.0.1:{port}/")
            page.wait_for_selector(".text")
            times = []
            for _ in range(ANSWERS):
                page.wait_for_timeout(READING_MS)
                times.append(page.evaluate(ANSWER))
            learned = Workspace(folder).status()["version"] - 2
    middle, slow = np.quantile(times, [0.5, 0.95])
    print(
        f"the next item shows after {middle:.0f} ms; 95% within {slow:.0f} ms; at worst {max(times):.0f} ms. "
        f"Meanwhile it learned {learned} times."
    )


if __name__ == "__main__":
    main()
