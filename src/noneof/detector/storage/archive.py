"""A detector for pickle. What it has learned is the files of its saved folder, by name."""

import shutil
import tempfile
import weakref
from dataclasses import replace
from pathlib import Path
from typing import Any

from noneof.detector.config.choices import Choices
from noneof.detector.model.state import State
from noneof.detector.storage.state import Runtime, load, save
from noneof.support.cache import Cache


def pack(choices: Choices, runtime: Runtime, state: State | None) -> dict[str, Any]:
    # Pickled by name, which makes the receiving process import their modules.
    scorers = [type(view.scorer.create()) for view in choices.config().views]
    files = _files_of(state) if state else None
    return {"choices": choices, "runtime": runtime, "files": files, "scorers": scorers}


def unpack(packed: dict[str, Any]) -> tuple[Choices, Runtime, State | None]:
    runtime = replace(packed["runtime"], cache=Cache(packed["runtime"].cache.enabled))
    return packed["choices"], runtime, packed["files"] and _state_of(packed["files"], runtime)


def _files_of(state: State) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory(prefix="noneof-") as scratch:
        save(state, folder := Path(scratch, "detector"))
        files = (path for path in folder.rglob("*") if path.is_file())
        return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def _state_of(files: dict[str, bytes], runtime: Runtime) -> State:
    folder = Path(tempfile.mkdtemp(prefix="noneof-"))
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    state = load(folder, runtime)
    # The encoders read their files late, and are shared with every detector made from this one.
    weakref.finalize(state.extractor, shutil.rmtree, folder, ignore_errors=True)
    return state
