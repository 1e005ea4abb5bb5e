"""A workspace that has had a few days of the sample's messages."""

import csv
import random
from importlib.resources import files
from pathlib import Path

from noneof.detector.detector import Detector
from noneof.inputs.folders import is_workspace
from noneof.workspace.workspace import Workspace

_FITTED = 40
_A_DAY = 20


def write_workspace(folder: Path) -> Path:
    """The sample's labels stand in for a person, who has yet to see the last day's messages."""
    if is_workspace(folder):
        return folder
    rows = _rows("messages.csv")
    random.Random(0).shuffle(rows)
    labels = {row["text"]: row["label"] for row in rows}
    texts = list(labels)
    detector = Detector().fit(texts[:_FITTED], [labels[text] for text in texts[:_FITTED]])
    workspace = Workspace.create(
        folder, detector=detector, inbox=folder / "inbox", max_error=0.15, audit=0.25
    )
    for start in range(_FITTED, len(texts), _A_DAY):
        workspace.answer({item.id: labels[str(item.text)] for item in workspace.pending(_A_DAY)})
        workspace.learn()
        workspace.add(texts[start : start + _A_DAY])
    workspace.add([row["text"] for row in _rows("inbox.csv")])
    return folder


def _rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((files(__package__) / name).read_text("utf-8").splitlines()))
