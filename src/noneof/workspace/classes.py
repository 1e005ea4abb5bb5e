"""The classes' names in the ledger. A former name, or another spelling, leads to the present one."""

import json
import time
from collections.abc import Iterable, Mapping
from typing import Any

from noneof.inputs.example import Label
from noneof.inputs.labels import NONE_OF_THESE, label_key
from noneof.workspace.ledger import Ledger


class Classes:
    """As they were when this was made."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, records = ledger, ledger.run("SELECT * FROM classes ORDER BY key")
        self._names: dict[str, Label] = {each["key"]: each["name"] for each in records}
        own = [each for each in records if each["key"] == label_key(each["name"])]
        #: When each class was first named.
        self.since: dict[Label, float] = {each["name"]: each["since"] for each in own}
        #: Why each class that is not being filed was stopped.
        self.stops: dict[Label, dict[str, Any]] = {
            each["name"]: json.loads(each["stop"]) for each in own if each["stop"]
        }

    @property
    def names(self) -> list[Label]:
        return [name for name in self.since if name != NONE_OF_THESE]

    def present(self, label: Label | None) -> Label | None:
        return None if label is None else self._names.get(label_key(label))

    def entered(self, label: Label, since: float | None = None) -> Label:
        """The present name. One that is new starts a class."""
        if self.present(label) is None:
            self._enter(label_key(label), label, time.time() if since is None else since)
        return self._names[label_key(label)]

    def start(self, names: Iterable[Label], unknown_label: str | None) -> None:
        for name in (*names, NONE_OF_THESE):
            self.entered(name, since=0)
        if unknown_label is not None and self.present(unknown_label) is None:
            self._enter(label_key(unknown_label), NONE_OF_THESE, 0)

    def rename(self, renamed: Mapping[Label, Label]) -> None:
        """All at once, so that two classes can swap names."""
        since = dict(self.since)
        for key, old in list(self._names.items()):
            if old in renamed:
                self._enter(key, renamed[old], since[old])
        for old, new in renamed.items():
            self._enter(label_key(new), new, min(since[old], since.get(new, since[old])))

    def retire(self, name: Label) -> None:
        self._ledger.run("DELETE FROM classes WHERE name = ?", name)

    def _enter(self, key: str, name: Label, since: float) -> None:
        self._ledger.run("REPLACE INTO classes VALUES (?, ?, ?, NULL)", key, name, since)
        self._names[key], self.since[name] = name, since
