"""Finds a model's files, and reads from them what kind of model it is. Loads no weights."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from noneof.errors import NoneofError
from noneof.support.cache import digest, file_digest

Sense = Literal["text", "image", "speech", "joint"]
_JOINT = {"layoutlm", "layoutlmv3", "lilt"}
_HEADS = ("ForSequenceClassification", "ForImageClassification", "ForAudioClassification")
_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors"]
_PREPARERS = {"tokenizer.json", "preprocessor_config.json"}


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
    def sense(self) -> Sense:
        config = self.settings()
        if config.get("model_type") in _JOINT:
            return "joint"
        if {"conv_stride", "num_mel_bins"} & config.keys():
            return "speech"
        return "image" if {"patch_size", "num_channels"} & config.keys() else "text"

    @property
    def labels(self) -> list[str] | None:
        """The classes of the model's own head, if it has one that picks a single class."""
        config = self.settings()
        if not any(name.endswith(_HEADS) for name in config.get("architectures") or ()):
            return None
        names = config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
        if len(names) < 2 or config.get("problem_type") not in (
            None,
            "single_label_classification",
        ):
            return None
        return [str(names[number]) for number in sorted(names, key=int)]

    def digest(self) -> str:
        patterns = [*_FILES, "pytorch_model*.bin"]
        files = sorted(path for pattern in patterns for path in self.folder.glob(pattern))
        return digest([(path.name, file_digest(path)) for path in files])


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
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    def fetch(patterns: list[str], **options: Any) -> Path:
        return Path(
            snapshot_download(name, allow_patterns=patterns, ignore_patterns="*/*", **options)
        )

    with suppress(OSError, ValueError):
        folder = fetch(_FILES, local_files_only=True)
        # Another program may have downloaded only a part of the model.
        present = {file.name for file in folder.iterdir()}
        if {"config.json", "model.safetensors"} <= present and present & _PREPARERS:
            return folder
    try:
        folder = fetch(_FILES)
        return folder if any(folder.glob("model*.safetensors")) else fetch(["pytorch_model*.bin"])
    except LocalEntryNotFoundError:
        raise NoneofError(
            f"The model {name!r} is not on this machine, and Hugging Face did not supply it. Check "
            f"the name and the network, or run `hf download {name} --local-dir DIR` elsewhere and "
            "pass that folder as --model."
        ) from None
    except (OSError, ValueError):
        raise NoneofError(
            f"The model {name!r} is neither a folder nor a model that Hugging Face offers you. "
            "Check the name; for a private model, run `hf auth login`."
        ) from None
