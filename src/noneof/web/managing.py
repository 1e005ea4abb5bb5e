"""The routes by which a manager edits classes, versions, caps, rules and keys."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict

from noneof.errors import ConflictError
from noneof.support.cache import digest
from noneof.web.schema import Name
from noneof.workspace import Workspace
from noneof.workspace.desk import Desk
from noneof.workspace.site import Site


class Editing(BaseModel):
    field: str
    name: Name
    #: None retires the class.
    to: Name | None


class Choosing(BaseModel):
    #: None resumes learning.
    version: int | None


class Configuring(BaseModel):
    """The other settings name places on the machine, and are its owner's to change."""

    model_config = ConfigDict(extra="forbid")
    dry_run: bool
    #: The `state` of the settings that the changes were made to.
    seen: str | None = None
    max_error: float | None = None
    max_error_by_field: dict[str, float] | None = None
    rules: list[dict[str, Any]] | None = None


class Keying(BaseModel):
    name: str
    #: None revokes the key.
    role: str | None


def routes(workspace: Workspace, site: Site, desk: Desk) -> APIRouter:
    router = APIRouter(prefix="/page", include_in_schema=False)

    @router.post("/class")
    def edit(body: Editing) -> None:
        if body.to is None:
            workspace.update(retire=[body.name], field=body.field)
        else:
            workspace.update(rename={body.name: body.to}, field=body.field)

    @router.post("/version")
    def choose(body: Choosing) -> None:
        if body.version is None:
            workspace.learn()
        else:
            workspace.use_version(body.version)

    @router.get("/settings")
    def settings() -> dict[str, Any]:
        own, fields = site.settings.current(), desk.fields()
        shown = {
            "max_error": own.max_error,
            "caps": {each["name"]: own.of_field(each["name"]).max_error for each in fields},
            "rules": [rule.model_dump(exclude_defaults=True) for rule in own.rules],
        }
        return shown | {"state": digest(shown), "fields": fields}

    @router.post("/settings")
    def configure(body: Configuring) -> dict[str, Any]:
        if body.seen not in (None, settings()["state"]):
            raise ConflictError(
                "Someone has changed the settings meanwhile. Discard yours, and begin again."
            )
        return workspace.configure(**body.model_dump(exclude_none=True, exclude={"seen"}))

    router.get("/keys")(workspace.key_holders)

    @router.post("/key")
    def key(body: Keying) -> str | None:
        if body.role is not None:
            return workspace.make_key(body.name, body.role)
        workspace.revoke_key(body.name)
        return None

    return router
