"""Named sets of settings. docs/results.md has the evidence for them."""

from dataclasses import dataclass
from typing import Any

from noneof.detector.config.models import GRANITE_MODEL, LARGE_TEXT_MODEL, LARGE_VISION_MODEL
from noneof.errors import NoneofError

PRESETS = ("default", "best", "topic", "ahm", "trusted", "gnome")
_NEAREST = {"name": "knn", "metric": "cosine", "shortlist": 48}
_MAHALANOBIS = {"name": "mahalanobis", "normalise": True}
_RELATIVE = {"name": "relative-mahalanobis", "normalise": True}
MANY_CLASSES = 6
# About what one window of the text model holds.
_OCR_LETTERS = 1000
MAIL = [
    "markup",
    "unicode",
    "history",
    "notices",
    "footers",
    "signatures",
    "references",
    "boilerplate",
]
_WORDS_AND_IMAGE = ["text", "image", "ngrams"]

Table = dict[str, Any]


@dataclass(frozen=True)
class Facts:
    """What a preset may depend on."""

    kind: str = "text"
    #: Whether pages are read by a text model and a vision model.
    text_and_image: bool = False
    #: Whether that vision model is the one for scans.
    large_vision_model: bool = False
    class_count: int = MANY_CLASSES
    #: Whether the encoder has learned these classes, or is about to.
    trained: bool = False
    #: Whether the model's own head names the class, which must then see texts as it always did.
    own_classifier: bool = False
    #: The default model that a model which the user named turned out to be.
    default_model: str | None = None
    #: The pooling under which the model's last layer was trained to hold the topic.
    pooling: str = "mean"


DOCUMENTS = Facts("documents", text_and_image=True)


def preset(name: str, facts: Facts, *, own_encoder: bool) -> Table:
    """With `own_encoder`, the user brings or trains the model, which then sees a writer's habits."""
    if name == "ahm":
        passes = {"name": "ahm", "search": "exact"}
        return {"views": [{"finetune": True, "passes": passes, "pooling": "avg-avg"}]}
    if name == "trusted":
        return {"views": [{"finetune": True, "pooling": "layer-mean", "scorer": "irw"}]}
    if name == "gnome":
        view = {"pooling": "cls", "scorer": "mahalanobis"}
        return {"views": [view | {"finetune": True}, view | {"own_head": False}]}
    if name not in PRESETS:
        raise NoneofError(f"There is no preset {name!r}. Choose from {', '.join(PRESETS)}.")
    views = _page_views(name, facts) if facts.text_and_image else _text_views(name, facts)
    settings: Table = {"views": views, "fusion": "chosen"}
    if facts.text_and_image:
        settings["documents"] = {"ngrams": True, "ocr_letters": _OCR_LETTERS}
    if facts.kind == "text":
        habits = [] if own_encoder else ["courtesy"]
        if name == "topic":
            habits = ["courtesy", "case", "punctuation"]
        settings["text"] = {"ignore": habits if facts.own_classifier else habits + MAIL}
    if facts.default_model == GRANITE_MODEL:
        # It has twice the layers, and on German articles a second window added only half a point.
        settings["text"] = settings.get("text", {}) | {"window": 256, "max_windows": 2}
    return settings


def _text_views(name: str, facts: Facts) -> list[Table]:
    """The last layer holds the topic. The mean over all layers also holds the style."""
    # With one class the relative distances are the same everywhere.
    gaussian = _RELATIVE if facts.class_count > 1 else _MAHALANOBIS
    nearest, relative = {"scorer": _NEAREST}, {"scorer": gaussian | {"shrinkage": 0.3}}
    ratio, ridge = {"scorer": "knn-ratio"}, {"scorer": {"name": "kernel-ridge", "sharpness": 3.0}}
    topic: list[Table]
    if facts.class_count < 2:
        topic, style_weight = [nearest], 1.0
    elif name == "topic":
        topic, style_weight = [ratio, relative], 0.0
    elif facts.trained:
        # Training on a few classes leaves little else in the last layer.
        topic, style_weight = [nearest, *[ratio] * (name == "best"), relative], 4.0
    elif facts.class_count < MANY_CLASSES:
        # Holding out one of so few says too little to weigh by, and the relative distance suffers.
        plain = {"scorer": _MAHALANOBIS | {"shrinkage": 0.3}}
        topic = [view | {"fixed_weight": True} for view in ({"scorer": "class-knn"}, plain, ridge)]
        style_weight = 1.05
    else:
        in_all_layers = [nearest | {"pooling": "avg-avg"}] * (facts.kind != "vectors")
        topic, style_weight = [nearest, *in_all_layers, ridge | {"weight": 1.5}], 1.0
    # Held-out classes are all in one style, so they cannot show what this view is worth.
    style = {"pooling": "avg-avg", "scorer": gaussian, "fixed_weight": True, "weight": style_weight}
    if name == "best":
        # The small model sees style far better, and adds an eighth to the work.
        topic = [view | {"model": LARGE_TEXT_MODEL} for view in topic]
        style["weight"] = max(style_weight, 1.5)
    views = [{"pooling": facts.pooling} | view for view in topic]
    return views if name == "topic" or facts.kind == "vectors" else [*views, style]


def _page_views(name: str, facts: Facts) -> list[Table]:
    """The ridge catches a page between classes, and the image's distance one far from all."""
    whole: Table = {"pooling": "avg-avg", "scorer": "class-knn", "weight": 0.15}
    ridge = {"pooling": "avg-avg", "scorer": "kernel-ridge", "modalities": _WORDS_AND_IMAGE}
    image: Table = {"pooling": "mean", "scorer": "class-knn", "modalities": ["image"]}
    larger = {"model": LARGE_VISION_MODEL, "pooling": "mean"}
    if facts.class_count < 2:
        text: Table = {"pooling": "avg-avg", "scorer": "class-knn", "modalities": ["text"]}
        image_weight = 0.25 if name == "topic" else 1.5
        views = [whole | {"weight": 1.0}, text, image | {"weight": image_weight}]
        return [*views, image | larger] if name == "best" else views
    # Held-out classes lie among the others, so they cannot show what the distance is worth.
    far = image | {"weight": 0.15 if name == "topic" else 0.4, "fixed_weight": True}
    if name == "default" and facts.large_vision_model:
        # `benchmarks.quality scans-validation` chose these.
        nearest = far | {"scorer": {"name": "knn", "metric": "cosine", "k": 3}, "weight": 0.6}
        in_all_layers = far | {"pooling": "avg-avg", "weight": 0.5}
        return [whole, ridge, image | {"scorer": "kernel-ridge"}, nearest, in_all_layers]
    if name != "best":
        return [whole, ridge, far]
    larger_ridge = ridge | larger | {"modalities": ["image"], "weight": 0.3}
    return [whole, ridge, far | {"weight": 0.25}, larger_ridge, far | larger | {"weight": 0.35}]
