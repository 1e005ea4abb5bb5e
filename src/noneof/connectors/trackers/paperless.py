"""paperless-ngx 3, through its REST API."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count
from typing import Any

from noneof.connectors.trackers.address import Address
from noneof.connectors.trackers.system import Edit, Labels, System, SystemLabel, Thing, seconds
from noneof.errors import AwayError
from noneof.support.batches import batched

# Each field, with the route of its labels.
_ROUTES = {"document_type": "document_types/", "correspondent": "correspondents/", "tags": "tags/"}
# Two of its matching algorithms, and the one that matches nothing while it has no words.
_NEVER, _AUTOMATIC, _ANY_WORD = 0, 6, 1
_COLUMNS = "id,added,document_type,correspondent,tags"
_PAGE = 1000
_PAGE_WITH_TEXTS = 100
_IDS_AT_ONCE = 300


class Paperless(System):
    things, tags = "documents", "tags"

    def __init__(self, address: Address) -> None:
        super().__init__(address, f"{address.site}/api", "Token", "application/json; version=10")

    def account(self) -> str:
        found = self.client.get("ui_settings/")
        if not found["settings"].get("auditlog_enabled"):
            raise AwayError(
                f"{self.address} keeps no audit log, which tells people's edits from programs'. "
                "Set PAPERLESS_AUDIT_LOG_ENABLED=true there."
            )
        if not found["user"]["is_superuser"]:
            raise AwayError(
                f"Only a superuser of {self.address} can read who edited every document. "
                f"Make {found['user']['username']!r} one."
            )
        return str(found["user"]["username"])

    def labels(self) -> list[SystemLabel]:
        return [
            SystemLabel(
                f"{field} {each['id']}",
                each["name"],
                field,
                each["name"],
                is_exclusive=field != self.tags,
                is_reserved=each["matching_algorithm"] == _NEVER or bool(each.get("is_inbox_tag")),
                is_inbox=bool(each.get("is_inbox_tag")),
                is_guessed=each["matching_algorithm"] == _AUTOMATIC,
                parent=each.get("parent") and f"{field} {each['parent']}",
            )
            for field, route in _ROUTES.items()
            for each in self.client.get(route, page_size=100_000)["results"]
        ]

    def latest(self) -> Iterator[Thing]:
        return self._documents(fields=f"{_COLUMNS},content", page_size=_PAGE_WITH_TEXTS)

    def changed(self, since: float | None) -> Iterator[Thing]:
        query = (
            {}
            if since is None
            else {"modified__gte": datetime.fromtimestamp(since, UTC).isoformat()}
        )
        return self._documents(fields=_COLUMNS, page_size=_PAGE, **query)

    def thing(self, key: str) -> Thing | None:
        return next(self._documents(fields=f"{_COLUMNS},content", id__in=key), None)

    def present(self, keys: Collection[str]) -> set[str]:
        lists = (",".join(some) for some in batched(keys, _IDS_AT_ONCE))
        return {
            e.key
            for ids in lists
            for e in self._documents(fields=_COLUMNS, page_size=_PAGE, id__in=ids)
        }

    def edits(self, thing: Thing, labels: Labels) -> list[Edit]:
        tags, edits = (
            {each.title: each.id for each in labels.values() if each.field == self.tags},
            [],
        )
        for entry in sorted(
            self.client.get(f"documents/{thing.key}/history/"), key=lambda e: e["id"]
        ):
            by, changes = entry["actor"] and entry["actor"]["username"], entry["changes"] or {}
            for field in _ROUTES.keys() & changes.keys() if entry["action"] == "update" else ():
                edit, change = Edit(entry["id"], by, "labels", not by, field), changes[field]
                if isinstance(change, dict):
                    is_put = change["operation"] == "add"
                    edits += [
                        replace(edit, label=tags[n], is_put=is_put)
                        for n in change["objects"]
                        if n in tags
                    ]
                elif field != self.tags and str(change[1]).isdecimal():
                    put = labels.get(id := f"{field} {change[1]}")
                    # What an upload brought is saved together with its owner.
                    is_guess = not by and len(changes) == 1 and put is not None and put.is_guessed
                    edits.append(
                        replace(edit, kind="guess" if is_guess else "labels", label=id, is_put=True)
                    )
                else:  # A class was taken off, or a bulk edit of tags does not say which.
                    edits.append(edit)
        return edits

    def write(self, key: str, put: Collection[SystemLabel], taken: Collection[SystemLabel]) -> None:
        def numbers(labels: Collection[SystemLabel], field: str) -> list[int]:
            return [int(each.id.split()[1]) for each in labels if each.field == field]

        for field in (name for name in _ROUTES if numbers([*put, *taken], name)):
            edit: dict[str, Any] = {
                "method": f"set_{field}",
                "parameters": {field: next(iter(numbers(put, field)), None)},
            }
            if field == self.tags:
                tags = {"add_tags": numbers(put, field), "remove_tags": numbers(taken, field)}
                edit = {"method": "modify_tags", "parameters": tags}
            self.client.request(
                "POST", "documents/bulk_edit/", json=edit | {"documents": [int(key)]}, once=True
            )

    def create(self, field: str, name: str) -> None:
        """Without an owner, everyone sees it."""
        made = {"name": name, "matching_algorithm": _ANY_WORD, "match": "", "owner": None}
        self.client.request("POST", _ROUTES[field], json=made, once=True)

    def _documents(self, **query: Any) -> Iterator[Thing]:
        """They come by their ids, so an edit meanwhile moves none to a page that was read."""
        for number in count(1):
            page = self.client.get("documents/", ordering="-id", page=number, **query)
            yield from map(_thing, page["results"])
            if not page["next"]:
                return


def _thing(document: dict[str, Any]) -> Thing:
    single = (
        f"{field} {document[field]}" for field in _ROUTES if field != "tags" and document[field]
    )
    labels = frozenset({*single, *(f"tags {number}" for number in document["tags"])})
    return Thing(
        str(document["id"]), labels, seconds(document["added"]), text=document.get("content")
    )
