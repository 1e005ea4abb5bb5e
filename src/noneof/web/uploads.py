"""Uploaded files to examples."""

import shutil
from pathlib import Path

from fastapi import UploadFile

from noneof.inputs.example import Example, as_text
from noneof.inputs.folders import file_name


def stored(uploads: list[UploadFile], folder: Path) -> list[Example]:
    """Each gets a subfolder of its own. A client's name for it is only ever a name, never a path."""
    examples = []
    for number, upload in enumerate(uploads, start=1):
        name = as_text(upload.filename) or str(number)
        path = folder / str(number) / file_name(name.replace("\\", "/").rpartition("/")[2])
        path.parent.mkdir()
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        examples.append(Example(name, path=path, source=name))
    return examples
