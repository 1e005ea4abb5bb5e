"""Reads documents in parallel processes, so that a hang or a crash costs one file only."""

import os
import pickle
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from noneof.errors import NoneofError, UnreadableError
from noneof.inputs.documents.ocr import check_engine
from noneof.inputs.documents.page import Document
from noneof.inputs.documents.settings import PageSettings
from noneof.inputs.example import Example
from noneof.support.cache import Cache
from noneof.support.machine import cores

WORKER = (sys.executable, "-P", "-m", "noneof.inputs.documents.worker")
_MAX_WORKERS = 8
_START_SECONDS = 120


class DocumentReader:
    def __init__(self, settings: PageSettings, password: str | None, cache: Cache) -> None:
        check_engine(settings)
        self.settings, self.password, self._cache = settings, password, cache
        self._workers = [_Worker() for _ in range(min(cores(), _MAX_WORKERS))]
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
            weakref.finalize(self, worker.stop)

    def read(self, examples: Sequence[Example]) -> list[Document | UnreadableError]:
        pool = ThreadPoolExecutor(len(self._workers))
        try:
            return list(pool.map(lambda example: self.ask("read", example), examples))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def split(self, examples: Iterable[Example]) -> Iterator[Example]:
        """Make each page an input of its own. A file's pages stay on one side of every split."""
        cap = self.settings.page_cap
        for example in examples:
            if example.error or example.page or example.pages:
                yield example
            elif isinstance(count := self.ask("count", example), UnreadableError):
                yield replace(example, error=str(count))
            else:
                group = example.group or (example.fingerprint() if count > 1 else None)
                for page in range(1, min(count, cap) + 1):
                    yield replace(example, page=page, group=group, truncated=count > cap)

    def ask(self, job: str, example: Example) -> Any:
        """What the method of `PageSource` of that name gives, or an `UnreadableError`."""
        worker = self._idle.get()
        try:
            request = job, example, self.settings, self.password, self._cache
            answer = worker.ask(request, self.settings.timeout)
        finally:
            self._idle.put(worker)
        if isinstance(answer, ImportError):
            raise NoneofError(
                f"A library for documents does not load ({answer}). Reinstall noneof."
            )
        return answer


class _Worker:
    """A reader process that starts on first use, and again after it died."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, request: object, timeout: float) -> object:
        process = self._process if self._process and self._process.poll() is None else self._start()
        assert process.stdin
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            while (answer := _receive(process, timeout)) == "working":
                pass
        except TimeoutError:
            answer = UnreadableError(
                f"a page took over {timeout:g} seconds; raise documents.timeout if the file is sound"
            )
        except (EOFError, OSError, pickle.UnpicklingError):
            answer = UnreadableError("the file crashed the reader; print it to a new PDF")
        except BaseException:
            self.stop()
            raise
        else:
            return answer
        self.stop()
        return answer

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _start(self) -> subprocess.Popen[bytes]:
        self.stop()
        threads = {"OMP_NUM_THREADS": "1", "OMP_THREAD_LIMIT": "1", "OPENBLAS_NUM_THREADS": "1"}
        # Tesseract gets each page as a file, which must not outlive a worker that is killed.
        self._scratch = tempfile.mkdtemp(prefix="noneof-")
        places = {"TMPDIR": self._scratch, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        self._process = process = subprocess.Popen(
            WORKER,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | threads | places,
        )
        try:
            _receive(process, _START_SECONDS)
        except (EOFError, TimeoutError):
            self.stop()
            raise NoneofError(
                f"The document reader does not start. Run `{' '.join(WORKER)}` to see why."
            ) from None
        return process


def _receive(process: subprocess.Popen[bytes], timeout: float) -> object:
    assert process.stdout
    late = threading.Event()

    def give_up() -> None:
        late.set()
        process.kill()

    timer = threading.Timer(timeout, give_up)
    timer.daemon = True
    timer.start()
    try:
        return pickle.load(process.stdout)
    except (EOFError, pickle.UnpicklingError):
        if late.is_set():
            raise TimeoutError from None
        raise
    finally:
        timer.cancel()
