"""Runs the examples of the README and the manual, with tiny models in place of the published ones."""

import csv
import json
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import pandas
import pytest
import transformers
import typer

from noneof import Detector, Workspace
from noneof.cli import app
from noneof.detector.config.models import LARGE_TEXT_MODEL, TEXT_MODEL, VISION_MODEL
from noneof.detector.encoding import model_files
from noneof.web.schema import NewItems, Texts
from noneof.workspace.settings import WorkspaceSettings
from tests.samples import blobs, write_pdf
from tests.tiny import LABELS, TEXTS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|console|python|toml|json)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These have tests of their own, so here only their flags are checked.
SLOW = re.compile(
    r"noneof (serve|demo|review|run(?!.*--once))"
    r"|filed/ --unknown|checked/|--engine ray|--data DATA|(imap|http)s://"
)
ROWS = list(zip(TEXTS, LABELS, strict=True))


def write_table(name, rows):
    Path(name).parent.mkdir(exist_ok=True)
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])


@pytest.fixture
def variables(page, model, saved, own_readers, tmp_path, monkeypatch):
    """The files and the variables that the examples speak of."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    published = {TEXT_MODEL: model(), LARGE_TEXT_MODEL: model(), VISION_MODEL: model("vit")}
    monkeypatch.setattr(model_files, "_download", lambda name: Path(published[name]))
    shutil.copytree(saved, "detector")
    shutil.copytree(model("bert", tuple(sorted(set(LABELS)))), "my-classifier")
    for name in ("messages", "data", "train", "reviews/train", "news/train"):
        write_table(f"{name}.csv", ROWS)
    for name in ("inbox", "test", "unseen", "recent", "labelled", "reviews/test", "news/test"):
        write_table(f"{name}.csv", [(f"{text} now", label) for text, label in ROWS[::3]])
    fields = {"product": LABELS, "component": [label[0] for label in LABELS], "tags": "a; b"}
    pandas.DataFrame({"text": TEXTS, **fields, "reporter": "kim"}).to_csv(
        "tickets.csv", index=False
    )
    for name in ("other", "last-week"):
        write_table(f"{name}.csv", [("%% ## " * n, "") for n in range(1, 9)])
    for number, (text, label) in enumerate(ROWS[::5]):
        write_pdf(Path("sorted", label, f"{number}.pdf"), [[text]])
    write_pdf(Path("inbox", "letter.pdf"))
    if page.name == "page.md":
        Workspace.create("mailroom", detector="detector")
    Path("classes.txt").write_text("delivery\nrepair: a bicycle is broken\n")
    vectors, _, new_vectors, _ = blobs(classes=2, rows=len(LABELS) // 2)
    return {
        "__name__": "example",
        "Detector": Detector,
        "detector": Detector.load("detector"),
        "texts": TEXTS,
        "texts_or_paths": TEXTS,
        "labels": LABELS,
        "frame": pandas.DataFrame({"text": TEXTS})[::2],
        "unseen": [f"{text} now" for text in TEXTS[::3]],
        "transformers": transformers,
        "train_vectors": vectors,
        "new_vectors": new_vectors,
    }


def run_line(line, noneof):
    program, *arguments = shlex.split(line, comments=True)
    if program == "noneof" and SLOW.search(line):
        typer.main.get_command(app).commands[arguments[0]].make_context("", arguments[1:])
    elif program == "noneof":
        run = noneof(*arguments)
        assert run.code == 0, f"{line}\n{run.err}"
    elif program == "curl":
        (NewItems if "/items" in line else Texts).model_validate_json(arguments[-1])
    elif program == "make":
        assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
    else:
        assert (program, arguments[0]) == ("pip", "install")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_examples_run(page, variables, noneof):
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if named := re.match(r"# (\w+\.\w+)\n", code):
            Path(named[1]).write_text(code)
        elif language == "python":
            exec(code, variables)
        elif code.startswith("# in workspace.toml"):
            WorkspaceSettings.checked(tomllib.loads(code))
        elif language == "toml":
            Path("example.toml").write_text(code)
            Detector(config="example.toml")
        elif language == "json":
            json.loads(code)
        else:
            for line in re.findall(
                r"^\$ (.+)" if language == "console" else r"^(.+)", code, re.MULTILINE
            ):
                run_line(line, noneof)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
