"""The service as a process that stops in bounded time, and takes a new detector on SIGHUP."""

import asyncio
import os
import secrets
import signal
import socket
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI

from noneof.detector.backend import Backend
from noneof.detector.detector import Detector
from noneof.errors import NoneofError, log
from noneof.inputs.example import Example
from noneof.support.web import address, is_loopback
from noneof.web.admission import Access
from noneof.web.app import create_app
from noneof.web.callers import recognised
from noneof.workspace import Workspace
from noneof.workspace.desk import Desk
from noneof.workspace.loop import Loop
from noneof.workspace.reviewing import desk_for
from noneof.workspace.site import Site

# Long enough for a full request of scans. It ends the wait for a client that never reads its answer.
_STOP_SECONDS = 600


def access_to(host: str, no_auth: bool = False, **limits: Any) -> Access:
    key = os.environ.get("NONEOF_API_KEY") or None
    if not (key or no_auth or is_loopback(host)):
        raise NoneofError(f"Others could reach {host}. Set NONEOF_API_KEY to a key for them.")
    return Access(key, not no_auth, **limits)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise NoneofError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port."
        ) from None
    # Small answers would otherwise wait for the client's delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def link_to(host: str, listener: socket.socket, key: str | None = None) -> str:
    """The page reads the key from its address, and a browser sends that part to no server."""
    return address(host, listener.getsockname()[1]) + (f"/#key={quote(key)}" if key else "")


def app_of(workspace: Workspace, site: Site, access: Access) -> FastAPI:
    desk = Desk(lambda: site.pipeline, site.questions, site.alike)
    access = replace(access, recognise=partial(recognised, site))
    return create_app(workspace.detector, access, desk, workspace, site)


def run(workspace: Workspace, site: Site, host: str, port: int, no_auth: bool) -> None:
    """It asks for a key on loopback too, where every account and any proxy can reach it."""
    given = os.environ.get("NONEOF_API_KEY") or None
    own = None if given or no_auth else site.key()
    app = app_of(workspace, site, Access(given or own, not no_auth))
    with listen(host, port) as listener, Loop(site):
        log.info(f"Serving on {link_to(host, listener)}")
        if own:
            log.warning(f"Open {link_to(host, listener, own)} and keep its key to yourself.")
        Server(app, lambda: workspace.detector).run([listener])


def review(
    detector: Detector, examples: Iterable[Example], out: Path, host: str, port: int
) -> None:
    desk = desk_for(Backend(detector), examples, out)
    key = os.environ.get("NONEOF_API_KEY") or secrets.token_urlsafe()
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        url = link_to(host, listener, key)
        log.warning(
            f"{desk.waiting():,} input(s) need a person. Open {url} and press Ctrl+C when done."
        )
        Server(create_app(detector, Access(key), desk), lambda: detector).run([listener])


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI, load: Callable[[], Detector]) -> None:
        config = uvicorn.Config(
            app, log_level="warning", ws="none", timeout_graceful_shutdown=_STOP_SECONDS
        )
        super().__init__(config)
        self._uploads, self._take, self._load = app.state.uploads, app.state.take, load
        # One at a time, so that the last signal's detector is the one that stays.
        self._loading = ThreadPoolExecutor(1)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        if hasattr(signal, "SIGHUP") and threading.current_thread() is threading.main_thread():
            loop = asyncio.get_running_loop()
            loop.add_signal_handler(signal.SIGHUP, self._loading.submit, self._reload)
        await super().startup(sockets)

    def _reload(self) -> None:
        try:
            self._take(self._load())
        except Exception as error:  # Whatever is wrong with the new one, the old one still serves.
            log.error(f"The new detector was not taken, so the old one stays. {error}")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._uploads.hurry()
        await super().shutdown(sockets)
