"""Detectors that are published as Hugging Face repositories."""

import os
import re
from pathlib import Path

from noneof.errors import NoneofError, log


def locate(name: str | os.PathLike[str]) -> Path:
    """A local folder, unless the name is `owner/name` and not even `owner` exists here."""
    path = Path(name)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", path.as_posix()) or path.parent.exists():
        return path
    from huggingface_hub import snapshot_download

    try:
        folder = Path(
            snapshot_download(
                path.as_posix(), allow_patterns=["*.json", "*.safetensors", "*.onnx", "model*/*"]
            )
        )
    except (OSError, ValueError):
        raise NoneofError(
            f"{path} is neither a folder nor a repository that Hugging Face offers you. Check the name."
        ) from None
    log.info(f"Using the Hugging Face repository {path.as_posix()}.")
    return folder
