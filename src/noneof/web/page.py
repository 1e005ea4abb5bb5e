"""The page's own files, which need no key."""

from importlib.resources import files

from fastapi import APIRouter, HTTPException, Response

from noneof.support.web import style

_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css", "txt": "text/plain"}


def routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)
    contents = {f.name: f.read_text("utf-8") for f in (files(__package__) / "static").iterdir()}
    contents["style.css"] = style()

    @router.get("/static/{name}")
    def static(name: str) -> Response:
        if name not in contents:
            raise HTTPException(404, "There is no such file.")
        return Response(contents[name], media_type=_TYPES[name.rpartition(".")[2]])

    router.get("/")(lambda: static("index.html"))
    return router
