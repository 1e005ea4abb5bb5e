"""Who is asking, and what their role lets them do."""

import base64
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from starlette.datastructures import Headers

from noneof.inputs.example import as_text
from noneof.workspace.settings import SignOn
from noneof.workspace.site import Site


@dataclass(frozen=True)
class Caller:
    #: "owner" has the service's own key, or needs none. That has every right, and no name of its own.
    role: str = "owner"
    name: str | None = None
    #: Whether a proxy has named them. Their browser then signs in by itself, also for another site's page.
    is_signed_on: bool = False

    def by(self, claimed: str | None) -> str | None:
        """The name under which an answer is recorded. A person cannot choose it."""
        if self.role == "program" and as_text(claimed):
            return f"{as_text(claimed)} via {self.name}"
        return self.name or as_text(claimed)


Recogniser = Callable[[Headers], Caller | None]


def key_in(headers: Headers) -> str:
    """A proxy may send its key as the password of Basic authentication."""
    scheme, _, given = headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        given = (
            base64.b64decode(given).decode("latin-1").rpartition(":")[2]
            if scheme.lower() == "basic"
            else given
        )
    return headers.get("x-api-key") or given


def recognised(site: Site, headers: Headers) -> Caller | None:
    if not (holder := site.ledger.keys.holder_of(key_in(headers))):
        return None
    if holder.role != "proxy":
        return Caller(holder.role, holder.name)
    sign_on = site.settings.current().sign_on or SignOn()
    names = headers.getlist(sign_on.header)
    if len(names) != 1 or not (
        name := as_text(names[0].encode("latin-1").decode(errors="replace"))
    ):
        raise HTTPException(
            403, f"The proxy must name one person in {sign_on.header}. See [sign_on]."
        )
    is_manager = name.casefold() in map(str.casefold, sign_on.managers)
    return Caller("manager" if is_manager else "clerk", name, is_signed_on=True)


async def _caller(request: Request) -> Caller:
    return request.scope["state"]["caller"]  # type: ignore[no-any-return]


Asking = Annotated[Caller, Depends(_caller)]


def only(*roles: str) -> list[Any]:
    """The dependencies of a route that is for these roles."""

    async def check(caller: Asking) -> None:
        if caller.role not in ("owner", *roles):
            raise HTTPException(
                403, f"A {caller.role} may not do this. It takes a {' or a '.join(roles)}."
            )

    return [Depends(check)]


PEOPLE, MANAGERS, NO_CLERKS = only("clerk", "manager"), only("manager"), only("manager", "program")
