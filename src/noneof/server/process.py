"""The service as a process that stops in bounded time, and takes a new detector on SIGHUP."""

import asyncio
import signal
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from fastapi import FastAPI

from noneof.detector import Detector
from noneof.errors import log

# Long enough for a full request of scans. It ends the wait for a client that never reads its answer.
_STOP_SECONDS = 600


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
        if hasattr(signal, "SIGHUP"):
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
