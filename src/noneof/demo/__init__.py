"""Small model-written samples. A file that is already there is kept, since it may be edited."""

from importlib.resources import files
from pathlib import Path

from noneof.demo.documents import write_documents

__all__ = ["write_documents", "write_messages"]


def write_messages(folder: Path) -> tuple[Path, Path]:
    """A labelled table of messages to a bicycle shop, and an inbox to judge."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("messages.csv", "inbox.csv"):
        if not (folder / name).exists():
            (folder / name).write_bytes((files(__name__) / name).read_bytes())
    return folder / "messages.csv", folder / "inbox.csv"
