"""What the page reads of a workspace beyond its public methods."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from noneof.inputs.example import Example, Label
from noneof.inputs.labels import NONE_OF_THESE
from noneof.inputs.loader import Loader
from noneof.review.desk import Card, card_of
from noneof.workspace import cuts, tallies
from noneof.workspace.classes import Classes
from noneof.workspace.items import as_example, iso_time, path_of
from noneof.workspace.status import vital_signs

if TYPE_CHECKING:
    from noneof.workspace.workspace import Workspace

# A class's examples and confusions come from so many of the latest answers.
_ANSWERS = 3000
_SHOWN = 3
_LETTERS = 160


class WorkspaceDesk:
    def __init__(self, workspace: "Workspace") -> None:
        self.workspace, self._ledger = workspace, workspace._ledger

    @property
    def loader(self) -> Loader:
        return self.workspace._versions.at_work().loader

    def classes(self) -> list[Label]:
        return Classes(self._ledger).names

    def waiting(self) -> int:
        return int(self._ledger.value("SELECT total(pending) FROM tallies WHERE week = ''"))

    def vital_signs(self) -> dict[str, float]:
        workspace = self.workspace
        signs = vital_signs(self._ledger, workspace._items.cap(), workspace._versions)
        return signs | {"warnings": signs["warnings"] + bool(workspace._settings.fault)}

    def next(self, count: int, but: Collection[str]) -> list[str]:
        return [item.id for item in self.workspace.pending(count + len(but)) if item.id not in but][
            :count
        ]

    def card(self, id: str, whole: bool = False) -> Card:
        """Nothing in it tells an audit from any other question, as a high probability would."""
        (item,), classes = self.workspace._records([id]), Classes(self._ledger)
        verdict = json.loads(item["verdict"])
        # The verdict has the names of its time, and a filed item's lists no classes.
        top = dict.fromkeys(classes.present(each["label"]) for each in verdict.get("top", ()))
        return card_of(id, item["text"], self.file(id), self.loader, whole) | {
            "unknown": verdict["status"] == "unknown",
            "top": [{"label": name} for name in top if name in classes.names],
            "is_batch": item["batch"] is not None,
        }

    def story(self, id: str) -> dict[str, Any]:
        """What the reasons for an item's outcome are made of."""
        (item,) = self.workspace._records([id])
        query = "SELECT time, label, person FROM answers WHERE item = ? ORDER BY number"
        answers = self._ledger.run(query, item["number"])
        return {key: item[key] for key in ("version", "max_error")} | {
            "answers": [{"time": iso_time(t), "label": label, "by": by} for t, label, by in answers]
        }

    def file(self, id: str) -> Example | None:
        (item,), into = self.workspace._records([id]), self.workspace._into
        if not (path := path_of(item, into)) or not path.is_file():
            return None
        return replace(as_example(item, into) or Example(id), text=None, path=path)

    def batch(self, id: str) -> tuple[Example, list[int]]:
        """The file that an item was cut from, and the first page of each of its documents."""
        return cuts.batch_of(self._ledger, self.workspace._records([id])[0], self.workspace._into)

    def answer(self, labels: Mapping[str, Label | None], by: str | None) -> None:
        self.workspace.answer(labels, by=by)

    def skip(self, ids: list[str]) -> None:
        """It simply goes on waiting."""

    def undo(self, ids: list[str]) -> None:
        """The ledger keeps every answer, so the items are asked about again until one overrules it."""
        numbers = [item["number"] for item in self.workspace._records(ids)]
        with tallies.changing(self._ledger, numbers):
            for number in numbers:
                self._ledger.change("items", number, pending=True)

    def about_classes(self) -> list[dict[str, Any]]:
        """For each, some of its latest items, and the classes that were suggested for them by mistake."""
        examples = defaultdict[Label, list[str]](list)
        taken_for = defaultdict[Label, Counter[Label]](Counter)
        for answer, closest, shown in self._ledger.run(
            "SELECT answer, closest, substr(coalesce(text, name, id), 1, ?) FROM items WHERE number "
            "IN (SELECT item FROM answers ORDER BY number DESC LIMIT ?) ORDER BY number DESC",
            _LETTERS,
            _ANSWERS,
        ):
            examples[answer].append(shown)
            taken_for[answer].update([closest] * (closest not in (answer, None, NONE_OF_THESE)))
        return [
            {
                "class": name,
                "examples": examples[name][:_SHOWN],
                "taken_for": taken_for[name].most_common(_SHOWN),
            }
            for name in self.classes()
        ]
