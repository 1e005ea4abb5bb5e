"""Loading and saving through transformers: no remote code, and none of its chatter."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from transformers.utils import logging

from noneof.detector.encoding.model_files import IMAGE_TOWERS, ModelFiles
from noneof.errors import NoneofError, first_line, listed
from noneof.support.arrays import Array
from noneof.support.machine import CAN_REPLACE_MAPPED_FILES

_CLASSIFIERS = {
    "image": "AutoModelForImageClassification",
    "speech": "AutoModelForAudioClassification",
}
_LOCAL: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
# Weights that a checkpoint may lack, because they play no part in the vectors.
_UNUSED = ("pooler", "masked_spec_embed", "decoder", "mask_token")
_LONGEST_WINDOW = 512
_LONGEST_CLASSIFIER_WINDOW = 4096
# These count positions from after the padding token.
_OFFSET_POSITIONS = {"roberta", "xlm-roberta", "camembert", "mpnet", "layoutlmv3", "lilt"}


@dataclass(frozen=True)
class Pretrained:
    model: Any
    tokenizer: Any
    processor: Any

    @property
    def pad_id(self) -> int:
        return getattr(self.model.config, "pad_token_id", None) or 0

    def masking_tokens(self) -> tuple[int, Array]:
        """The token that hides another, and the tokens that are never hidden."""
        if self.tokenizer is None:
            return 0, np.array([])
        choices = self.tokenizer.mask_token_id, self.tokenizer.unk_token_id, self.pad_id
        return next(c for c in choices if c is not None), np.array(self.tokenizer.all_special_ids)

    def window(self, files: ModelFiles, asked: int | None, head: bool) -> int | None:
        """How many tokens to read at a time."""
        if self.tokenizer is None:
            return None
        config = self.model.config
        limit = getattr(config, "max_position_embeddings", None) or _LONGEST_CLASSIFIER_WINDOW
        limit -= 2 * (config.model_type in _OFFSET_POSITIONS)
        if asked and asked > limit:
            raise NoneofError(
                f"text.window is {asked}, but {files.name!r} reads {limit} tokens. Lower it."
            )
        trained_on = files.settings("sentence_bert_config.json").get("max_seq_length")
        usual = _LONGEST_CLASSIFIER_WINDOW if head else min(trained_on or math.inf, _LONGEST_WINDOW)
        return asked or int(min(limit, usual, self.tokenizer.model_max_length))

    def save(self, folder: Path) -> None:
        with _quiet():
            for part in (self.model, self.tokenizer, self.processor):
                if part is not None:
                    part.save_pretrained(folder)


def load(
    files: ModelFiles, device: str, *, head: bool, new_labels: Sequence[str] | None = None
) -> Pretrained:
    """The bare encoder, the model with its own head, or with a new head for `new_labels`."""
    target = pick_device(device)
    try:
        with _quiet():
            model = _model(files, head, new_labels)
            tokenizer = _tokenizer(files, model) if files.modality in ("text", "joint") else None
            processor = _processor(files, model)
    except NoneofError:
        raise
    except Exception as error:  # transformers raises whatever its parsers do.
        raise NoneofError(
            f"The model {files.name!r} does not load: {first_line(error)} It needs its weights and its "
            "tokenizer or processor, as `save_pretrained` writes them, and no code of its own."
        ) from error
    return Pretrained(_placed(model.eval(), target, files.name), tokenizer, processor)


def _placed(model: Any, device: str, name: str) -> Any:
    if not CAN_REPLACE_MAPPED_FILES:
        for weights in model.parameters():
            weights.data = weights.data.clone()
    try:
        return model.to(device)
    except (RuntimeError, TypeError) as error:
        raise NoneofError(
            f"The model {name!r} cannot be moved to {device} ({first_line(error)}). Use --device cpu."
        ) from error


def pick_device(name: str) -> str:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name == "auto":
        return next(device for device, present in available.items() if present)
    if not available.get(name.split(":")[0]):
        present = ["auto", *(device for device in available if available[device])]
        raise NoneofError(f"There is no device {name!r} here. Choose from {listed(present)}.")
    return name


def _model(files: ModelFiles, head: bool, new_labels: Sequence[str] | None) -> Any:
    loader = _CLASSIFIERS.get(files.modality, "AutoModelForSequenceClassification")
    options = _LOCAL | {"dtype": torch.float32, "output_loading_info": True}
    if new_labels:
        options |= {
            "id2label": dict(enumerate(new_labels)),
            "label2id": {label: number for number, label in enumerate(new_labels)},
            "problem_type": "single_label_classification",
            "ignore_mismatched_sizes": True,
        }
    tower = IMAGE_TOWERS.get(files.settings().get("model_type", ""))
    if tower and head:
        raise NoneofError(
            f"{files.name!r} is a CLIP-style model, which takes no classifier head of its own. "
            "Use it frozen with --no-own-head, or as --vision-model beside a text model."
        )
    auto = getattr(transformers, loader if head else tower or "AutoModel")
    model, report = auto.from_pretrained(files.folder, **options)
    missing = [key for key in report["missing_keys"] if not any(part in key for part in _UNUSED)]
    if missing and not new_labels:
        raise NoneofError(
            f"The model {files.name!r} lacks the weights {listed(sorted(missing), 3)}, which would "
            "be random. Save the whole model again."
        )
    # Every layer must report its vectors, in training too.
    for holder in (model.config, *model.modules()):
        for name, off in (("use_cache", False), ("apply_spec_augment", False), ("layerdrop", 0.0)):
            if name in vars(holder):
                setattr(holder, name, off)
    return model


def _tokenizer(files: ModelFiles, model: Any) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(files.folder, **_LOCAL)
    # With no files to read, transformers makes a tokenizer that knows only its special tokens.
    is_empty = len(tokenizer) <= len(tokenizer.all_special_ids)
    if is_empty or not hasattr(tokenizer, "backend_tokenizer"):
        raise NoneofError(
            f"The model {files.name!r} has no tokenizer.json or vocabulary. "
            "Call `tokenizer.save_pretrained` on the same folder."
        )
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token
    if getattr(model.config, "pad_token_id", None) is None:
        model.config.pad_token_id = tokenizer.pad_token_id or 0
    return tokenizer


def _processor(files: ModelFiles, model: Any) -> Any:
    if files.modality == "speech":
        return transformers.AutoFeatureExtractor.from_pretrained(files.folder, **_LOCAL)
    if files.modality == "image" or getattr(model.config, "visual_embed", False):
        return transformers.AutoImageProcessor.from_pretrained(files.folder, **_LOCAL)
    return None


@contextmanager
def _quiet() -> Iterator[None]:
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
