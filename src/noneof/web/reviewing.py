"""The routes of the review screen. Like all under /page, they are private to the page."""

import io
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from noneof.errors import NoSuchItemError, UnreadableError
from noneof.inputs.example import Example
from noneof.inputs.loader import Loader
from noneof.web.callers import Asking
from noneof.web.schema import Name
from noneof.workspace.cards import Card
from noneof.workspace.desk import Desk

_THUMBNAIL = 420
Page = Annotated[int, Query(ge=1)]


class Signed(BaseModel):
    #: The name that the owner has typed. Everyone else has their own.
    by: str | None = Field(default=None, max_length=200)


class Taking(Signed):
    #: One browser tab, and the number of this request among its own.
    tab: str = Field(max_length=100)
    turn: int = 0
    count: int = Field(ge=0, le=20)
    #: The state of each item that it has, by its id.
    held: dict[str, str]
    skipped: list[str]


class Grouping(BaseModel):
    tab: str = Field(max_length=100)
    id: str
    held: list[str]


class Answering(Signed):
    seen: dict[str, str]
    labels: dict[str, Name | list[Name] | None] = {}
    #: The classes that the person means to start.
    new: list[Name] = []


def routes(desk: Desk) -> APIRouter:
    router = APIRouter(prefix="/page", include_in_schema=False)

    @router.post("/next")
    def take(body: Taking, caller: Asking) -> dict[str, Any]:
        dealt = desk.deal(
            body.tab, body.turn, body.count, body.held, body.skipped, caller.by(body.by)
        )
        return dealt | {"fields": desk.fields()}

    @router.post("/group")
    def group(body: Grouping) -> dict[str, str]:
        return desk.group(body.tab, body.id, body.held)

    @router.get("/card")
    def card(id: str, whole: bool = False) -> Card:
        return desk.card(id, whole)

    @router.post("/answer")
    def answer(body: Answering, caller: Asking) -> dict[str, str]:
        return desk.answer(body.seen, body.labels, caller.by(body.by), body.new)

    @router.post("/skip")
    def skip(body: Answering) -> None:
        desk.skip(list(body.seen))

    @router.post("/undo")
    def undo(body: Answering, caller: Asking) -> None:
        desk.undo(body.seen, caller.by(body.by))

    @router.get("/picture")
    def page_picture(id: str, page: Page, small: bool = False) -> Response:
        return picture(desk.loader, desk.file(id), page, small)

    @router.get("/original")
    def original(id: str) -> Response:
        """As bytes of no type, so that no browser runs what is in it."""
        with _there(desk.file(id)).open() as file:
            headers = {"Content-Disposition": "attachment"}
            return Response(file.read(), headers=headers, media_type="application/octet-stream")

    return router


def picture(loader: Loader, file: Example | None, page: int, small: bool = False) -> Response:
    if isinstance(image := loader.picture(replace(_there(file), page=page)), UnreadableError):
        raise NoSuchItemError(f"Page {page} cannot be shown: {image}.")
    if small:
        image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    image.save(content := io.BytesIO(), "JPEG", quality=85)
    return Response(content.getvalue(), media_type="image/jpeg")


def _there(file: Example | None) -> Example:
    if file is None:
        raise NoSuchItemError("This item has no file here.")
    return file
