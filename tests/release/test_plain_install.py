"""A plain install, without extras. Here their packages are hidden. `benchmarks.install` makes a real one."""

import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.inputs.test_inbox import mail
from tests.samples import scan, write_pdf
from tests.tiny import TEXTS

ROOT = Path(__file__).parents[2]
DEPENDENCIES = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]


def needed(requirements, found):
    for each in map(Requirement, requirements):
        name = canonicalize_name(each.name)
        if name not in found and (not each.marker or each.marker.evaluate({"extra": ""})):
            found[name] = distribution(name)
            needed(found[name].requires or (), found)
    return found


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Runs commands in an environment that has links to the dependencies, and nothing else."""
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", env := tmp_path_factory.mktemp("plain")],
        check=True,
    )
    (packages,) = env.glob("lib/*/site-packages")
    (packages / "noneof").symlink_to(ROOT / "src/noneof")
    for own in needed(DEPENDENCIES, {}).values():
        for top in {file.parts[0] for file in own.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(own.locate_file(top))

    def run(*arguments):
        command = [env / "bin/python", "-m", "noneof", *map(str, arguments)]
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.run(command, capture_output=True, text=True, env=environment)

    return run


def test_it_has_few_dependencies_and_pytorch_is_not_among_theirs():
    assert len(DEPENDENCIES) <= 40
    assert not {"torch", "transformers", "pandas", "matplotlib"} & needed(DEPENDENCIES, {}).keys()


@pytest.mark.skipif(sys.platform == "win32", reason="takes the POSIX layout of an environment")
def test_it_fits_files_and_learns_and_names_the_extra_for_the_rest(plain, tmp_path):
    demo = plain("demo", "--out", tmp_path)
    assert demo.returncode == 0, demo.stderr
    assert int(re.search(r"20 items came, (\d+) were filed", demo.stdout)[1]) >= 8
    readme = (ROOT / "README.md").read_text()
    shown, printed = (
        re.findall(r"^(\d+)%(?: \(yours\))? +(\d+)%", e, re.M) for e in (readme, demo.stdout)
    )
    assert [int(each) for _, each in shown] == pytest.approx([int(e) for _, e in printed], abs=4)

    workspace, pdf = tmp_path / "messages/workspace", write_pdf(tmp_path / "a.pdf", [[TEXTS[1]]])
    (workspace / "inbox/a.eml").write_bytes(
        mail("See attached.", files=[("a.pdf", pdf.read_bytes())]).as_bytes()
    )
    assert plain("run", workspace, "--once").returncode == 0
    assert len(list(workspace.glob("filed/delivery/a.eml"))) == 1
    assert plain("update", workspace, "--rename", "delivery=parcels").returncode == 0

    table, out = tmp_path / "messages/messages.csv", ("--out", tmp_path / "new")
    for extra, *arguments in [
        ("torch", "fit", table, "--preset", "ahm", *out),
        ("reports", "status", workspace, "--report", tmp_path / "week.html"),
        ("parquet", "status", workspace, "--items", tmp_path / "items.parquet"),
    ]:
        refused = plain(*arguments)
        assert (refused.returncode, f'"noneof[{extra}]"' in refused.stderr) == (2, True), (
            refused.stderr
        )


@pytest.mark.skipif(sys.platform == "win32", reason="takes the POSIX layout of an environment")
def test_it_reads_pdfs_and_scans(plain, tmp_path):
    for number, text in enumerate(TEXTS[:24]):
        write_pdf(tmp_path / "sorted" / "ab"[number % 2] / f"{number}.pdf", [[text]])
    scan().save(tmp_path / "scan.png")
    made = plain("fit", tmp_path / "sorted", "--out", tmp_path / "d")
    assert made.returncode == 0, made.stderr
    assert (
        '"text_source": "ocr"'
        in plain("predict", tmp_path / "d", tmp_path / "scan.png", "--format", "jsonl").stdout
    )
