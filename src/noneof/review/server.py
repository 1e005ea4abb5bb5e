"""The review page's server. It knows its inputs by number only, so no request can name a file."""

import io
import json
import re
import secrets
import socket
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from noneof.errors import NoneofError, UnreadableError, log
from noneof.inputs.example import Example, as_text
from noneof.inputs.labels import NONE_OF_THESE
from noneof.model.judge import Judge
from noneof.model.state import State
from noneof.review.queue import Item, queue
from noneof.review.table import Answers
from noneof.support.web import POLICY, address, is_loopback, styled

_MOST_BYTES = 200_000
Response = tuple[int, str, bytes]


def review(
    judge: Judge, examples: Iterable[Example], answers: Answers, host: str, port: int
) -> None:
    ReviewServer(host, port, judge.state, queue(judge, examples), answers).run()


class ReviewServer(ThreadingHTTPServer):
    def __init__(
        self, host: str, port: int, state: State, groups: list[list[Item]], answers: Answers
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise NoneofError(
                f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port."
            ) from None
        self.root = "/" if is_loopback(host) else f"/{secrets.token_urlsafe()}/"
        self.url = address(host, self.server_port) + self.root
        self._state, self._answers, self._lock = state, answers, threading.Lock()
        self._items = [item for group in groups for item in group]
        self._groups = [number for number, group in enumerate(groups) for _ in group]
        self._keys = [item.example.fingerprint() for item in self._items]

    def run(self) -> None:
        log.warning(
            f"{len(self._items):,} input(s) need a person. Open {self.url} and press Ctrl+C when done."
        )
        with self, suppress(KeyboardInterrupt):
            self.serve_forever()

    def get(self, path: str) -> Response:
        if path == "":
            return 200, "text/html; charset=utf-8", styled(files("noneof.review") / "page.html")
        if path == "page.js":
            return 200, "text/javascript", (files("noneof.review") / "page.js").read_bytes()
        if path == "queue":
            return 200, "application/json", json.dumps(self._queue()).encode()
        found = re.fullmatch(r"inputs/(\d{1,6})/(\d{1,6})", path)
        if found and int(found[1]) < len(self._items):
            return self._media(self._items[int(found[1])], int(found[2]))
        return _fault(404, "There is no such page.")

    def answer(self, body: bytes) -> Response:
        try:
            given = json.loads(body)
            examples = {self._keys[n]: self._items[n].example for n in given["inputs"]}
            with self._lock:
                if given.get("undo"):
                    self._answers.take_back(examples)
                else:
                    self._answers.give(examples, as_text(given["label"]))
        except (ValueError, LookupError, TypeError):
            return _fault(400, "This is not an answer. Load the page again.")
        except OSError as error:
            detail = f"The answer was not saved ({error.strerror}). Is the table open elsewhere?"
            return _fault(507, detail)
        return 200, "application/json", b"{}"

    def _queue(self) -> dict[str, Any]:
        labels, state = self._answers.labels, self._state
        inputs = [
            item.shown
            | {"group": group, "answer": labels.get(key), "skipped": labels.get(key, "") is None}
            for item, group, key in zip(self._items, self._groups, self._keys, strict=True)
        ]
        none = state.config.unknown_label or NONE_OF_THESE
        names = dict.fromkeys([*map(str, state.classes), *filter(None, labels.values())])
        classes = [name for name in names if name != none]
        return {"kind": state.kind, "classes": classes, "none": none, "inputs": inputs}

    def _media(self, item: Item, page: int) -> Response:
        if page not in item.shown["pages"] or item.example.path is None:
            return _fault(404, "There is no such page.")
        if self._state.kind == "speech":
            return 200, f"audio/{item.example.suffix[1:]}", item.example.path.read_bytes()
        picture = self._state.extractor.loader.picture(replace(item.example, page=page))
        if isinstance(picture, UnreadableError):
            return _fault(404, str(picture))
        picture.save(file := io.BytesIO(), "JPEG", quality=85)
        return 200, "image/jpeg", file.getvalue()


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 30

    def do_GET(self) -> None:
        self._send(self._refusal() or self.server.get(self.path.removeprefix(self.server.root)))

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        is_answer = self.path == f"{self.server.root}answers" and length.isdecimal()
        # No other site can send JSON without asking first, and nothing here answers that question.
        is_json = self.headers.get_content_type() == "application/json"
        if not is_answer or int(length) > _MOST_BYTES or not is_json:
            self._send(self._refusal() or _fault(400, "This is not an answer."))
        else:
            self._send(self._refusal() or self.server.answer(self.rfile.read(int(length))))

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _refusal(self) -> Response | None:
        host, root = self.headers.get("Host", ""), self.server.root
        if root == "/":
            is_plain = bool(re.fullmatch(r"[\w.]+(:\d+)?|\[::1\](:\d+)?", host))
            is_ours = is_plain and is_loopback(urlsplit(f"//{host}").hostname or "")
        else:
            is_ours = secrets.compare_digest(self.path[: len(root)].encode(), root.encode())
        is_foreign = self.headers.get("Origin", f"http://{host}") != f"http://{host}"
        is_embedded = self.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        if is_ours and not is_foreign and not is_embedded:
            return None
        return _fault(403, "Only the address that `noneof review` printed is served. Paste it in.")

    def _send(self, response: Response) -> None:
        status, kind, content = response
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Content-Security-Policy", f"{POLICY}; frame-ancestors 'none'")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(content)


def _fault(status: int, detail: str) -> Response:
    return status, "application/json", json.dumps({"detail": detail}).encode()
