"""Where a detector lies: in its own folder, in a workspace, or in a Hugging Face repository."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

from noneof.errors import LedgerError, log
from noneof.support.hub import download

LEDGER = "ledger.sqlite"
VERSIONS = "versions"


def locate(name: str | os.PathLike[str]) -> Path:
    """A local folder, unless the name is `owner/name` and not even `owner` exists here."""
    path = Path(name)
    if (path / LEDGER).is_file():
        return _at_work(path)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", path.as_posix()) or path.parent.exists():
        return path
    files = ["*.json", "*.safetensors", "*.onnx", "model*/*"]
    folder = download(path.as_posix(), files, "detector")
    log.info(f"Using the Hugging Face repository {path.as_posix()}.")
    return folder


def _at_work(workspace: Path) -> Path:
    try:
        with closing(sqlite3.connect(workspace / LEDGER, timeout=60)) as ledger:
            (name,) = ledger.execute("SELECT folder FROM versions WHERE at_work").fetchone()
    except sqlite3.Error as error:
        raise LedgerError(f"{workspace / LEDGER} cannot be read ({error}). Restore it.") from error
    return workspace / VERSIONS / Path(name).name
