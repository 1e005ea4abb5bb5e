"""Named sets of views."""

from typing import Any

from noneof.errors import NoneofError
from noneof.inputs.media import Kind

PRESETS = ("default", "ahm", "trusted", "gnome")


def preset(name: str, kind: Kind, class_count: int) -> dict[str, Any]:
    if name == "default":
        return {"views": _default_views(kind, class_count)}
    if name == "ahm":
        view = {"finetune": True, "passes": "ahm", "pooling": "avg-avg", "scorer": "mahalanobis"}
        return {"views": [view]}
    if name == "trusted":
        return {"views": [{"finetune": True, "pooling": "layer-mean", "scorer": "irw"}]}
    if name == "gnome":
        view = {"pooling": "cls", "scorer": "mahalanobis"}
        return {"views": [view | {"finetune": True}, view | {"own_head": False}]}
    raise NoneofError(f"There is no preset {name!r}. Choose from {', '.join(PRESETS)}.")


def _default_views(kind: Kind, class_count: int) -> list[dict[str, Any]]:
    # With one class the relative distance is zero everywhere.
    gaussian = "relative-mahalanobis" if class_count > 1 else "mahalanobis"
    return [
        {"pooling": "mean", "scorer": {"name": "knn", "metric": "cosine"}},
        {"pooling": "avg-avg", "scorer": {"name": gaussian, "normalise": True}},
    ]
