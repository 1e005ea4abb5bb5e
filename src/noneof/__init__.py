"""Classify text and documents, and say when an input is none of the known classes."""

import os
from typing import TYPE_CHECKING

from noneof.errors import NoneofError
from noneof.verdict import (
    Candidate,
    Change,
    Explanation,
    FieldVerdict,
    Item,
    Neighbour,
    Question,
    StrangeWords,
    Verdict,
    to_frame,
)

if TYPE_CHECKING:
    from noneof.detector.detector import Detector
    from noneof.workspace.workspace import Workspace

# Both libraries report to their makers unless told otherwise before they start. Every process
# that runs noneof's code passes here first, readers and Ray's workers too.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__version__ = "4.0.0"
__all__ = [
    "Candidate",
    "Change",
    "Detector",
    "Explanation",
    "FieldVerdict",
    "Item",
    "Neighbour",
    "NoneofError",
    "Question",
    "StrangeWords",
    "Verdict",
    "Workspace",
    "to_frame",
]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `--help`, the scorers and reader processes start quickly.
    if name == "Detector":
        from noneof.detector.detector import Detector

        return Detector
    if name == "Workspace":
        from noneof.workspace.workspace import Workspace

        return Workspace
    raise AttributeError(f"module 'noneof' has no attribute {name!r}")
