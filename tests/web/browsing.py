"""Real servers on loopback, and what every browser test checks."""

import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from urllib.parse import quote

import requests
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from noneof import Workspace
from noneof.web.admission import Access
from noneof.web.process import Server, app_of, listen

# The page takes no answer in the first moment after an input is shown.
READING_MS = 450
KEY = "Schlüssel-ключ"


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


class Service:
    """A workspace's page in a thread. Each start opens the workspace anew, on the same port."""

    def __init__(self, folder):
        self.folder, self.port = folder, 0

    def __enter__(self):
        workspace, self._listener = Workspace(self.folder), listen("127.0.0.1", self.port)
        self.port = self._listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/"
        self.app = app_of(workspace, workspace._site, Access(KEY))
        self._server = Server(self.app, lambda: workspace.detector)
        self._thread = threading.Thread(target=self._server.run, args=[[self._listener]])
        self._thread.start()
        return self

    def __exit__(self, *_):
        while not self._server.started and self._thread.is_alive():
            self._thread.join(0.01)
        self._server.should_exit = True
        self._thread.join()
        self._listener.close()

    def call(self, path, body=None, key=KEY, method=None, **headers):
        method, headers = (
            method or ("GET" if body is None else "POST"),
            {"X-API-Key": key.encode()} | headers,
        )
        return requests.request(method, self.url + path, json=body, headers=headers, timeout=60)

    def open(self, browser, screen="Review", key=KEY):
        (page := browser.new_page()).goto(f"{self.url}#key={quote(key)}")
        go(page, screen)
        return page


def go(page, screen):
    page.get_by_role("link", name=screen, exact=True).click()


def press(page, key, message):
    page.wait_for_timeout(READING_MS)
    page.evaluate("async () => (await import('./static/state.js')).say('')")
    page.keyboard.press(key)
    expect(page.locator("#message")).to_contain_text(message)


def check_screen(page):
    """In the light on a desk, and in the dark on a phone."""
    if page.evaluate("!window.axe"):
        page.evaluate(Axe().axe_script)
    for scheme, width in (("dark", 390), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 760})
        faults = page.evaluate("axe.run({resultTypes: ['violations']}).then((e) => e.violations)")
        serious = [each for each in faults if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
        boxes = "[...document.querySelectorAll('html, main, dialog')]"
        assert page.evaluate(f"{boxes}.every((box) => box.scrollWidth <= box.clientWidth)")
