"""A bounded store of bytes on disk, private to the user and safe to share between processes."""

import hashlib
import json
import os
import secrets
import shutil
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import diskcache
from platformdirs import user_cache_path

from noneof.errors import NoneofError, log

DEFAULT_GIGABYTES = 4.0


def cache_folder() -> Path:
    return Path(os.environ.get("NONEOF_CACHE") or user_cache_path("noneof"))


def digest(*parts: object) -> str:
    """A stable hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    stat = path.stat()
    return _file_digest(path.resolve(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


@lru_cache(maxsize=4096)
def _file_digest(path: Path, *_version: int) -> str:
    return fresh_digest(path)


def fresh_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """diskcache would unpickle any entry that says it is a pickle."""

    def fetch(self, mode: int, *entry: object) -> object:
        return None if mode == diskcache.core.MODE_PICKLE else super().fetch(mode, *entry)


class Cache:
    """Least recently used entries go first. A cache that fails is switched off, with a notice."""

    def __init__(self, enabled: bool = True, at_least: float = 0) -> None:
        self.enabled, self.folder = enabled, cache_folder()
        size = os.environ.get("NONEOF_CACHE_GB") or DEFAULT_GIGABYTES
        try:
            self.limit = max(float(size) * 1e9, at_least)
        except ValueError:
            raise NoneofError(f"NONEOF_CACHE_GB is {size!r}. Set it to a number.") from None

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        if self.enabled:
            with self._failing_softly(), self._open() as store, store.transact():
                found = {key: value for key in keys if (value := store.get(key)) is not None}
        return found

    def put(self, entries: Mapping[str, bytes]) -> None:
        if self.enabled and entries:
            with self._failing_softly(), self._open() as store:
                with store.transact():
                    for key, value in entries.items():
                        store.set(key, value)
                store.cull()

    def clear(self) -> None:
        """Whether or not this run uses the cache, since an earlier one may have."""
        try:
            # Another process may be filling it, so it is first moved out of that one's way.
            with suppress(FileNotFoundError):
                (self.folder / "entries").rename(self.folder / f"cleared-{secrets.token_hex(4)}")
            for cleared in self.folder.glob("cleared-*"):
                with suppress(FileNotFoundError):
                    shutil.rmtree(cleared)
        except OSError as error:
            raise NoneofError(
                f"The cache {self.folder} cannot be emptied ({error.strerror}). Delete it, and try again."
            ) from error

    def _open(self) -> diskcache.Cache:
        for folder in (self.folder, entries := self.folder / "entries"):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Version 1.0 kept gigabytes in this file, which nothing would ever evict.
        (self.folder / "cache.sqlite").unlink(missing_ok=True)
        return diskcache.Cache(
            entries,
            disk=_BytesOnly,
            size_limit=self.limit,
            eviction_policy="least-recently-used",
            cull_limit=0,
        )

    @contextmanager
    def _failing_softly(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, diskcache.Timeout) as error:
            self.enabled = False
            log.warning(
                f"The cache {self.folder} cannot be used ({error}); going on without it. "
                "Delete it, or set NONEOF_CACHE to a writable folder."
            )
