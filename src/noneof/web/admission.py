"""What every request passes first: the key, the host name, and the limits on its body."""

import asyncio
import hmac
import re
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from fastapi import HTTPException
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from noneof.support.web import is_loopback
from noneof.web.callers import Caller, Recogniser, key_in
from noneof.web.metrics import Metrics

_OPEN = re.compile(r"/(static/[\w.-]+|healthz|openapi\.json)?")
# Nothing of a user's input runs in the page, or loads from elsewhere.
_SAFE = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self'; img-src data: blob:; media-src blob:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_SAFE_HEADERS = [(name.lower().encode(), value.encode()) for name, value in _SAFE.items()]
_OUR_OWN = ("none", "same-origin")
_TIMED = ("/v1/predict", "/v1/predict/files", "/v1/items", "/v1/items/files")
# Bodies are read before they reach the queue, so the bytes in all of them are bounded too.
_BODIES_AT_ONCE = 8
_LAST_UPLOAD_SECONDS = 5


@dataclass(frozen=True)
class Access:
    """`local` says that only loopback can connect. `max_queue` is in texts."""

    api_key: str | None = None
    local: bool = True
    max_bytes: int = 20_000_000
    max_batch: int = 256
    max_queue: int = 2048
    #: Finds whoever has another key than `api_key`.
    recognise: Recogniser = lambda headers: None


class Uploads:
    """The bodies that are still arriving. Once the service is stopping, they have a deadline."""

    def __init__(self) -> None:
        self._deadline: float | None = None
        self._waiting: set[asyncio.Timeout] = set()

    async def receive(self, receive: Receive) -> Message:
        try:
            async with asyncio.timeout_at(self._deadline) as timeout:
                self._waiting.add(timeout)
                return await receive()
        except TimeoutError:
            fault = "The service stopped before the upload had arrived. Send it again."
            raise HTTPException(408, fault, {"Connection": "close"}) from None
        finally:
            self._waiting.discard(timeout)

    def hurry(self) -> None:
        self._deadline = asyncio.get_running_loop().time() + _LAST_UPLOAD_SECONDS
        for timeout in self._waiting:
            timeout.reschedule(self._deadline)


class Admission:
    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics, uploads: Uploads) -> None:
        self._app, self._access, self._metrics, self._uploads = app, access, metrics, uploads
        self._held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start, size = time.perf_counter(), 0

        async def bounded() -> Message:
            nonlocal size
            message = await self._uploads.receive(receive)
            size += len(message.get("body", b""))
            self._held += len(message.get("body", b""))
            self._check_size(size)
            return message

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SAFE_HEADERS]
                if scope["path"] in _TIMED:
                    seconds = time.perf_counter() - start
                    self._metrics.latency.labels(scope["path"], message["status"]).observe(seconds)
            await send(message)

        try:
            caller = await self._admit(scope["path"], Headers(scope=scope))
            scope["state"] = scope.get("state", {}) | {"caller": caller}
            await self._app(scope, bounded, timed)
        except HTTPException as fault:
            answer = JSONResponse({"detail": fault.detail}, fault.status_code, fault.headers)
            await answer(scope, receive, timed)
        finally:
            self._held -= size

    async def _admit(self, path: str, headers: Headers) -> Caller | None:
        access, given, caller = self._access, key_in(headers), None
        # Clients send a letter outside ASCII in UTF-8, or in Latin-1.
        readings = (given.encode(encoding) for encoding in ("latin-1", "utf-8"))
        if (key := access.api_key) and any(
            hmac.compare_digest(each, key.encode()) for each in readings
        ):
            caller = Caller()
        elif given and not _OPEN.fullmatch(path):
            caller = await run_in_threadpool(access.recognise, headers)
        if not (caller or key) and access.local and not _names_loopback(headers):
            # Or any web page could reach a keyless service on its visitor's machine.
            raise HTTPException(
                403, "With no API key only localhost is served. Set NONEOF_API_KEY."
            )
        if (caller.is_signed_on if caller else not key) and _is_from_elsewhere(path, headers):
            raise HTTPException(403, "Another site's page may not ask for this.")
        if key and not (caller or _OPEN.fullmatch(path)):
            fault = "The API key is missing or wrong. Send it as `Authorization: Bearer KEY`."
            raise HTTPException(401, fault, {"WWW-Authenticate": "Bearer"})
        if (length := headers.get("content-length", "")).isdecimal():
            self._check_size(int(length))
        return caller if key else caller or Caller()

    def _check_size(self, size: int) -> None:
        most = self._access.max_bytes
        if size > most:
            raise HTTPException(413, f"The body is over {most:,} bytes. Send less at a time.")
        if size and self._held > _BODIES_AT_ONCE * most:
            raise overloaded()


def overloaded() -> HTTPException:
    return HTTPException(429, "The queue is full. Try again shortly.", {"Retry-After": "1"})


def _is_from_elsewhere(path: str, headers: Headers) -> bool:
    """A browser tells so, also of a page that only has another port."""
    origin, site = headers.get("origin"), headers.get("sec-fetch-site")
    is_foreign = (
        site not in _OUR_OWN
        if site
        else origin and origin.partition("//")[2] != headers.get("host")
    )
    return bool(is_foreign) and not _OPEN.fullmatch(path)


def _names_loopback(headers: Headers) -> bool:
    places = filter(None, (headers.get("host"), headers.get("origin")))
    try:
        return all(
            is_loopback(urlsplit(p if "//" in p else f"//{p}").hostname or "") for p in places
        )
    except ValueError:
        return False
