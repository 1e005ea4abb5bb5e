"""Stand-ins for paperless-ngx and GitHub, which answer httpx in this process.

The same tests run against a real paperless-ngx when NONEOF_TEST_PAPERLESS says where; see paperless.py.
GitHub's follows its documentation only.
"""

import itertools
import json
import re
import time
from datetime import UTC, datetime
from email.utils import formatdate
from urllib.parse import unquote

import httpx

# So few come at a time that every listing has several pages.
PAGE = 7


def now():
    return datetime.now(UTC).isoformat()


class StandIn:
    """A token is the name of its account."""

    def __init__(self):
        self.things, self.labels, self.history, self.numbers = {}, {}, {}, itertools.count(1)

    def answer(self, request):
        by, body = request.headers["authorization"].split()[1], request.read()
        path = request.url.raw_path.decode().partition("?")[0]
        for method, pattern, name in self.ROUTES:
            if request.method == method and (found := re.fullmatch(pattern, path)):
                try:
                    given = json.loads(body) if body else dict(request.url.params)
                    answer = getattr(self, name)(by, given, *map(unquote, found.groups()))
                except KeyError:
                    break
                if isinstance(answer, httpx.Response):
                    return answer
                return httpx.Response(
                    200, json=answer, headers={"date": formatdate(time.time(), usegmt=True)}
                )
        return httpx.Response(404, json={})

    def page(self, rows, query):
        start = (int(query.get("page", 1)) - 1) * PAGE
        return rows[start : start + PAGE], len(rows) > start + PAGE


class Paperless(StandIn):
    ROUTES = (
        ("GET", "/api/ui_settings/", "settings"),
        ("GET", "/api/documents/", "documents"),
        ("GET", r"/api/documents/(\d+)/history/", "edits"),
        ("POST", "/api/documents/bulk_edit/", "bulk_edit"),
        ("PATCH", r"/api/documents/(\d+)/", "patch"),
        ("DELETE", r"/api/documents/(\d+)/", "delete"),
        ("GET", r"/api/(\w+?)s/", "list_labels"),
        ("POST", r"/api/(\w+?)s/", "create"),
        ("PATCH", r"/api/(\w+?)s/(\d+)/", "change_label"),
        ("DELETE", r"/api/(\w+?)s/(\d+)/", "delete_label"),
    )

    def consume(self, text, document_type=None, tags=(), is_guess=False):
        id = next(self.numbers)
        self.things[id] = {
            "id": id,
            "content": text,
            "added": now(),
            "document_type": None,
            "correspondent": None,
            "tags": [],
        }
        self._log(id, None, {}, "create")
        self.patch(None, {"tags": list(tags)}, id)
        if document_type:
            self.things[id]["document_type"] = document_type
            self._log(
                id,
                None,
                {"document_type": ["None", str(document_type)]}
                | ({} if is_guess else {"owner": ["None", "3"]}),
            )
        return id

    def settings(self, by, _):
        return {
            "user": {"username": by, "is_superuser": True},
            "settings": {"auditlog_enabled": True},
        }

    def documents(self, by, query):
        wanted = query.get("id__in", "").split(",")
        rows = [
            e
            for e in reversed(self.things.values())
            if e["modified"] >= query.get("modified__gte", "")
            and ("id__in" not in query or str(e["id"]) in wanted)
        ]
        rows, has_more = self.page(
            [{key: e[key] for key in query["fields"].split(",")} for e in rows], query
        )
        return {"results": rows, "next": "http://wrong.example/" if has_more else None}

    def edits(self, by, _, id):
        return self.history[int(id)][::-1]

    def bulk_edit(self, by, body):
        document, given = self.things[body["documents"][0]], body["parameters"]
        if body["method"] == "modify_tags":
            field, new = (
                "tags",
                sorted(
                    {*document["tags"], *self._with_parents(given["add_tags"])}
                    - {*given["remove_tags"]}
                ),
            )
        else:
            ((field, new),) = given.items()
        self._log(document["id"], by, {field: [None, new]})
        document[field] = new
        return {"result": "OK"}

    def patch(self, by, body, id):
        document = self.things[id := int(id)]
        if "document_type" in body and body["document_type"] != document["document_type"]:
            self._log(
                id,
                by,
                {"document_type": [str(document["document_type"]), str(body["document_type"])]},
            )
        old, new = set(document["tags"]), self._with_parents(body.get("tags", document["tags"]))
        for operation, tags in {"delete": old - new, "add": new - old}.items():
            names = [self.labels[tag]["name"] for tag in tags]
            if names:
                self._log(
                    id, by, {"tags": {"type": "m2m", "operation": operation, "objects": names}}
                )
        document |= body | {"tags": sorted(new)}
        return document

    def delete(self, by, _, id):
        return self.things.pop(int(id))

    def list_labels(self, by, _, field):
        return {"results": [each for each in self.labels.values() if each["field"] == field]}

    def create(self, by, body, field):
        self.labels[id] = body | {"id": (id := next(self.numbers)), "field": field}
        return self.labels[id]

    def change_label(self, by, body, field, id):
        self.labels[int(id)] |= body
        return self.labels[int(id)]

    def delete_label(self, by, _, field, id):
        for each in self.things.values():
            each |= {"tags": [t for t in each["tags"] if t != int(id)]}
            each |= {field: None} if each.get(field) == int(id) else {}
        return self.labels.pop(int(id))

    def _with_parents(self, tags):
        return {*tags, *filter(None, (self.labels[tag].get("parent") for tag in tags))}

    def _log(self, id, by, changes, action="update"):
        entry = {
            "id": next(self.numbers),
            "action": action,
            "changes": changes,
            "actor": by and {"username": by},
        }
        self.history.setdefault(id, []).append(entry)
        self.things[id]["modified"] = now()


