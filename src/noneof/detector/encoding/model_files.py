"""Finds a model's files, and reads from them what kind of model it is. Loads no weights."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from noneof.detector.config.models import DEFAULT_WEIGHTS, REVISIONS
from noneof.errors import NoneofError
from noneof.support.cache import digest, file_digest
from noneof.support.hub import download

ModelModality = Literal["text", "image", "speech", "joint"]
_JOINT = {"layoutlm", "layoutlmv3", "lilt"}
# Models of an image tower and a text tower, and the class that loads the image tower alone.
IMAGE_TOWERS = {"clip": "CLIPVisionModel", "siglip": "SiglipVisionModel"}
_HEADS = ("ForSequenceClassification", "ForImageClassification", "ForAudioClassification")
_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors"]
_PREPARERS = {"tokenizer.json", "preprocessor_config.json"}
_E5 = re.compile(r"\be5-(small|base|large)(-v2|-unsupervised)?$")


@dataclass(frozen=True)
class ModelFiles:
    name: str
    folder: Path

    def settings(self, file: str = "config.json") -> dict[str, Any]:
        path = self.folder / file
        try:
            return dict(json.loads(path.read_text("utf-8"))) if path.exists() else {}
        except (ValueError, TypeError):
            raise NoneofError(f"{path} is damaged. Save or download the model again.") from None

    @property
    def modality(self) -> ModelModality:
        config = self.settings()
        if config.get("model_type") in _JOINT:
            return "joint"
        if {"conv_stride", "num_mel_bins"} & config.keys():
            return "speech"
        has_tower = config.get("model_type") in IMAGE_TOWERS
        sees = has_tower or {"patch_size", "num_channels"} & config.keys()
        return "image" if sees else "text"

    @property
    def has_classifier(self) -> bool:
        """Whether it was trained with a head, be that for one label, several, or a number."""
        return any(name.endswith(_HEADS) for name in self.settings().get("architectures") or ())

    @property
    def weights(self) -> Path:
        return self.folder / "model.safetensors"

    @property
    def as_default(self) -> str | None:
        """Which default model this is, if any, by its name or as a copy in a folder."""
        return DEFAULT_WEIGHTS.get(file_digest(self.weights)) if self.weights.is_file() else None

    @property
    def prompt(self) -> str:
        """What a sentence-transformers model expects before a text that is to be classified."""
        settings = self.settings("config_sentence_transformers.json")
        prompts = {name.lower(): text for name, text in (settings.get("prompts") or {}).items()}
        default = (settings.get("default_prompt_name") or "").lower()
        if stated := prompts.get("classification") or prompts.get(default):
            return str(stated)
        # E5's publishers state their prompt on the model's page alone.
        return "query: " if _E5.search(self.name.rstrip("/")) else ""

    @property
    def pools_one_token(self) -> bool:
        """Whether a sentence-transformers model was trained on its CLS or last token's vector."""
        pooling = self.settings("1_Pooling/config.json")
        flags = "pooling_mode_cls_token", "pooling_mode_lasttoken"
        return pooling.get("pooling_mode") in ("cls", "lasttoken") or any(map(pooling.get, flags))

    @property
    def labels(self) -> list[str] | None:
        """The classes of the model's own head, if it has one that picks a single class."""
        config = self.settings()
        if not self.has_classifier:
            return None
        names = config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
        if len(names) < 2 or config.get("problem_type") not in (
            None,
            "single_label_classification",
        ):
            return None
        return [str(names[number]) for number in sorted(names, key=int)]

    def paths(self) -> list[Path]:
        patterns = [*_FILES, "pytorch_model*.bin"]
        return sorted(path for pattern in patterns for path in self.folder.glob(pattern))

    def digest(self) -> str:
        return digest([(path.name, file_digest(path)) for path in self.paths()])


@dataclass(frozen=True)
class TransformerSpec:
    """What must be remembered beside the model's files."""

    name: str
    digest: str
    #: Whether it keeps a classifier head.
    head: bool
    window: int | None = None
    pad_id: int = 0
    width: int = 0
    prompt: str = ""
    #: Whether Whisper hears every clip padded to 30 seconds, as its own classifier heads expect.
    padded: bool = True


def find_model(name: str) -> ModelFiles:
    folder = Path(os.path.expanduser(name))
    if not os.path.isdir(folder):
        folder = _download(name)
    if not (folder / "config.json").exists():
        raise NoneofError(
            f"The model {name!r} has no config.json. Give a folder that `save_pretrained` wrote."
        )
    return ModelFiles(name, folder)


@cache
def _download(name: str) -> Path:
    def fetch(patterns: list[str], **options: Any) -> Path:
        # Subfolders hold exports for other runtimes, but for sentence-transformers' numbered ones.
        options |= {"revision": REVISIONS.get(name), "ignore_patterns": ["[!0-9]*/*"]}
        return download(name, patterns, "model", **options)

    with suppress(NoneofError):
        if _is_whole(folder := fetch(_FILES, local_files_only=True)):
            return folder
    folder = fetch(_FILES)
    return folder if any(folder.glob("model*.safetensors")) else fetch(["pytorch_model*.bin"])


def _is_whole(folder: Path) -> bool:
    """Another program may have downloaded only a part of the model."""
    present = {file.name for file in folder.iterdir()}
    lacks_pooling = "modules.json" in present and not any(folder.glob("*_Pooling"))
    needed = {"config.json", "model.safetensors"} <= present
    return needed and bool(present & _PREPARERS) and not lacks_pooling
