"""The keys of people and programs. A key is shown once, and only its hash is kept."""

import secrets
import time
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal, get_args

from noneof.errors import NoneofError, listed
from noneof.inputs.example import as_text
from noneof.workspace.ledger.database import Database
from noneof.workspace.ledger.decisions import iso_time

#: A proxy has no rights of its own. It names the person for whom it asks.
Role = Literal["clerk", "manager", "program", "proxy"]
_LONGEST_NAME = 100
# `Change.by` has these for what no person did.
_TAKEN = "detector", "rule", "copy", "system", "person"


@dataclass(frozen=True)
class Holder:
    name: str
    role: Role
    time: str


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def make(self, name: str, role: str) -> str:
        """It replaces any earlier key of that name."""
        if role not in get_args(Role):
            raise NoneofError(f"There is no role {role!r}. Choose from {listed(get_args(Role))}.")
        own = as_text(name) or ""
        if not (own.isprintable() and 0 < len(own) <= _LONGEST_NAME) or own in _TAKEN:
            raise NoneofError(
                f"{listed([name])} cannot be the name of a key. Give a person's or a program's."
            )
        key = secrets.token_urlsafe()
        row = {"name": own, "role": role, "hash": _hash(key), "time": time.time()}
        self._database.put("keys", [row], "REPLACE")
        return key

    def revoke(self, name: str) -> None:
        if not self._database.run("DELETE FROM keys WHERE name = ? RETURNING 1", as_text(name)):
            raise NoneofError(
                f"{listed([name])} has no key. `noneof key` lists those who have one."
            )

    def holders(self) -> list[Holder]:
        rows = self._database.run("SELECT name, role, time FROM keys ORDER BY name")
        return [Holder(name, role, iso_time(made)) for name, role, made in rows]

    def holder_of(self, key: str) -> Holder | None:
        rows = self._database.run("SELECT name, role, time FROM keys WHERE hash = ?", _hash(key))
        return next((Holder(name, role, iso_time(made)) for name, role, made in rows), None)


def _hash(key: str) -> str:
    """A key is long and random, so it needs no salt and no slow hash."""
    return sha256(key.encode(errors="replace")).hexdigest()
