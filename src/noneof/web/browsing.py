"""The routes of the screens on which anyone of a workspace's people looks things up."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel

from noneof.web.reviewing import Page, picture
from noneof.workspace import Workspace
from noneof.workspace.cards import row_of, story_of
from noneof.workspace.class_details import class_details
from noneof.workspace.desk import Desk
from noneof.workspace.listing import Search, find_items
from noneof.workspace.site import Site
from noneof.workspace.status import dismiss, names_to_filter_by

_AT_ONCE = 50


class Cutting(BaseModel):
    id: str
    first_pages: list[int]


class Dismissing(BaseModel):
    ids: list[str]


def routes(workspace: Workspace, site: Site, desk: Desk) -> APIRouter:
    router = APIRouter(prefix="/page", include_in_schema=False)

    @router.get("/items")
    def items(
        id: str | None = None,
        before: str | None = None,
        search: str | None = None,
        label: str | None = None,
        outcome: str | None = None,
        pending: bool | None = None,
        field: str | None = None,
        by: str | None = None,
        rule: str | None = None,
    ) -> dict[str, Any]:
        wanted = Search(search, label, outcome, pending, field, by, rule)
        found = (
            [workspace.item(id)]
            if id
            else find_items(site.pipeline, _AT_ONCE, before, wanted, keeps_blind=True)
        )
        names = site.pipeline.home.names([item.id for item in found])
        return {
            "rows": [row_of(item, names.get(item.id)) for item in found],
            "has_more": len(found) == _AT_ONCE,
        }

    @router.get("/filters")
    def filters() -> dict[str, Any]:
        return {"fields": desk.fields()} | names_to_filter_by(site)

    @router.get("/story")
    def story(id: str) -> dict[str, Any]:
        return story_of(site.pipeline, id)

    @router.get("/classes")
    def classes() -> dict[str, Any]:
        status, fields = workspace.status(), desk.fields()
        for number, field in enumerate(fields, start=1):
            own = status.get("fields", {}).get(field["name"], status)
            field |= {"details": class_details(site.pipeline, number), "figures": own["classes"]}
            field |= {"items": own["items"], "labelled": own["labelled"]}
        return {
            "fields": fields,
            "new": [group | {"states": desk.states(group["ids"])} for group in status["new"]],
            "is_starting": bool(status["start"]) and not status["filed"],
        }

    @router.post("/dismiss")
    def dismiss_a_group(body: Dismissing) -> None:
        dismiss(site, body.ids)

    @router.get("/batch")
    def batch(id: str) -> dict[str, Any]:
        whole, first_pages = desk.batch(id)
        return {"pages": desk.loader.page_count(whole), "first_pages": first_pages}

    @router.get("/batch/picture")
    def batch_picture(id: str, page: Page) -> Response:
        return picture(desk.loader, desk.batch(id)[0], page, small=True)

    @router.post("/batch")
    def cut(body: Cutting) -> list[str]:
        return [item.id for item in workspace.cut(body.id, body.first_pages)]

    return router
