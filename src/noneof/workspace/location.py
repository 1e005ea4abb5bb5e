"""Finds a workspace's folders after it was moved, and keeps a copy of it off the original's."""

import os
from pathlib import Path

from noneof.errors import AwayError
from noneof.inputs.folders import is_workspace
from noneof.workspace.connecting import is_remote
from noneof.workspace.ledger.ledger import Ledger


class Location:
    """Resolves the places that the settings name.

    The ledger notes where it was last opened, and what has become of the places outside it since.
    """

    def __init__(self, folder: Path, ledger: Ledger, places: list[str]) -> None:
        """`places` are those that the settings name, as they are written there."""
        self._folder, self._ledger, here = folder, ledger, os.path.realpath(folder)
        with ledger.writing():
            if (home := ledger.note("home") or here) != here:
                self._note_move(Path(home), Path(here), places)
            ledger.set_note("home", here)

    def path(self, written: str) -> Path:
        moved: dict[str, str] = self._ledger.note("moved places") or {}
        return self._folder / os.path.expanduser(moved.get(written, written))

    def check(self, written: str) -> None:
        """Refuses a place that still belongs to the workspace of which this one is a copy."""
        original = (self._ledger.note("borrowed places") or {}).get(written)
        if original and is_workspace(Path(original)) and not self._folder.samefile(original):
            shown = "its webhook" if written.startswith("http") else written
            raise AwayError(
                f"This is a copy of the workspace {original}, so it leaves {shown} alone. Name "
                "other places in workspace.toml, or remove the original for the copy to take over."
            )

    def _note_move(self, home: Path, here: Path, places: list[str]) -> None:
        """Notes what has become of each place. A folder that lay beside the workspace may have come along."""
        moved, borrowed = (
            self._ledger.note(key) or {} for key in ("moved places", "borrowed places")
        )
        for written in places:
            was = os.path.normpath(home / os.path.expanduser(moved.get(written, written)))
            is_inside = not is_remote(written) and Path(was).is_relative_to(home)
            beside = (
                os.path.normpath(here / os.path.relpath(was, home))
                if Path(was).anchor == home.anchor
                else was
            )
            if is_inside or (not is_remote(written) and beside != was and os.path.isdir(beside)):
                moved[written] = beside
                borrowed.pop(written, None)
            elif is_workspace(home):
                borrowed.setdefault(written, str(home))
        self._ledger.set_note("moved places", moved)
        self._ledger.set_note("borrowed places", borrowed)
