"""People who use an archive: the stand-in, or a real paperless-ngx whose whole content may be deleted.

For a real one, set NONEOF_TEST_PAPERLESS to its address, and NONEOF_TEST_PAPERLESS_TOKENS to a JSON object
with a token for each of the superusers noneof, kim and triage-bot.
"""

import json
import os
import time
import uuid

import httpx

from tests.connectors import stand_ins

REAL = os.environ.get("NONEOF_TEST_PAPERLESS")
_AUTOMATIC = 6


class Archive:
    """A label such as area/x is the document type x, and any other is a tag."""

    def __init__(self):
        self.stand_in = None if REAL else stand_ins.Paperless()
        url, names = REAL or "https://archive.example", ("noneof", "kim", "triage-bot")
        tokens = (
            json.loads(os.environ["NONEOF_TEST_PAPERLESS_TOKENS"])
            if REAL
            else {n: n for n in names}
        )
        self.address, self.token = f"paperless+{url}", tokens["noneof"]
        transport = self.stand_in and httpx.MockTransport(self.stand_in.answer)
        self._clients = {
            name: httpx.Client(
                base_url=f"{url}/api/",
                headers={"Authorization": f"Token {token}"},
                transport=transport,
                timeout=60,
            )
            for name, token in tokens.items()
        }
        for route in ("documents", "document_types", "correspondents", "tags") if REAL else ():
            for each in self.ask("GET", f"{route}/?page_size=9999")["results"]:
                self._clients["kim"].delete(f"{route}/{each['id']}/")

    def ask(self, method, path, by="kim", **json):
        response = self._clients[by].request(method, path, json=json or None).raise_for_status()
        return response.json() if response.content else None

    def id_of(self, label, **made):
        route, name = _route(label), label.removeprefix("area/")
        found = [
            e for e in self.ask("GET", f"{route}/?page_size=999")["results"] if e["name"] == name
        ]
        return (
            found
            or [
                self.ask(
                    "POST", f"{route}/", name=name, **{"matching_algorithm": _AUTOMATIC} | made
                )
            ]
        )[0]["id"]

    def add(self, text, labels=()):
        given = {"tags": [self.id_of(e) for e in labels if _route(e) == "tags"]}
        for label in (each for each in labels if _route(each) != "tags"):
            given["document_type"] = self.id_of(label)
        if self.stand_in:
            return str(self.stand_in.consume(text, **given))
        file, before = {"document": (f"{uuid.uuid4()}.txt", text.encode())}, self._newest()
        self._clients["kim"].post(
            "documents/post_document/", files=file, data=given
        ).raise_for_status()
        deadline = time.monotonic() + 30
        while self._newest() == before:
            assert time.monotonic() < deadline, "the archive did not consume the file; see its log"
            time.sleep(0.1)
        return str(self._newest())

    def labels(self, key):
        own = self._document(key)
        names = {
            (r, e["id"]): e["name"]
            for r in ("document_types", "tags")
            for e in self.ask("GET", f"{r}/")["results"]
        }
        kind = (
            [f"area/{names['document_types', own['document_type']]}"]
            if own["document_type"]
            else []
        )
        return {*kind, *(names["tags", tag] for tag in own["tags"])}

    def edit(self, key, put=(), take=(), by="kim"):
        labels = (self.labels(key) - set(take)) | set(put)
        kinds = [e for e in (*put, *labels) if _route(e) != "tags"]
        tags = [self.id_of(e) for e in labels if _route(e) == "tags"]
        self.ask(
            "PATCH",
            f"documents/{key}/",
            by,
            tags=tags,
            document_type=self.id_of(kinds[0]) if kinds else None,
        )

    def delete(self, key):
        self.ask("DELETE", f"documents/{key}/")

    def rename_label(self, old, new):
        self.ask("PATCH", f"{_route(old)}/{self.id_of(old)}/", name=new.removeprefix("area/"))

    def delete_label(self, label):
        self.ask("DELETE", f"{_route(label)}/{self.id_of(label)}/")

    def _document(self, key):
        return self.ask("GET", f"documents/?id__in={key}&fields=id,document_type,tags")["results"][
            0
        ]

    def _newest(self):
        found = self.ask("GET", "documents/?ordering=-id&page_size=1&fields=id")["results"]
        return found[0]["id"] if found else None


def _route(label):
    return "document_types" if label.startswith("area/") else "tags"
