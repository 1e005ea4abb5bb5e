"""A workspace that a release made opens, whole, in every later one."""

import json
import shutil

import pytest

from noneof import Workspace
from tests.release.make_detectors import SAVED
from tests.release.make_workspace import contents
from tests.tiny import TEXTS


@pytest.mark.parametrize("name", [file.stem for file in sorted(SAVED.glob("workspace-*.json"))])
def test_an_old_workspace_is_whole_and_goes_on(name, tmp_path):
    folder = shutil.copytree(SAVED / name, tmp_path / name)
    workspace, before = Workspace(folder), json.loads((SAVED / f"{name}.json").read_text())
    assert contents(workspace) == before

    (folder / "inbox").mkdir()
    (folder / "inbox/new.txt").write_text(TEXTS[2])
    (folder / "filed/_review/odd.txt").rename(folder / "filed/renamed/odd.txt")
    workspace.run(once=True)
    labels = {item.path.name: item.label for item in workspace.items() if item.path}
    assert (labels["odd.txt"], "new.txt" in labels) == ("renamed", True)
    assert workspace.status()["version"] == before["version"] + 1
    assert "a new class" in workspace.detector.classes
