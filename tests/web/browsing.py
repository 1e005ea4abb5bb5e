"""Real servers on loopback, and what every browser test checks."""

import re
import subprocess
import sys
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

# The page takes no answer in the first moment after an input is shown.
READING_MS = 200


@contextmanager
def reviewing(*arguments, port=0):
    command = [sys.executable, "-m", "noneof", "review", *map(str, arguments), "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while not (found := re.search(r"http://\S+", said)):
                assert process.poll() is None, said
                said += process.stderr.readline()
            yield found[0]
        finally:
            process.kill()


def press(page, key, message):
    page.wait_for_timeout(READING_MS)
    page.locator("#message").evaluate("line => line.replaceChildren()")
    page.keyboard.press(key)
    expect(page.locator("#message")).to_contain_text(message)


def check_screen(page):
    """In the light on a desk, and in the dark on a phone."""
    for scheme, width in (("dark", 390), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 760})
        faults = Axe().run(page).response["violations"]
        serious = [each for each in faults if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
        boxes = "[...document.querySelectorAll('html, main, dialog')]"
        assert page.evaluate(f"{boxes}.every((box) => box.scrollWidth <= box.clientWidth)")
