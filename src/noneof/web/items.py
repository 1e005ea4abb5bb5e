"""The routes of a workspace. Each runs in a thread, since it waits for the model or the disk."""

import json
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Response, UploadFile
from fastapi import Path as Part
from fastapi.responses import JSONResponse

from noneof.errors import NoneofError, NoSuchItemError
from noneof.verdict import Item, as_row
from noneof.web.callers import NO_CLERKS, Asking
from noneof.web.reviewing import picture
from noneof.web.schema import FAULTS, Answer, Changes, Items, NewItems, Undoing
from noneof.web.uploads import stored
from noneof.workspace import Workspace
from noneof.workspace.desk import Desk

Count = Annotated[int, Query(ge=0, le=1000)]


def routes(workspace: Workspace, desk: Desk, check_count: Callable[[int], None]) -> APIRouter:
    router = APIRouter(prefix="/v1", responses=FAULTS)
    several: Any = {200: {"model": Items}}
    one: Any = {200: {"model": Item}}

    @router.post("/items", responses=several, dependencies=NO_CLERKS)
    def add(body: NewItems) -> Response:
        """An item for each text, in order. One that came before under its id gives that item."""
        check_count(len(body.texts))
        return _listed(
            workspace.add(body.texts, ids=body.ids, groups=body.groups, context=body.context)
        )

    @router.post("/items/files", responses=several, dependencies=NO_CLERKS)
    def add_files(
        files: list[UploadFile],
        ids: Annotated[list[str] | None, Form()] = None,
        context: Annotated[
            list[str] | None, Form(description="A JSON object for each file.")
        ] = None,
    ) -> Response:
        """An item for each file, or for each of its parts. The files are filed."""
        check_count(len(files))
        try:
            given = list(map(json.loads, context)) if context else None
        except (ValueError, RecursionError):
            raise NoneofError(
                'A `context` is no JSON. Give one such as {"sender": "kim"}.'
            ) from None
        with tempfile.TemporaryDirectory(prefix="noneof-") as folder:
            return _listed(workspace.add(stored(files, Path(folder)), ids=ids, context=given))

    @router.get("/items", responses=several)
    def items(
        caller: Asking,
        count: Count = 100,
        before: str | None = None,
        pending: bool = False,
        search: str | None = None,
        label: str | None = None,
        outcome: str | None = None,
        by: str | None = None,
    ) -> Response:
        """The latest items, or with `pending` those that a person should answer next."""
        filters: Any = {"search": search, "label": label, "outcome": outcome}
        if pending and not before:
            return _listed(workspace.pending(count, by=caller.by(by), **filters))
        return _listed(workspace.items(count, before=before, pending=pending or None, **filters))

    @router.get("/items/{id:path}/pages/{page:int}", response_class=Response)
    def page(id: str, page: Annotated[int, Part(ge=1)]) -> Response:
        """A picture of a page of the item's file."""
        with suppress(NoSuchItemError):  # An id may itself end so.
            return item(f"{id}/pages/{page}")
        return picture(desk.loader, desk.file(id), page)

    @router.get("/items/{id:path}", responses=one)
    def item(id: str) -> Response:
        return JSONResponse(_as_json(workspace.item(id)))

    @router.post("/items/{id:path}/answer", responses=one)
    def answer(id: str, body: Answer, caller: Asking) -> Response:
        """Where the item belongs. Its file moves there."""
        workspace.answer(
            {id: body.label if body.labels is None else body.labels}, by=caller.by(body.by)
        )
        return item(id)

    @router.post("/items/{id:path}/undo", responses=one)
    def undo(id: str, caller: Asking, body: Undoing | None = None) -> Response:
        """Takes back the item's latest answer."""
        workspace.undo([id], by=caller.by(body.by if body else None))
        return item(id)

    @router.get("/changes", dependencies=NO_CLERKS)
    def changes(after: Annotated[int, Query(ge=0)] = 0, count: Count = 1000) -> Changes:
        """The changes of items' labels after the one of this number, the oldest first."""
        return Changes(changes=workspace.changes(after, count))

    @router.get("/status", dependencies=NO_CLERKS)
    def status() -> dict[str, Any]:
        """What `noneof status --json` prints."""
        return workspace.status()

    return router


def _listed(items: Sequence[Item]) -> Response:
    return JSONResponse({"items": list(map(_as_json, items))})


def _as_json(item: Item) -> dict[str, Any]:
    return asdict(item) | {"path": item.path and str(item.path), "verdict": as_row(item.verdict)}
