import functools
import io
import os
import shutil
import sys
from dataclasses import dataclass

import pytest
import torch
from hypothesis import settings
from threadpoolctl import threadpool_limits

from noneof import Detector
from noneof.cli import main
from tests import tiny

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=5000)
settings.load_profile("seeded")
if "PYTEST_XDIST_WORKER" in os.environ:
    # The workers share the cores, and idle threads would spin on them.
    os.environ |= {"MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    torch.set_num_threads(1)
    threadpool_limits(1)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["NONEOF_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """model("bert") is the folder of a tiny random model; with labels it has a head."""

    @functools.cache
    def folder(family="bert", labels=None):
        return tiny.make(family, tmp_path_factory.mktemp(family), labels)

    return folder


@pytest.fixture(scope="session")
def detector(model):
    return Detector(model=model()).fit(tiny.TEXTS, tiny.LABELS)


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


@pytest.fixture
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )
