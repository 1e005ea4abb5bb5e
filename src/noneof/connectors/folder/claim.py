"""Makes sure that the filed folder is there, and belongs to this ledger, before anything touches it."""

import json
import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

from noneof.connectors.contract import Store
from noneof.errors import AwayError
from noneof.inputs.folders import RECORDS, is_workspace
from noneof.support.cache import cache_folder, digest
from noneof.support.output import replacing

#: In a folder that a workspace fills, this file says which one, and how far it has got.
CLAIM = f"{RECORDS}/workspace"


class Claim:
    """`workspace` is None for `sort`, whose ledger is in the folder itself."""

    def __init__(self, folder: Path, store: Store, workspace: Path | None) -> None:
        self._folder, self._store, self._workspace = folder, store, workspace

    def is_made(self) -> bool:
        """Whether this ledger has filed into the folder, or has made it."""
        made = self._store.note("made")
        return made in (True, self._name()) or (self._folder / RECORDS).is_dir()

    def check(self) -> None:
        if self.is_made() and not (self._folder / RECORDS).is_dir():
            raise _away(self._folder)
        claim = self._read()
        other = Path(claim.get("workspace", self._workspace or ""))
        is_this_folder = claim.get("folder") == str(self._folder.resolve())
        is_anothers = other != self._workspace and is_this_folder and is_workspace(other)
        is_elsewhere = claim.get("host") != socket.gethostname() and self._lead(claim) > 0
        if is_anothers or is_elsewhere:
            raise AwayError(
                f"{self._folder} is filled by the workspace {other} on {claim['host']}, and not by "
                f"this copy. If this one is to take over, stop that one and delete {self._folder / CLAIM}."
            )

    def is_in_step(self) -> bool:
        """If not, the folder or the ledger comes from a backup, and no move is a person's."""
        return -1 <= self._lead(self._read()) <= 0

    def count_a_round(self) -> None:
        """Inside the transaction that notes where files have gone."""
        rounds = max(self._store.note("rounds") or 0, self._read().get("rounds", 0))
        self._store.set_note("rounds", rounds + 1)

    def renew(self) -> None:
        self._store.set_note("made", self._name())
        if self._workspace:
            places = {"workspace": str(self._workspace), "folder": str(self._folder.resolve())}
            claim = places | {
                "host": socket.gethostname(),
                "rounds": self._store.note("rounds") or 0,
            }
            if claim != self._read():
                with replacing(self._folder / CLAIM) as partial:
                    partial.write_text(json.dumps(claim), "utf-8")

    def _name(self) -> str:
        """One inside its workspace has the same wherever that is moved."""
        base = self._workspace or self._folder
        return (
            os.path.relpath(self._folder, base)
            if self._folder.is_relative_to(base)
            else str(self._folder)
        )

    def _lead(self, claim: dict[str, Any]) -> int:
        own = self._store.note("rounds") or 0
        return int(claim.get("rounds", own) - own)

    def _read(self) -> dict[str, Any]:
        return read_claim(self._folder)


def read_claim(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / CLAIM).read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def check_mounted(folder: Path) -> None:
    """A sorted folder's ledger is away with its share, so this account remembers where that was mounted."""
    whole = folder.resolve()
    memory = cache_folder() / "mounts" / digest(str(whole))[:16]
    with suppress(OSError):
        if not (whole / RECORDS).is_dir() and not os.path.ismount(
            mount := memory.read_text("utf-8")
        ):
            raise AwayError(
                f"{folder} was on the share {mount}, which is not mounted. Mount it, or if the folder "
                f"is to start anew here, delete {memory}."
            )
    with suppress(OSError):
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        memory.parent.mkdir(exist_ok=True)
        memory.write_text(str(next(filter(os.path.ismount, (whole, *whole.parents)))), "utf-8")


def _away(folder: Path) -> AwayError:
    return AwayError(
        f"{folder} is gone, or is a share that is not mounted, so nothing is filed. Bring it back. "
        f"To go on with what is there now, make the folder {folder / RECORDS}."
    )
