"""A folder that is replaced whole or not at all, with a manifest of its files' checksums."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from noneof.errors import NoneofError, listed
from noneof.inputs.folders import is_stray
from noneof.support.cache import digest, file_digest
from noneof.support.output import check_parent, sync

FORMAT = 4
MANIFEST = "detector.json"
# transformers follows the paths in these, and a saved detector never has them.
_POINTERS = (".index.json", "adapter_config.json", ".bin")
_OUR_FILE = re.compile(
    r"(detector|examples)\.json|\w+\.safetensors|model(-\d+)?/(\w+/)?"
    r"(\w+\.(json|safetensors|onnx|model|jinja)|(vocab|merges)\.txt)"
)


def check_target(folder: Path) -> None:
    """Refuse a place where saving would fail, or would destroy anything but an older detector."""
    folder = folder.resolve()
    if os.path.ismount(folder):
        raise NoneofError(f"{folder} is a mount point and cannot be replaced. Use a folder in it.")
    if folder.is_file():
        raise NoneofError(f"{folder} is a file, and a detector is a folder. Choose another name.")
    check_parent(folder)
    try:
        ours = {MANIFEST, *json.loads((folder / MANIFEST).read_bytes())["files"]}
    except (OSError, ValueError, KeyError, TypeError):
        ours = _by_their_names(folder)
    litter = {".ds_store", "thumbs.db", "desktop.ini"}
    others = [n for n in _files(folder) if n not in ours and Path(n).name.lower() not in litter]
    if others:
        raise NoneofError(
            f"{folder} holds files that are not a detector's: {listed(others, 3)}. "
            "Move them, or save to a new folder."
        )


def write(folder: Path, fill: Callable[[Path], dict[str, Any]]) -> None:
    """`fill` writes files into the folder that it is given, and returns the manifest's content."""
    check_target(folder)
    folder = folder.resolve()
    cleanup = ExitStack()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        _clear_killed_saves(folder.parent)
        staging = Path(tempfile.mkdtemp(prefix=f".{folder.name}.saving-", dir=folder.parent))
        cleanup.callback(shutil.rmtree, staging, ignore_errors=True)
        cleanup.enter_context(FileLock(staging / "lock"))
        (fresh := staging / "new").mkdir()
        manifest = {"format": FORMAT, **fill(fresh)}
        manifest["files"] = {name: file_digest(fresh / name) for name in _files(fresh)}
        manifest["checksum"] = digest(manifest)
        (fresh / MANIFEST).write_text(json.dumps(manifest, indent=1), "utf-8")
        for name in _files(fresh):
            # safetensors makes private files, which another account could not serve.
            shutil.copymode(fresh / MANIFEST, fresh / name)
            sync(fresh / name)
        _swap(fresh, folder)
    except OSError as error:
        raise NoneofError(
            f"{folder} could not be saved ({error.strerror or error}). "
            "Any older detector there is intact. Free some space, or choose another place."
        ) from error
    finally:
        cleanup.close()


def read(folder: Path) -> tuple[Path, dict[str, Any]]:
    """The place of the files, and their manifest, once every checksum has been verified."""
    if not folder.exists() and _previous(folder.resolve()).exists():
        folder = _previous(folder.resolve())
    if not (folder / MANIFEST).is_file():
        raise NoneofError(
            f"{folder} is not a detector: it has no {MANIFEST}. `noneof fit` makes one."
        )
    _check_inside(folder, MANIFEST)
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version, checksum = int(manifest["format"]), manifest.pop("checksum", None)
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        raise _damaged(folder, MANIFEST) from None
    if version > FORMAT:
        raise NoneofError(
            f"{folder} has format {version}, and this noneof reads up to {FORMAT}. Upgrade noneof."
        )
    if checksum != digest(manifest) or not isinstance(manifest.get("files"), dict):
        raise _damaged(folder, MANIFEST)
    present = set(_files(folder))
    for name, expected in manifest["files"].items():
        _check_inside(folder, name)
        is_there = name in present and (folder / name).is_file()
        if not is_there or file_digest(folder / name) != expected:
            raise _damaged(folder, name)
    # transformers would pick up any further file beside a model's.
    for name in present - manifest["files"].keys():
        if name.startswith("model") and "/" in name and not is_stray(Path(name).name):
            raise NoneofError(f"{folder / name} is no part of this detector. Move it away.")
    return folder, manifest


def _by_their_names(folder: Path) -> set[str]:
    """The files of a detector whose manifest is lost, so that it can be fitted again in place."""
    names = {name for name in _files(folder) if _OUR_FILE.fullmatch(name)}
    return names if {"guard.safetensors", "rows.safetensors"} & names else set()


def _clear_killed_saves(parent: Path) -> None:
    """A save takes its lock before it makes `new`, and holds it for as long as it lives."""
    for unfinished in list(parent.glob(".*.saving-*/new")):
        with suppress(Timeout, OSError):
            with FileLock(unfinished.with_name("lock"), timeout=0):
                shutil.rmtree(unfinished)
            shutil.rmtree(unfinished.parent)


def _check_inside(folder: Path, name: str) -> None:
    """Only in Hugging Face's cache may a file be a link, to that cache's blobs."""
    home, real = folder.resolve(), Path(os.path.realpath(folder / name))
    stores = [above / "blobs" for above in home.parents[1:3] if home.parent.name == "snapshots"]
    in_hub_cache = any(map(real.is_relative_to, stores))
    if not (real.is_relative_to(home) or in_hub_cache):
        raise NoneofError(
            f"{name!r} points outside the detector {folder}. Copy the files themselves, not links."
        )
    if name.endswith(_POINTERS):
        raise NoneofError(f"{folder / name} could name files elsewhere. Refit the detector.")


def _swap(fresh: Path, folder: Path) -> None:
    """A kill between the two renames leaves the old detector where `read` looks next."""
    previous = _previous(folder)
    if folder.exists():
        shutil.rmtree(previous, ignore_errors=True)
        folder.rename(previous)
    fresh.rename(folder)
    shutil.rmtree(previous, ignore_errors=True)


def _previous(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.previous")


def _files(folder: Path) -> list[str]:
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if not p.is_dir())


def _damaged(folder: Path, name: str) -> NoneofError:
    return NoneofError(
        f"{folder / name} is missing, cut short or changed. Copy the detector again, or refit it."
    )
