"""A bounded store of bytes on disk, private to the user and safe to share between processes."""

import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path

from platformdirs import user_cache_path

from noneof.errors import NoneofError, log

DEFAULT_GIGABYTES = 4.0
_SCHEMA = """
CREATE TABLE IF NOT EXISTS blobs (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS usage (key TEXT PRIMARY KEY, size INTEGER, used REAL) WITHOUT ROWID;
"""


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
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Cache:
    """Least recently used entries go first. A cache that fails is switched off, with a notice."""

    def __init__(self, enabled: bool = True, at_least: float = 0) -> None:
        self.enabled = enabled
        self.path = cache_folder() / "cache.sqlite"
        size = os.environ.get("NONEOF_CACHE_GB") or DEFAULT_GIGABYTES
        try:
            self.limit = max(float(size) * 1e9, at_least)
        except ValueError:
            raise NoneofError(f"NONEOF_CACHE_GB is {size!r}. Set it to a number.") from None

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        if self.enabled:
            with self._failing_softly(), self._transaction() as db:
                for key in keys:
                    row = db.execute("SELECT value FROM blobs WHERE key = ?", [key]).fetchone()
                    if row:
                        found[key] = row[0]
                now = time.time()
                db.executemany("UPDATE usage SET used = ? WHERE key = ?", [(now, k) for k in found])
        return found

    def put(self, entries: Mapping[str, bytes]) -> None:
        if not (self.enabled and entries):
            return
        with self._failing_softly(), self._transaction() as db:
            sizes = [(key, len(value), time.time()) for key, value in entries.items()]
            db.executemany("REPLACE INTO blobs VALUES (?, ?)", entries.items())
            db.executemany("REPLACE INTO usage VALUES (?, ?, ?)", sizes)
            if db.execute("SELECT SUM(size) FROM usage").fetchone()[0] > self.limit:
                self._evict(db)

    def _evict(self, db: sqlite3.Connection) -> None:
        # Going well under the limit keeps the next writes from evicting again.
        stale = db.execute(
            "SELECT key FROM (SELECT key, SUM(size) OVER (ORDER BY used DESC, key) AS kept "
            "FROM usage) WHERE kept > ?",
            [0.8 * self.limit],
        ).fetchall()
        db.executemany("DELETE FROM blobs WHERE key = ?", stale)
        db.executemany("DELETE FROM usage WHERE key = ?", stale)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.path.exists():
            self.path.touch(mode=0o600)
        with closing(sqlite3.connect(self.path, timeout=60)) as db:
            db.executescript("PRAGMA synchronous = OFF;" + _SCHEMA)
            with db:
                yield db

    @contextmanager
    def _failing_softly(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self.enabled = False
            log.warning(
                f"The cache {self.path} cannot be used ({error}); going on without it. "
                "Delete it, or set NONEOF_CACHE to a writable folder."
            )
