"""A webhook, as Standard Webhooks describes it. Each message waits in the ledger until it is taken."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock

from noneof.connectors.contract import Connector, Link, Store
from noneof.connectors.http import Client
from noneof.errors import AwayError
from noneof.support.cache import digest
from noneof.support.secrets import secret
from noneof.verdict import Change

SECRET = "NONEOF_WEBHOOK_SECRET"
# A message that has failed so often no longer holds up those about other items.
_PATIENCE = 3
_FIRST_PAUSE_SECONDS = 30
_LONGEST_PAUSE_SECONDS = 3600


class Webhook(Connector):
    """Each link is a message that is not delivered yet. Its key gives its place in the order."""

    rest_seconds = fault_seconds = 5.0
    has_files = False

    def __init__(self, url: str, store: Store, lock: Path) -> None:
        # The rest of a chat's address is its secret.
        super().__init__(f"The webhook at {urlsplit(url).netloc.rpartition('@')[2]}", store)
        self._client = Client(self.title, url, lambda: {"Content-Type": "application/json"})
        self._lock = FileLock(lock)

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._lock:
            yield

    def announce(self, kind: str, data: Mapping[str, Any]) -> None:
        """Queues a message that is about no change."""
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        body = {"type": kind, "timestamp": now, "data": data}
        self.store.put([Link(f"notice {time.time_ns()} {digest(body)[:8]}", data={"body": body})])

    def apply(self, changes: Sequence[Change]) -> None:
        if changes:  # They count as taken once they are queued, whatever becomes of the sending.
            with self.store.writing():
                self.store.put(map(_message, changes))
                self.store.set_note("cursor", changes[-1].number)
        self._send(sorted(self.store.find("key"), key=lambda link: link.key))

    def undelivered(self) -> int:
        return self.store.count()

    def warnings(self) -> list[str]:
        refused = self.store.find("wanted")
        return [
            f"{len(refused):,} message(s) are tried less often now. {e.wanted}" for e in refused[:1]
        ]

    def _send(self, messages: Sequence[Link]) -> None:
        """Those about one item keep their order. One that is put off has the reason as `wanted`."""
        held_up, suspect = set[str | None](), None
        for message in messages:
            if message.item in held_up or message.data.get("due", 0) > time.time():
                held_up.add(message.item or "")
                continue
            body = json.dumps(message.data["body"])
            headers = _signature(body)
            try:
                self._client.request("POST", "", content=body, headers=headers)
            except AwayError as error:
                failures = message.data.get("failures", 0) + 1
                self.store.put(
                    [message := replace(message, data=message.data | {"failures": failures})]
                )
                if message.wanted and not error.wait_seconds:
                    self._put_off(message, error)
                elif suspect or error.wait_seconds or failures < _PATIENCE:
                    raise
                else:
                    suspect = message, error
                held_up.add(message.item or "")
                continue
            self.store.drop([message.key])
            if suspect:  # The receiver works, so the fault lies with that message.
                self._put_off(*suspect)
                suspect = None
        if suspect:
            raise suspect[1]

    def _put_off(self, message: Link, error: AwayError) -> None:
        doublings = min(message.data["failures"] - _PATIENCE, 20)
        due = time.time() + min(_FIRST_PAUSE_SECONDS * 2**doublings, _LONGEST_PAUSE_SECONDS)
        self.store.put([replace(message, wanted=str(error), data=message.data | {"due": due})])


def _message(change: Change) -> Link:
    body = {"type": "item.changed", "timestamp": change.time, "data": asdict(change)}
    return Link(f"change {change.number:020}", change.id, data={"body": body})


def _signature(body: str) -> dict[str, str]:
    """A message has the same id whenever it is sent."""
    from standardwebhooks import Webhook as Signer

    advice = f"Set {SECRET} to whsec_ and the output of `openssl rand -base64 32`."
    if not (key := secret(SECRET)):
        raise AwayError(f"The webhook has no secret to sign with. {advice}")
    id, now = f"msg_{digest(body)[:24]}", datetime.now(UTC)
    try:
        signature = Signer(key.strip()).sign(id, now, body)
    except Exception:  # The library's errors have no class in common.
        raise AwayError(f"The webhook's secret is not in Base64. {advice}") from None
    return {
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signature,
    }
