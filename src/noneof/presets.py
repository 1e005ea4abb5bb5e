"""Named sets of views."""

from collections.abc import Sequence
from typing import Any

from noneof.errors import NoneofError

DOCUMENT_PARTS = ("text", "image", "layout")
PRESETS = ("default", "ahm", "trusted", "gnome")


def preset(name: str, parts: Sequence[str], class_count: int) -> dict[str, Any]:
    if name == "default":
        return {"views": _default_views(parts, class_count)}
    if name == "ahm":
        passes = {"name": "ahm", "search": "exact"}
        return {"views": [{"finetune": True, "passes": passes, "pooling": "avg-avg"}]}
    if name == "trusted":
        return {"views": [{"finetune": True, "pooling": "layer-mean", "scorer": "irw"}]}
    if name == "gnome":
        view = {"pooling": "cls", "scorer": "mahalanobis"}
        return {"views": [view | {"finetune": True}, view | {"own_head": False}]}
    raise NoneofError(f"There is no preset {name!r}. Choose from {', '.join(PRESETS)}.")


def _default_views(parts: Sequence[str], class_count: int) -> list[dict[str, Any]]:
    nearest = {"name": "knn", "metric": "cosine"}
    # With one class the relative distance is zero everywhere.
    gaussian = {
        "name": "relative-mahalanobis" if class_count > 1 else "mahalanobis",
        "normalise": True,
    }
    if not {"text", "image"} <= set(parts):
        return [{"pooling": "mean", "scorer": nearest}, {"pooling": "avg-avg", "scorer": gaussian}]
    # Joining the modalities dilutes a page that is strange in one of them, so each also has a view.
    return [
        {"pooling": "avg-avg", "scorer": "knn-ratio" if class_count > 1 else nearest},
        {"pooling": "avg-avg", "scorer": "class-knn", "modalities": ["text"]},
        {"pooling": "mean", "scorer": "class-knn", "modalities": ["image"], "weight": 1.5},
    ]