class GitHub(StandIn):
    """It also does what the tests' people do, as `gitea.Repository` does."""

    address, token, _AT = "https://github.com/kim/tool", "noneof", "/repos/kim/tool"
    ROUTES = (
        ("GET", "/user", "user"),
        ("GET", _AT, "repository"),
        ("GET", f"{_AT}/labels", "list_labels"),
        ("POST", f"{_AT}/labels", "create"),
        ("GET", f"{_AT}/issues", "issues"),
        ("GET", rf"{_AT}/issues/(\d+)", "issue"),
        ("GET", rf"{_AT}/issues/(\d+)/events", "events"),
        ("POST", rf"{_AT}/issues/(\d+)/labels", "put"),
        ("DELETE", rf"{_AT}/issues/(\d+)/labels/([^/]+)", "take"),
    )

    def __init__(self):
        super().__init__()
        self.titles = self.labels
        del self.labels
        self.things[self.add("A pull request")]["pull_request"] = {"url": ""}

    def user(self, by, _):
        return {"login": by}

    def repository(self, by, _):
        return {"permissions": {"triage": True}}

    def list_labels(self, by, query):
        return self._listing(
            [{"id": id, "name": name} for id, name in self.titles.items()], query, "labels"
        )

    def create(self, by, body):
        return {"id": self.id_of(body["name"])}

    def issues(self, by, query):
        rows = [self.issue(by, {}, key) for key in reversed(self.things)]
        rows = [
            e
            for e in rows
            if query["state"] in ("all", e["state"])
            and e["updated_at"][:19] >= query.get("since", "")[:19]
        ]
        return self._listing(rows, query, "issues")

    def issue(self, by, _, key):
        own = self.things[key]
        return own | {
            "labels": [
                {"id": id, "name": self.titles[id]} for id in own["labels"] if id in self.titles
            ]
        }

    def events(self, by, query, key):
        return self._listing(self.history[key], query, f"issues/{key}/events")

    def put(self, by, body, key):
        return self.edit(key, put=body["labels"], by=by) or []

    def take(self, by, _, key, label):
        return self.edit(key, take=[label], by=by) or []

    def id_of(self, label):
        if label not in self.titles.values():
            self.titles[next(self.numbers)] = label
        return next(id for id, name in self.titles.items() if name == label)

    def add(self, text, labels=()):
        (title, _, body), number = text.partition("\n\n"), next(self.numbers)
        made = {"created_at": now(), "updated_at": now(), "user": {"login": "kim"}, "state": "open"}
        self.things[key := str(number)] = made | {
            "number": number,
            "title": title,
            "body": body or None,
            "labels": set(),
        }
        self.history[key] = []
        self.edit(key, labels)
        return key

    def labels(self, key):
        return {each["name"] for each in self.issue(None, {}, key)["labels"]}

    def edit(self, key, put=(), take=(), by="kim"):
        own = self.things[key]["labels"]
        for event, label in (*(("unlabeled", e) for e in take), *(("labeled", e) for e in put)):
            if (self.id_of(label) in own) == (event == "unlabeled"):
                own ^= {self.id_of(label)}
                self._log(key, by, event, label={"name": label})

    def close(self, key, by="kim", state="closed"):
        self.things[key]["state"] = state
        self._log(key, by, "closed" if state == "closed" else "reopened")

    def delete(self, key):
        del self.things[key]

    def rename_label(self, old, new):
        self.titles[self.id_of(old)] = new

    def delete_label(self, label):
        del self.titles[self.id_of(label)]

    def _log(self, key, by, event, **more):
        actor = {"login": by, "type": "Bot" if by.endswith("bot") else "User"}
        self.history[key].append(
            {"id": next(self.numbers), "event": event, "actor": actor, "created_at": now(), **more}
        )
        self.things[key]["updated_at"] = now()

    def _listing(self, rows, query, path):
        rows, has_more = self.page(rows, query)
        onward = httpx.URL(
            f"https://api.github.com{self._AT}/{path}",
            params=query | {"page": int(query.get("page", 1)) + 1},
        )
        return httpx.Response(
            200, json=rows, headers={"link": f'<{onward}>; rel="next"'} if has_more else {}
        )
