"""The routes of a workspace. Each runs in a thread, since it waits for the model or the disk."""

import io
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Form, Query, Response, UploadFile
from fastapi import Path as Part
from fastapi.responses import JSONResponse

from noneof.errors import NoSuchItemError, UnreadableError
from noneof.server.schema import FAULTS, Items, Label, NewItems
from noneof.server.uploads import stored
from noneof.verdict import Item

if TYPE_CHECKING:
    from noneof.workspace.workspace import Workspace

Count = Annotated[int, Query(ge=0, le=1000)]


def routes(workspace: "Workspace", check_count: Callable[[int], None]) -> APIRouter:
    router = APIRouter(prefix="/v1", responses=FAULTS)
    several: Any = {200: {"model": Items}}
    one: Any = {200: {"model": Item}}

    @router.post("/items", responses=several)
    def add(body: NewItems) -> Response:
        """An item for each text, in order. A text whose id has come before gives its earlier item."""
        check_count(len(body.texts))
        return _listed(workspace.add(body.texts, ids=body.ids, groups=body.groups))

    @router.post("/items/files", responses=several)
    def add_files(
        files: list[UploadFile], ids: Annotated[list[str] | None, Form()] = None
    ) -> Response:
        """An item for each file, or for each of its parts. The files are filed."""
        check_count(len(files))
        with tempfile.TemporaryDirectory(prefix="noneof-") as folder:
            return _listed(workspace.add(stored(files, Path(folder)), ids=ids))

    @router.get("/items", responses=several)
    def items(count: Count = 100, before: str | None = None, pending: bool = False) -> Response:
        """The latest items, or with `pending` those that a person should answer next."""
        return _listed(
            workspace.pending(count) if pending else workspace.items(count, before=before)
        )

    @router.get("/items/{id:path}/pages/{page}", response_class=Response)
    def page(id: str, page: Annotated[int, Part(ge=1)]) -> Response:
        """A picture of a page of the item's file."""
        if isinstance(picture := workspace._page(id, page), UnreadableError):
            raise NoSuchItemError(f"Page {page} of {id!r} cannot be shown: {picture}.")
        picture.save(file := io.BytesIO(), "JPEG", quality=85)
        return Response(file.getvalue(), media_type="image/jpeg")

    @router.get("/items/{id:path}", responses=one)
    def item(id: str) -> Response:
        return JSONResponse(_as_json(workspace.item(id)))

    @router.post("/items/{id:path}/answer", responses=one)
    def answer(id: str, body: Label) -> Response:
        """Where the item belongs. Its file moves there."""
        workspace.answer({id: body.label}, by=body.by)
        return item(id)

    @router.get("/status")
    def status() -> dict[str, Any]:
        """What `noneof status --json` prints."""
        return workspace.status()

    return router


def _listed(items: Sequence[Item]) -> Response:
    return JSONResponse({"items": list(map(_as_json, items))})


def _as_json(item: Item) -> dict[str, Any]:
    return asdict(item) | {"path": item.path and str(item.path)}
