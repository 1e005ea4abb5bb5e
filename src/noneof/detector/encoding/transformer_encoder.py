"""An encoder of one transformer, or for pages of a text and a vision transformer and the layout."""

import copy
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file, save_file

from noneof.detector.config.settings import Config, Text, View
from noneof.detector.encoding.encoder import Encoding, LayerVectors
from noneof.detector.encoding.model_files import ModelFiles, TransformerSpec, find_model
from noneof.detector.encoding.passes import Pass
from noneof.detector.encoding.preprocess import ngrams
from noneof.detector.encoding.preprocess.text import TextPreprocessor
from noneof.detector.encoding.preprocess.tidy import plain_words, word_hash
from noneof.detector.encoding.preprocess.windows import ModelInput
from noneof.detector.encoding.preprocess.words import hashed_words
from noneof.detector.encoding.transformer import Transformer
from noneof.errors import NoneofError
from noneof.inputs.batch import Batch
from noneof.inputs.media import Kind
from noneof.scorers.base import ClassifierHead
from noneof.support.arrays import Array, unit_length
from noneof.support.cache import digest
from noneof.support.records import Reading

_READS = {"text": {"text"}, "documents": {"text", "image", "joint"}, "pictures": {"image"}}
_SUGGESTED = {"speech": "a speech model, such as openai/whisper-base"}
# Part of every cache key. Raise it whenever the same settings give other features.
_VERSION = 2


@dataclass(frozen=True)
class Preprocessed:
    """Texts or pages, ready for any number of passes."""

    model_inputs: dict[str, list[ModelInput]]
    #: The parts that need no model.
    vectors: dict[str, Array]
    words: Array | None

    @property
    def truncated(self) -> list[bool]:
        by_unit = zip(*self.model_inputs.values(), strict=True)
        return [any(part.truncated for part in unit) for unit in by_unit]


