"""The issues of a repository on GitHub or Gitea, whose APIs are much alike."""

import time
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from itertools import count
from typing import Any, ClassVar
from urllib.parse import quote

from noneof.connectors.http import RefusedError
from noneof.connectors.trackers.address import Address
from noneof.connectors.trackers.system import Edit, Labels, System, SystemLabel, Thing, seconds
from noneof.errors import AwayError
from noneof.inputs.context import as_context

_GONE = 404, 410
_COLOUR = "ededed"
# Labels that an issue's author put within so many seconds came with it.
_AT_FIRST_SECONDS = 5
GITHUB_WRITE_SECONDS = 1.0


def field_of(label_set: str) -> str:
    """The field of a set such as area/*."""
    return label_set.rstrip("*/:-_ ") or "label"


class Issues(System):
    """The labels of each of the `label_sets` are one field, and all others are tags."""

    things, tags = "issues", "labels"
    _paging: ClassVar[dict[str, Any]]
    _issues_only: ClassVar[dict[str, Any]]

    def __init__(self, address: Address, api: str, accept: str, label_sets: Sequence[str]) -> None:
        super().__init__(address, api, "Bearer", accept)
        self._repository = f"repos/{address.repository}"
        self._prefixes = {field_of(each): each.removesuffix("*") for each in label_sets}

    def account(self) -> str | None:
        """A token that may only touch issues may ask for neither its rights nor its account."""
        repository, user = (
            self.client.request("GET", path, allowed=[403]) for path in (self._repository, "user")
        )
        name = self.client.json(user).get("login")
        rights = self.client.json(repository).get("permissions") if name else None
        if rights and not (rights.get("push") or rights.get("triage")):
            raise AwayError(
                f"{name!r} may not label the issues of {self.address}. Give it that right."
            )
        return str(name) if name else None

    def labels(self) -> list[SystemLabel]:
        return list(map(self._label, self._pages(f"{self._repository}/labels")))

    def latest(self) -> Iterator[Thing]:
        return self._issues(state="all")

    def changed(self, since: float | None) -> Iterator[Thing]:
        """They come by their creation, so an edit meanwhile moves none to a page that was read."""
        if since is None:
            return self._issues(state="open")
        return self._issues(
            state="all", since=f"{datetime.fromtimestamp(since, UTC):%Y-%m-%dT%H:%M:%SZ}"
        )

    def thing(self, key: str) -> Thing | None:
        response = self.client.request("GET", f"{self._repository}/issues/{key}", allowed=_GONE)
        if response.status_code in _GONE:
            self.client.get(
                f"{self._repository}/labels"
            )  # Or the whole repository would seem deleted.
            return None
        # One that was transferred has a number in another repository.
        is_ours = response.url.path.endswith(f"/{key}")
        return _thing(self.client.json(response)) if is_ours else None

    def present(self, keys: Collection[str]) -> set[str]:
        return {each.key for each in self.changed(None)}.intersection(keys)

    def create(self, field: str, name: str) -> None:
        self._write(
            "POST", "labels", json={"name": self._prefixes.get(field, "") + name, "color": _COLOUR}
        )

    def _write(self, method: str, path: str, **request: Any) -> None:
        allowed = _GONE if method == "DELETE" else ()
        self.client.request(
            method, f"{self._repository}/{path}", allowed=allowed, once=True, **request
        )

    def _label(self, label: dict[str, Any]) -> SystemLabel:
        title, is_archived = label["name"], bool(label.get("is_archived"))
        field, name = self.tags, title
        for own, prefix in sorted(self._prefixes.items(), key=lambda pair: len(pair[1])):
            if title.casefold().startswith(prefix.casefold()) and title[len(prefix) :].strip():
                field, name = own, title[len(prefix) :].strip()
        # Putting a scoped label as a tag would take off another of its scope.
        is_scoped = field == self.tags and bool(label.get("exclusive")) and "/" in title
        return SystemLabel(
            str(label["id"]),
            title,
            field,
            name,
            is_scoped or field != self.tags,
            is_scoped or is_archived,
        )

    def _issues(self, **query: Any) -> Iterator[Thing]:
        found = self._pages(f"{self._repository}/issues", **self._issues_only, **query)
        return (_thing(each) for each in found if not each.get("pull_request"))

    def _pages(self, path: str, **query: Any) -> Iterator[Any]:
        """Only the query of a link is used, since behind a proxy its host may be wrong."""
        query |= self._paging
        for page in count(2):
            response = self.client.request("GET", path, params=query)
            yield from (found := self.client.json(response) or [])
            if onward := response.links.get("next"):
                query = dict(response.url.join(onward["url"]).params)
            elif found and "link" not in response.headers and len(found) in self._paging.values():
                query |= {"page": page}
            else:
                return


