"""The routes of the review screen. Like all under /page, they are private to the page."""

import io
import threading
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from noneof.errors import NoSuchItemError, UnreadableError
from noneof.inputs.example import Example
from noneof.inputs.loader import Loader
from noneof.workspace.desk import Card, Desk

# An open page renews its claims far more often than this.
_CLAIM_SECONDS = 180
_THUMBNAIL = 420
Page = Annotated[int, Query(ge=1)]


class Taking(BaseModel):
    #: One browser tab.
    tab: str = Field(max_length=100)
    #: Counts the tab's requests, which may overtake each other.
    turn: int = 0
    count: int = Field(ge=0, le=20)
    by: str | None = Field(default=None, max_length=200)
    held: list[str]
    skipped: list[str]


class Answering(BaseModel):
    ids: list[str]
    label: str | int | float | None = None
    by: str | None = Field(default=None, max_length=200)


class Claims:
    """Which inputs each tab has before it, so that no two people are given the same."""

    def __init__(self) -> None:
        self.turn = threading.Lock()
        self._claims: dict[str, tuple[float, int, set[str]]] = {}

    def of_others(self, tab: str) -> set[str]:
        self._claims = {t: own for t, own in self._claims.items() if own[0] > time.monotonic()}
        return {id for other, (*_, ids) in self._claims.items() if other != tab for id in ids}

    def renew(self, tab: str, turn: int, ids: Iterable[str]) -> None:
        """A request that was under way when its tab closed must not take back what that gave up."""
        if tab not in self._claims or self._claims[tab][1] <= turn:
            self._claims[tab] = time.monotonic() + _CLAIM_SECONDS, turn, set(ids)


def routes(desk: Desk) -> APIRouter:
    router, claims = APIRouter(prefix="/page", include_in_schema=False), Claims()

    @router.post("/next")
    def take(body: Taking) -> dict[str, Any]:
        """A group is claimed whole, and comes as one card."""
        with claims.turn:
            others, held, cards = claims.of_others(body.tab), set(body.held), []
            for id in (
                desk.next(body.count, {*others, *held, *body.skipped}, body.by or None)
                if body.count
                else ()
            ):
                if id not in held:
                    card, taken = desk.card(id), others | held
                    cards.append(
                        card | {"group": [i for i in card.get("group", ()) if i not in taken]}
                    )
                    held |= {id, *cards[-1]["group"]}
            claims.renew(body.tab, body.turn, held)
        figures = {"waiting": desk.waiting(), "with_others": len(others)}
        return {"cards": cards, "classes": desk.classes()} | figures

    @router.get("/card")
    def card(id: str, whole: bool = False) -> Card:
        return desk.card(id, whole)

    @router.post("/answer")
    def answer(body: Answering) -> None:
        desk.answer(dict.fromkeys(body.ids, body.label), body.by or None)

    @router.post("/skip")
    def skip(body: Answering) -> None:
        desk.skip(body.ids)

    @router.post("/undo")
    def undo(body: Answering) -> None:
        desk.undo(body.ids, body.by or None)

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
