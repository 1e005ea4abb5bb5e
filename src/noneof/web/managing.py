"""The routes of the screens that only a workspace has."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel

from noneof.web.reviewing import Page, picture
from noneof.workspace import Workspace
from noneof.workspace.desk import Desk

Name = str | int | float


class Editing(BaseModel):
    name: Name
    #: None retires the class.
    to: Name | None


class Choosing(BaseModel):
    #: None resumes learning.
    version: int | None


class Cutting(BaseModel):
    id: str
    first_pages: list[int]


def routes(workspace: Workspace, desk: Desk) -> APIRouter:
    router = APIRouter(prefix="/page", include_in_schema=False)
    router.get("/story")(desk.story)
    router.get("/classes", response_model=None)(desk.about_classes)

    @router.post("/class")
    def edit(body: Editing) -> None:
        if body.to is None:
            workspace.update(retire=[body.name])
        else:
            workspace.update(rename={body.name: body.to})

    @router.post("/version")
    def choose(body: Choosing) -> None:
        if body.version is None:
            workspace.learn()
        else:
            workspace.use_version(body.version)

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