class GitHub(Issues):
    _paging: ClassVar = {"per_page": 100}
    _issues_only: ClassVar = {"sort": "created", "direction": "desc"}

    def __init__(self, address: Address, label_sets: Sequence[str]) -> None:
        api = (
            "https://api.github.com"
            if address.site == "https://github.com"
            else f"{address.site}/api/v3"
        )
        super().__init__(address, api, "application/vnd.github+json", label_sets)

    def edits(self, thing: Thing, labels: Labels) -> list[Edit]:
        ids, edits = {each.title: each.id for each in labels.values()}, []
        for event in self._pages(f"{self._repository}/issues/{thing.key}/events"):
            actor, is_put = event["actor"] or {}, event["event"] == "labeled"
            is_program = actor.get("type") != "User"
            if event["event"] == "closed":
                edits.append(Edit(event["id"], actor.get("login"), "close", is_program))
            elif is_put or event["event"] == "unlabeled":
                label = ids.get(event["label"]["name"])
                edits.append(_edit(event, actor, is_program, thing, label, is_put))
        return edits

    def write(self, key: str, put: Collection[SystemLabel], taken: Collection[SystemLabel]) -> None:
        if put:
            self._write(
                "POST", f"issues/{key}/labels", json={"labels": [each.title for each in put]}
            )
        for each in taken:
            self._write("DELETE", f"issues/{key}/labels/{quote(each.title, safe='')}")

    def _write(self, method: str, path: str, **request: Any) -> None:
        super()._write(method, path, **request)
        time.sleep(GITHUB_WRITE_SECONDS)  # As GitHub asks.


class Gitea(Issues):
    _paging: ClassVar = {"limit": 50}
    _issues_only: ClassVar = {"type": "issues"}

    def __init__(self, address: Address, label_sets: Sequence[str]) -> None:
        super().__init__(address, f"{address.site}/api/v1", "application/json", label_sets)
        self._has_organisation = True

    def labels(self) -> list[SystemLabel]:
        """With those that the repository's organisation shares."""
        own, path = super().labels(), f"orgs/{self.address.repository.partition('/')[0]}/labels"
        try:
            return own + (
                list(map(self._label, self._pages(path))) if self._has_organisation else []
            )
        except RefusedError:
            self._has_organisation = False
            return own

    def edits(self, thing: Thing, labels: Labels) -> list[Edit]:
        edits = []
        for event in self._pages(f"{self._repository}/issues/{thing.key}/timeline"):
            actor = event["user"] or {}
            # Gitea's API marks no bots, but its own accounts have negative numbers.
            is_program = actor.get("id", 0) <= 0 or actor["login"].lower().endswith(
                ("-bot", "_bot", "[bot]")
            )
            if event["type"] == "close":
                edits.append(Edit(event["id"], actor.get("login"), "close", is_program))
            elif event["type"] == "label" and event["label"]:
                edits.append(
                    _edit(
                        event,
                        actor,
                        is_program,
                        thing,
                        str(event["label"]["id"]),
                        event["body"] == "1",
                    )
                )
        return edits

    def write(self, key: str, put: Collection[SystemLabel], taken: Collection[SystemLabel]) -> None:
        if put:
            self._write(
                "POST", f"issues/{key}/labels", json={"labels": [int(each.id) for each in put]}
            )
        for each in taken:
            self._write("DELETE", f"issues/{key}/labels/{each.id}")


def _thing(issue: dict[str, Any]) -> Thing:
    labels = frozenset(str(label["id"]) for label in issue["labels"] or ())
    text = f"{issue['title']}\n\n{issue['body'] or ''}"
    context = as_context({"author": (issue["user"] or {}).get("login")})
    return Thing(
        str(issue["number"]),
        labels,
        seconds(issue["created_at"]),
        issue["state"] != "open",
        text,
        context,
    )


def _edit(
    event: dict[str, Any],
    actor: dict[str, Any],
    is_program: bool,
    thing: Thing,
    label: str | None,
    is_put: bool,
) -> Edit:
    is_early = seconds(event["created_at"]) - thing.created <= _AT_FIRST_SECONDS
    is_initial = is_put and is_early and ("author", actor.get("login")) in thing.context
    return Edit(
        event["id"],
        actor.get("login"),
        "initial" if is_initial else "labels",
        is_program,
        None,
        label,
        is_put,
    )
