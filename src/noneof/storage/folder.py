"""A folder that is replaced whole or not at all, with a manifest of its files' checksums."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from noneof.errors import NoneofError, listed
from noneof.inputs.folders import is_stray
from noneof.support.cache import digest, file_digest

FORMAT = 1
MANIFEST = "detector.json"
# transformers follows the paths in these, and a saved detector never has them.
_POINTERS = (".index.json", "adapter_config.json", ".bin")


def check_target(folder: Path) -> None:
    """Refuse a place where saving would fail, or would destroy anything but an older detector."""
    folder = folder.resolve()
    if os.path.ismount(folder):
        raise NoneofError(f"{folder} is a mount point and cannot be replaced. Use a folder in it.")
    existing = next(place for place in (folder, *folder.parents) if os.path.exists(place))
    if not existing.is_dir():
        raise NoneofError(f"{existing} is a file, and a detector is a folder. Choose another name.")
    if not os.access(existing.parent if existing == folder else existing, os.W_OK):
        raise NoneofError(f"{folder} may not be written. Choose another place.")
    try:
        ours = {MANIFEST, *json.loads((folder / MANIFEST).read_bytes())["files"]}
    except (OSError, ValueError, KeyError, TypeError):
        ours = set()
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
    staging = None
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=f".{folder.name}.saving-", dir=folder.parent))
        (fresh := staging / "new").mkdir()
        manifest = {"format": FORMAT, **fill(fresh)}
        manifest["files"] = {name: file_digest(fresh / name) for name in _files(fresh)}
        manifest["checksum"] = digest(manifest)
        (fresh / MANIFEST).write_text(json.dumps(manifest, indent=1), "utf-8")
        for name in _files(fresh):
            # safetensors makes private files, which another account could not serve.
            shutil.copymode(fresh / MANIFEST, fresh / name)
            with (fresh / name).open("rb+") as file:
                os.fsync(file.fileno())
        _swap(fresh, folder)
    except OSError as error:
        raise NoneofError(
            f"{folder} could not be saved ({error.strerror or error}). "
            "Any older detector there is intact. Free some space, or choose another place."
        ) from error
    finally:
        if staging:
            shutil.rmtree(staging, ignore_errors=True)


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
        if (
            name not in present
            or not (folder / name).is_file()
            or file_digest(folder / name) != expected
        ):
            raise _damaged(folder, name)
    # transformers would pick up any further file beside a model's.
    for name in present - manifest["files"].keys():
        if name.startswith("model") and "/" in name and not is_stray(Path(name).name):
            raise NoneofError(f"{folder / name} is no part of this detector. Move it away.")
    return folder, manifest


def checksum_of(folder: Path) -> str:
    """A hash of the whole detector."""
    return digest(read(folder)[1])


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
