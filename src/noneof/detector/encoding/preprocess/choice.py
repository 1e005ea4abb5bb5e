"""Picks the preprocessor for a model."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tokenizers import Tokenizer

from noneof.detector.config.settings import Config
from noneof.detector.encoding.model_files import ModelFiles, TransformerSpec
from noneof.detector.encoding.preprocess.text import TextPreprocessor
from noneof.detector.encoding.preprocess.windows import ModelInput

if TYPE_CHECKING:
    from noneof.detector.encoding.torch.pretrained import Pretrained

Preprocessor = Callable[[Sequence[Any]], list[ModelInput]]


def make_preprocessor(
    files: ModelFiles,
    spec: TransformerSpec,
    config: Config,
    pretrained: Callable[[], "Pretrained"],
    *,
    from_files: bool,
) -> Preprocessor:
    """With `from_files`, texts and pages are preprocessed without calling `pretrained`, which loads torch."""
    windows = spec.window or 0, config.text.max_windows, spec.pad_id

    def tokenizer() -> Tokenizer:
        if from_files:
            return Tokenizer.from_file(str(files.folder / "tokenizer.json"))
        return Tokenizer.from_str(pretrained().tokenizer.backend_tokenizer.to_str())

    if files.modality == "text":
        return TextPreprocessor(tokenizer(), *windows, config.text, spec.prompt)
    from noneof.detector.encoding.preprocess.media import (
        ImagePreprocessor,
        JointPreprocessor,
        SpeechPreprocessor,
    )

    def images(side: int | None) -> ImagePreprocessor:
        file = "preprocessor_config.json"
        saved = files.settings(file) if from_files else pretrained().processor.to_dict()
        mean, spread = saved["image_mean"], saved["image_std"]
        return ImagePreprocessor(lambda: pretrained().processor, side, mean, spread)

    model = files.settings()
    if files.modality == "speech":
        return SpeechPreprocessor(pretrained().processor, spec.padded)
    if files.modality == "image":
        model = model.get("vision_config", {}) | model
        return images(None if model["model_type"] == "dinov2" else model.get("image_size", 224))
    closing = [1000 if model["model_type"] == "layoutlm" else 0] * 4
    return JointPreprocessor(
        tokenizer(),
        *windows,
        line_boxes=config.documents.boxes == "line",
        closing_box=getattr(pretrained().tokenizer, "sep_token_box", closing),
        images=images(model.get("input_size", 224)) if pretrained().processor else None,
    )
