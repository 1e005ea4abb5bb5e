"""Requests to another system. A passing fault is tried again, and a limit on the rate is obeyed."""

import ssl
import time
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from noneof import __version__
from noneof.errors import AwayError, first_line

ATTEMPTS = 4
FIRST_WAIT_SECONDS = 0.5
_TIMEOUT_SECONDS = 30
_MOST_REDIRECTS = 3
# A limit that names no time is taken to last a minute, and none to last longer than a day.
_USUAL_LIMIT_SECONDS = 60
_LONGEST_LIMIT_SECONDS = 86_400
# A shorter wait is sat out on the spot.
_SHORT_SECONDS = 5


class RefusedError(AwayError):
    """The system is there, and has refused this one request."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _PassingError(AwayError):
    """Another try may well work."""


class Client:
    """Talks to one host. Its headers hold a secret, so it follows no redirect to another."""

    def __init__(self, name: str, base: str, headers: Callable[[], Mapping[str, str]]) -> None:
        """`name` stands in messages. `headers` is called again once the system refuses them."""
        self._name, self._base, self._new_headers = name, httpx.URL(base), headers
        self._headers: Mapping[str, str] | None = None
        self._client: httpx.Client | None = None
        #: The system's own time at its last answer.
        self.now = time.time()

    def get(self, path: str, **query: Any) -> Any:
        return self.json(self.request("GET", path, params=query))

    def json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise AwayError(f"{self._name} answers with no JSON. Check the address.") from None

    def request(
        self,
        method: str,
        path: str,
        *,
        allowed: Container[int] = (),
        once: bool = False,
        **request: Any,
    ) -> httpx.Response:
        """An answer whose status is a success, or is `allowed`. `once` is for what is unsafe to repeat."""
        retrying = Retrying(
            retry=retry_if_exception_type(_PassingError),
            stop=stop_after_attempt(1 if once else ATTEMPTS),
            wait=wait_random_exponential(FIRST_WAIT_SECONDS),
            reraise=True,
        )
        url = f"{str(self._base).rstrip('/')}/{path}" if path else self._base
        return retrying(self._attempt, method, httpx.URL(url), allowed, request)

    def _attempt(
        self, method: str, url: httpx.URL, allowed: Container[int], request: dict[str, Any]
    ) -> httpx.Response:
        response = self._followed(method, url, request)
        with suppress(KeyError, ValueError):
            self.now = parsedate_to_datetime(response.headers["date"]).timestamp()
        if response.is_success or (status := response.status_code) in allowed:
            return response
        said = f"{self._name} answered {status} {response.reason_phrase}"
        if (wait := self._limit(response)) is not None:
            if wait > _SHORT_SECONDS:
                raise AwayError(
                    f"{said}, and asks for a pause. It goes on by itself after that.", wait
                )
            time.sleep(wait)
            raise _PassingError(f"{said}. Nothing is lost, and it is tried again.")
        if status == httpx.codes.UNAUTHORIZED:
            self._headers = None  # A command may give a fresh token.
            raise _PassingError(
                f"{said}. Check that its token or secret is right, and has not expired."
            )
        if response.is_server_error or status == httpx.codes.REQUEST_TIMEOUT:
            raise _PassingError(f"{said}. Nothing is lost, and it is tried again.")
        raise RefusedError(f"{said} to a {method} request.", status)

    def _followed(self, method: str, url: httpx.URL, request: dict[str, Any]) -> httpx.Response:
        self._headers = self._headers or self._new_headers()
        headers = {
            "User-Agent": f"noneof/{__version__}",
            **self._headers,
            **request.get("headers", {}),
        }
        self._client = self._client or httpx.Client(
            timeout=_TIMEOUT_SECONDS, verify=ssl.create_default_context()
        )
        try:
            whole: dict[str, Any] = request | {"headers": headers}
            response = self._client.request(method, url, **whole)
            for _ in range(_MOST_REDIRECTS):
                if not (onward := response.next_request):
                    break
                if (onward.url.scheme, onward.url.netloc, onward.method) != (
                    url.scheme,
                    url.netloc,
                    method,
                ):
                    raise AwayError(
                        f"{self._name} redirects to {onward.url.scheme}://{onward.url.netloc.decode()}, "
                        "which noneof does not follow. Give the address that it has now."
                    )
                response = self._client.send(onward)
        except httpx.LocalProtocolError:  # Its own message would quote the header.
            raise AwayError(
                f"The token for {self._name} has letters that no token has. Check it."
            ) from None
        except httpx.HTTPError as error:
            raise _PassingError(
                f"{self._name} cannot be reached ({first_line(error)}). Nothing is lost. Check the server."
            ) from error
        return response

    def _limit(self, response: httpx.Response) -> float | None:
        """For how many seconds the answer asks to be left alone, if it does."""
        headers, wait = response.headers, None
        with suppress(KeyError, ValueError):
            if after := headers.get("retry-after"):
                wait = (
                    float(after)
                    if after.isdecimal()
                    else parsedate_to_datetime(after).timestamp() - self.now
                )
            elif headers["x-ratelimit-remaining"] == "0":
                wait = float(headers["x-ratelimit-reset"]) - self.now
        is_limited = response.status_code == httpx.codes.TOO_MANY_REQUESTS or (
            response.status_code == httpx.codes.FORBIDDEN and "rate limit" in response.text
        )
        if wait is None:
            return _USUAL_LIMIT_SECONDS if is_limited else None
        return min(max(wait, 0), _LONGEST_LIMIT_SECONDS)
