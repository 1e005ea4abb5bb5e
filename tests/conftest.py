import functools
import gc
import io
import os
import queue
import shutil
import sys
from contextlib import ExitStack
from dataclasses import dataclass, replace

import diskcache
import pytest
import torch
from hypothesis import settings
from threadpoolctl import threadpool_limits

from noneof import Detector
from noneof.cli import main
from noneof.detector.encoding.onnx.builder import GraphBuilder
from noneof.inputs.documents import reader
from noneof.support.cache import Cache
from noneof.support.machine import cores
from noneof.workspace.ledger.database import Database
from tests import tiny
from tests.connectors import dovecot, gitea
from tests.connectors.systems import Line
from tests.samples import write_pdf

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=5000)
settings.load_profile("seeded")
if "PYTEST_XDIST_WORKER" in os.environ:
    # The workers share the cores, and idle threads would spin on them.
    os.environ |= {"MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    torch.set_num_threads(1)
    threadpool_limits(1)
# No test's cache has to survive a power cut, and waiting for the disk is most of a look-up.
diskcache.DEFAULT_SETTINGS["sqlite_synchronous"] = 0

# Each of the four workers gets a share of the list, which opens with one of these kinds of long test.
LONG = [
    ("test_real_models.py", "test_media.py", "test_documents.py"),
    ("test_jobs.py", "test_privacy.py", "test_service.py"),
    ("test_plain_install.py", "test_contract.py", "test_trackers.py"),
    ("test_screens.py", "test_review.py", "test_team.py"),
]


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="run every variant and every step")


@pytest.fixture
def stride(request):
    """A test that breaks off at each step in turn takes every seventh, unless it is to be thorough."""
    return 1 if request.config.getoption("thorough") else 7


def pytest_collection_modifyitems(config, items):
    if not config.getoption("thorough"):
        config.hook.pytest_deselected(items=[e for e in items if e.get_closest_marker("thorough")])
        items[:] = [item for item in items if not item.get_closest_marker("thorough")]
    rest, ordered = [item for item in items if not any(item.path.name in n for n in LONG)], []
    for share, names in enumerate(LONG, start=1):
        ordered += [item for item in items if item.path.name in names]
        room = max(share * len(items) // len(LONG) - len(ordered), 0)
        ordered, rest = ordered + rest[:room], rest[room:]
    items[:] = ordered + rest


def pytest_collection_finish():
    # The libraries' many objects stay, so the collector need not walk them again and again.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["NONEOF_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def _shared_graphs(_own_cache, tmp_path_factory):
    """Graphs go to a cache that all workers share, and that no `forget` empties.

    A test that sets its own cache, or none, is left alone.
    """
    graphs, usual, root = Cache(), GraphBuilder.build, tmp_path_factory.getbasetemp()
    ordinary = graphs.folder
    graphs.folder = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "graphs"

    def build(builder, network):
        shares = builder.cache.enabled and builder.cache.folder == ordinary
        return usual(replace(builder, cache=graphs) if shares else builder, network)

    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(GraphBuilder, "build", build)
        yield


@pytest.fixture(scope="session", autouse=True)
def _shared_readers():
    """Detectors borrow running reader processes, since each request carries its own settings."""
    usual, idle = reader._Worker, queue.LifoQueue()
    for worker in (workers := [usual() for _ in range(cores())]):
        idle.put(worker)

    class Borrower:
        def ask(self, *request):
            worker = idle.get()
            try:
                return worker.ask(*request)
            finally:
                idle.put(worker)

        def stop(self):
            pass

    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(reader, "_Worker", Borrower)
        yield usual
    for worker in workers:
        worker.stop()


@pytest.fixture(scope="session", autouse=True)
def _settled_files():
    """No test's files are still being written, unless it says so."""
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr("noneof.connectors.folder.inbox.sleep", lambda _: None)
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_waiting_for_the_disk():
    """No test cuts the power."""
    usual = Database.run

    def run(database, statement, *values):
        return usual(
            database, statement.replace("synchronous = FULL", "synchronous = OFF"), *values
        )

    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(os, "fsync", lambda _: None)
        patched.setattr(Database, "run", run)
        yield


@pytest.fixture
def own_readers(_shared_readers, monkeypatch):
    """For a test that changes the reader's program, its environment or its working folder."""
    monkeypatch.setattr(reader, "_Worker", _shared_readers)


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """model("bert") is the folder of a tiny random model; with labels it has a head."""

    @functools.cache
    def folder(family="bert", labels=None, **changes):
        return tiny.make(family, tmp_path_factory.mktemp(family), labels, **changes)

    return folder


@pytest.fixture(scope="session")
def detector(model):
    return Detector(model=model()).fit(tiny.TEXTS, tiny.LABELS)


@pytest.fixture(scope="session", name="reader")
def _detector_of_documents(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")
    files = [write_pdf(folder / f"{n}.pdf", [[text]]) for n, text in enumerate(tiny.TEXTS[::4])]
    return Detector(model=model(), documents={"vision_model": model("vit")}).fit(
        files, tiny.LABELS[::4]
    )


@pytest.fixture(scope="session")
def saved(detector, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "detector"
    detector.save(folder)
    return folder


@dataclass
class Run:
    code: int
    out: str
    err: str


@pytest.fixture
def noneof(monkeypatch, capsys):
    """Runs the command line in this process."""

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["noneof", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Run(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def _browser():
    """Chromium, or the Firefox that NONEOF_FIREFOX names."""
    firefox = os.environ.get("NONEOF_FIREFOX")
    if not (program := firefox or shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if firefox:
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=program)
        else:
            quiet = ["--disable-background-networking"]
            yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def browser(_browser):
    yield _browser
    for context in _browser.contexts:
        context.close()


@pytest.fixture(scope="session")
def _dovecots():
    with ExitStack() as running:
        yield functools.cache(lambda more: running.enter_context(dovecot.dovecot(more)))


@pytest.fixture
def server(request, _dovecots, monkeypatch):
    """A mail server that noneof trusts, and has the password for."""
    if not dovecot.PROGRAM.exists():
        pytest.skip("Dovecot is not installed")
    running = _dovecots(dovecot.CAPABILITIES[getattr(request, "param", "as it is")])
    monkeypatch.setenv("SSL_CERT_FILE", str(running.root / "cert.pem"))
    monkeypatch.setenv("NONEOF_IMAP_PASSWORD", dovecot.PASSWORD)
    return running


@pytest.fixture(scope="session")
def _gitea():
    if not gitea.PROGRAM:
        pytest.skip("Gitea is not installed")
    with gitea.gitea() as running:
        yield running


@pytest.fixture
def line(monkeypatch):
    return Line(monkeypatch)


@pytest.fixture(scope="session")
def with_fields(model):
    """with_fields("area", "labels") is a detector with a field of classes, and if named one of tags."""

    @functools.cache
    def fitted(*fields):
        values = ((label, ["all", f"tag {label}"]) for label in tiny.LABELS)
        return Detector(model=model()).fit(
            tiny.TEXTS, [dict(zip(fields, own, strict=False)) for own in values]
        )

    return fitted
