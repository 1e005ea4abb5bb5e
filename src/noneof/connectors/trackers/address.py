"""The address of an archive or of a repository's issues."""

import os
import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from noneof.errors import NoneofError

# A `Path` has only one of the two slashes, and on Windows turns it round.
_SCHEME = re.compile(r"(?:(\w+)\+)?(https?):[/\\]+", re.IGNORECASE)
_FORMS = {
    "paperless": "paperless+https://host",
    "github": "github+https://github.com/owner/repository",
    "gitea": "gitea+https://host/owner/repository",
}


def is_tracker(place: object) -> bool:
    return isinstance(place, str | os.PathLike) and bool(_SCHEME.match(os.fspath(place)))


@dataclass(frozen=True)
class Address:
    kind: str
    #: Where the system's pages start, and for issues "owner/repository".
    site: str
    repository: str = ""

    @classmethod
    def of(cls, place: str | os.PathLike[str]) -> Self:
        written = os.fspath(place)
        scheme = _SCHEME.match(written)
        assert scheme
        try:
            url = urlsplit(f"{scheme[2].lower()}://" + written[scheme.end() :].replace("\\", "/"))
            kind, _ = (scheme[1] or "github" * (url.hostname == "github.com")).lower(), url.port
        except ValueError:
            kind = ""
        if kind not in _FORMS or not url.hostname:
            raise NoneofError(
                f"noneof cannot tell what that address is. Write {', or '.join(_FORMS.values())}."
            )
        if url.username is not None or url.query:
            raise NoneofError(
                f"The address must hold no user and no token. Set NONEOF_{kind.upper()}_TOKEN."
            )
        path = url.path.rstrip("/").removesuffix("/api" if kind == "paperless" else "/issues")
        parts = [part for part in path.removesuffix(".git").split("/") if part]
        count = 0 if kind == "paperless" else 2
        if len(parts) < count:
            raise NoneofError(f"The address names no repository. Write {_FORMS[kind]}.")
        site = "/".join([f"{url.scheme}://{url.netloc}", *parts[: len(parts) - count]])
        return cls(kind, site, "/".join(parts[len(parts) - count :]))

    @property
    def token_variable(self) -> str:
        return f"NONEOF_{self.kind.upper()}_TOKEN"

    def __str__(self) -> str:
        return f"{self.kind}+{self.site}/{self.repository}".rstrip("/")
