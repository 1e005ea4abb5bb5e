"""Finds a saved detector: in its folder, or in a Hugging Face repository."""

import os
import re
from pathlib import Path

from noneof.errors import log
from noneof.support.hub import download


def locate(name: str | os.PathLike[str]) -> Path:
    """A local folder, unless the name is `owner/name` and not even `owner` exists here."""
    path = Path(name)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", path.as_posix()) or path.parent.exists():
        return path
    files = ["*.json", "*.safetensors", "*.onnx", "model*/*"]
    folder = download(path.as_posix(), files, "detector")
    log.info(f"Using the Hugging Face repository {path.as_posix()}.")
    return folder