@dataclass(frozen=True, eq=False)
class TransformerEncoder:
    transformers: dict[str, Transformer]
    config: Config
    has_layout: bool = False
    #: The classes of its classifier head, if it has one.
    labels: list[str] | None = None
    #: One classifier head over several parts, from fine-tuning them together.
    joined_classifier: ClassifierHead | None = None
    #: The record of its fine-tuning, as `summary` gives it.
    training: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def open(cls, view: View, kind: Kind, config: Config, device: str) -> Self:
        """The view's model as published, before any fine-tuning."""
        models, documents = [find_model(view.model)], config.documents
        if models[0].modality not in _READS.get(kind, {kind}):
            raise NoneofError(
                f"The model {view.model!r} is a {models[0].modality} model, but the inputs are "
                f"{kind}. Give --model {_SUGGESTED.get(kind, f'a model for {kind}')}."
            )
        combined = kind == "documents" and models[0].modality == "text"
        if combined and documents.vision_model != "none":
            models.append(find_model(documents.vision_model))
            if models[1].modality != "image":
                raise NoneofError(
                    f"{documents.vision_model!r} is not a vision model. Give --vision-model one."
                )
        labels = own_labels(view)
        transformers: dict[str, Transformer] = {}
        for files in models:
            spec = TransformerSpec(files.name, files.digest(), bool(labels) and files is models[0])
            if files.modality == "text":
                prompt = config.text.prompt
                spec = replace(spec, prompt=files.prompt if prompt is None else prompt)
            if files.modality == "speech":
                spec = replace(spec, padded=spec.head)
            transformers[files.modality] = Transformer(files, spec, config, device)
        return cls(transformers, config, combined and documents.layout != "none", labels)

    @property
    def parts(self) -> list[str]:
        has_ngrams = self.config.documents.ngrams and "text" in self.transformers
        return [*self.transformers, *["layout"] * self.has_layout, *["ngrams"] * has_ngrams]

    @property
    def reads_words(self) -> bool:
        return self.config.words and "text" in self.transformers

    @property
    def classifier_head(self) -> ClassifierHead | None:
        own = (each.classifier_head for each in self.transformers.values() if each.spec.head)
        return self.joined_classifier or next(own, None)

    @property
    def key(self) -> str:
        """A hash of all that decides the encodings, but for the inputs."""
        specs = [transformer.spec for transformer in self.transformers.values()]
        models = [(spec.digest, spec.head, spec.window) for spec in specs]
        layout = self.config.documents.model_dump(include={"layout", "layout_grid", "boxes"})
        key = digest(_VERSION, models, self.parts, layout, self.config.text.max_windows)
        if ignored := self.config.text.ignore:
            key = digest(key, sorted(ignored), *["cautious"] * self.config.text.cautious)
        if self.reads_words:
            key = digest(key, "words and titles")
        if boilerplate := self.config.text.boilerplate:
            key = digest(key, boilerplate)
        if prompts := [spec.prompt for spec in specs if spec.prompt]:
            key = digest(key, prompts)
        if not all(spec.padded for spec in specs):
            key = digest(key, "unpadded")
        # Until a transformer is built into a graph, as in the mask search, it runs unquantised.
        precision = self.config.precision
        parts = self.transformers.items()
        in_int8 = any(self.config.is_int8(part) and each.runtime == "onnx" for part, each in parts)
        rounded = precision == "half" or in_int8
        return digest(key, precision) if rounded else key

    def content_keys(self, batch: Batch) -> list[str]:
        """Only a text's own share of the user's words counts, so that other data reuses the cache."""
        if not (own := set(self.config.text.own_words)):
            return batch.content_keys
        shares = (
            own & set(map(word_hash, plain_words(example.text))) if example.text else own
            for example in batch.examples
        )
        pairs = zip(batch.content_keys, shares, strict=True)
        return [digest(content, sorted(share)) if share else content for content, share in pairs]

    @property
    def runtime(self) -> str:
        runtimes = {transformer.runtime for transformer in self.transformers.values()}
        return "onnx" if runtimes == {"onnx"} else "pytorch"

    @property
    def on_gpu(self) -> bool:
        return all(transformer.on_gpu for transformer in self.transformers.values())

    def width(self, part: str) -> int:
        """The length of a part's pooled vector."""
        plain = {"layout": self.config.documents.layout_grid**2, "ngrams": ngrams.WIDTH}
        return plain.get(part) or self.transformers[part].spec.width

    def encode(self, batch: Batch, passes: Sequence[Pass]) -> list[Encoding]:
        loaded = batch.load()
        readings = [each.reading for each in loaded]
        if not (units := [unit for each in loaded for unit in each.units]):
            return [Encoding(readings)] * len(passes)
        key = self, tuple(map(id, loaded))
        if key not in batch.preprocessed:
            batch.preprocessed.clear()
            batch.preprocessed[key] = self.preprocess(units)
        return self.run(batch.preprocessed[key], readings, passes)

    def cleaning_by(self, settings: Text) -> Self:
        """The same model of texts, with other sentences as its boilerplate."""
        other = copy.copy(self.transformers["text"])
        assert isinstance(other.preprocess, TextPreprocessor)
        other.preprocess = other.preprocess.cleaning_by(settings)
        config = self.config.model_copy(update={"text": settings})
        return replace(self, transformers={"text": other}, config=config)

    def read_text(self, units: Sequence[Any]) -> str | None:
        """What the model reads of one input's text or pages, if it reads words at all."""
        readers = (each.preprocess for each in self.transformers.values())
        reader = next((each for each in readers if isinstance(each, TextPreprocessor)), None)
        return "\n".join(map(reader.read_text, units)) if reader else None

    def preprocess(self, units: Sequence[Any]) -> Preprocessed:
        model_inputs = {part: each.preprocess(units) for part, each in self.transformers.items()}
        vectors = {}
        if self.has_layout:
            from noneof.detector.encoding.preprocess.layout import layout_vector

            vectors["layout"] = np.stack(
                [layout_vector(page, self.config.documents) for page in units]
            )
        if "ngrams" in self.parts:
            vectors["ngrams"] = np.stack([ngrams.ngram_vector(page.text) for page in units])
        words = (
            hashed_words([unit.text for unit in model_inputs["text"]]) if self.reads_words else None
        )
        return Preprocessed(model_inputs, vectors, words)

    def run(
        self, inputs: Preprocessed, readings: Sequence[Reading], passes: Sequence[Pass]
    ) -> list[Encoding]:
        cut = iter(inputs.truncated)
        marked = [replace(r, truncated=True) if sum(islice(cut, r.rows)) else r for r in readings]
        outputs = {
            part: transformer.encode_together(inputs.model_inputs[part], passes)
            for part, transformer in self.transformers.items()
        }
        encodings = []
        for by_part in zip(*outputs.values(), strict=True):
            vectors = [LayerVectors(output["cls"], output["mean"]) for output in by_part]
            layers = dict(zip(outputs, vectors, strict=True))
            logits, head_input = by_part[0].get("logits"), by_part[0].get("head_input")
            if self.joined_classifier:
                last = [part.mean[:, -1] for part in vectors] + list(inputs.vectors.values())
                head_input = np.hstack([unit_length(part) for part in last])
                weight, bias = self.joined_classifier
                logits = head_input @ weight.T + bias
            encodings.append(
                Encoding(marked, layers, inputs.vectors, logits, head_input, inputs.words)
            )
        return encodings

    def save(self, folder: Path) -> None:
        """A lone transformer makes `folder` a Hugging Face model. Several get a subfolder each."""
        for part, transformer in self.transformers.items():
            transformer.save(folder if len(self.parts) == 1 else folder / part)
        if self.joined_classifier:
            weight, bias = self.joined_classifier
            save_file({"weight": weight, "bias": bias}, folder / "head.safetensors")
        description = {
            "towers": {part: asdict(each.spec) for part, each in self.transformers.items()},
            "has_layout": self.has_layout,
            "labels": self.labels,
            "training": self.training,
        }
        (folder / "encoder.json").write_text(json.dumps(description, indent=2), "utf-8")

    @classmethod
    def load(cls, folder: Path, config: Config, device: str, *, lasting: bool = True) -> Self:
        """A folder that is not `lasting` may vanish, so nothing is left to be read later."""
        saved = json.loads((folder / "encoder.json").read_text("utf-8"))
        alone = (folder / "config.json").exists()
        transformers = {}
        for part, fields in saved["towers"].items():
            spec = TransformerSpec(**fields)
            files = ModelFiles(spec.name, folder if alone else folder / Path(part).name)
            transformers[part] = Transformer(files, spec, config, device, saved=lasting)
        joined = None
        if (path := folder / "head.safetensors").exists():
            tensors = load_file(path)
            joined = tensors["weight"], tensors["bias"]
        labels, training = saved["labels"], saved["training"]
        return cls(transformers, config, saved["has_layout"], labels, joined, training)


def own_labels(view: View) -> list[str] | None:
    """The classes of the model's own classifier head, if the view keeps it."""
    return find_model(view.model).labels if view.own_head and not view.finetune else None
