"""Imports run one way: the stages never import the detector or its callers."""

import re
from pathlib import Path

import noneof

SOURCE = Path(noneof.__file__).parent
STAGES = ["inputs", "encoding", "pooling.py", "scorers", "calibration.py", "metrics.py", "training"]
CALLERS = {"detector", "fitted", "fitting", "insight", "study", "batch", "server", "cli", "storage"}


def imports(name):
    files = [SOURCE / name] if name.endswith(".py") else (SOURCE / name).rglob("*.py")
    return {
        found for file in files for found in re.findall(r"from noneof\.(\w+)", file.read_text())
    }


def test_the_stages_import_none_of_their_callers():
    assert "detector" in imports("server")
    assert {stage: imports(stage) & CALLERS for stage in STAGES} == {
        stage: set() for stage in STAGES
    }
