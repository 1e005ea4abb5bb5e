"""Examples to the features of every view. Views that share an encoder share its passes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Self

import numpy as np

from noneof.detector.config.settings import Config
from noneof.detector.encoding.cached import encode_cached
from noneof.detector.encoding.passes import PLAIN, Pass
from noneof.detector.encoding.transformer_encoder import TransformerEncoder
from noneof.detector.pooling.features import Features, LabelledFeatures, ViewFeatures
from noneof.detector.pooling.view import OpenView
from noneof.inputs.batch import Batch
from noneof.inputs.example import Example, text_size
from noneof.inputs.loader import Loader
from noneof.inputs.media import Kind
from noneof.scorers.base import ClassifierHead
from noneof.support.arrays import Array, mean_of
from noneof.support.batches import batched
from noneof.support.cache import Cache
from noneof.support.progress import progress
from noneof.support.records import Reading, combine

# The parts of a page that need only its words.
WORDS = {"text", "ngrams"}


@dataclass(frozen=True)
class Extractor:
    views: Sequence[OpenView]
    loader: Loader

    @classmethod
    def of(
        cls,
        views: Sequence[OpenView],
        kind: Kind,
        config: Config,
        cache: Cache,
        password: str | None,
    ) -> Self:
        # A file without a page image is judged by its words, where they are a part of their own.
        frozen = not any(view.settings.finetune for view in views)
        words_alone = all(view.encoder.parts == ["text"] for view in views)
        reads_words = words_alone or (frozen and bool({*views[0].parts} & WORDS))
        reading = config.documents, config.text.max_windows, config.vector_width
        loader = Loader(kind, *reading, config.text.raw_mail, cache, password, not reads_words)
        return cls(views, loader)

    def imageless(self, features: Features) -> Array:
        """Which inputs lack a part that some view looks at."""
        return features.text_files & self._looks_at_images

    @cached_property
    def word_columns(self) -> dict[int, Array]:
        """Where files without an image can come: by view, the columns that need only words."""
        if self.loader.needs_images or not self._looks_at_images:
            return {}
        masks = (np.repeat([part in WORDS for part in v.parts], v.widths) for v in self.views)
        return {number: mask for number, mask in enumerate(masks) if mask.any()}

    def by_words(self) -> Self:
        """The views of `word_columns`, cut down to them."""

        def cut(view: OpenView) -> OpenView:
            parts = tuple(part for part in view.parts if part in WORDS)
            return replace(view, settings=view.settings.model_copy(update={"modalities": parts}))

        return replace(self, views=[cut(self.views[number]) for number in self.word_columns])

    def settings(self, config: Config) -> Config:
        """The config, with these views."""
        return config.model_copy(update={"views": tuple(view.settings for view in self.views)})

    @property
    def classifier_heads(self) -> dict[int, ClassifierHead]:
        heads = (view.encoder.classifier_head for view in self.views)
        return {number: head for number, head in enumerate(heads) if head}

    @property
    def has_classifier(self) -> bool:
        """Whether a model's own head, and not a linear one on the vectors, names the class."""
        return self._classifier is not None

    def labelled(self, features: Features, classes: Array) -> LabelledFeatures:
        parts = {n: view.widths for n, view in enumerate(self.views) if len(view.parts) > 1}
        return LabelledFeatures(
            features, classes, self.classifier_heads, parts, list(self._parts_by_maker.values())
        )

    def parts_of(self, features: Features) -> list[Array]:
        """What tells the readable inputs apart: the first vector, or each part of a page but its layout."""
        if not len(features.readable):
            return []
        parts = [at for (name, _), at in self._parts_by_maker.items() if name != "layout"]
        parts = parts if self.loader.kind == "documents" else parts[:1]
        return [features.mean_by_input(features.views[v].vectors[:, a:b]) for v, a, b in parts]

    def extract(self, examples: Sequence[Example], description: str = "Encoding") -> Features:
        """All the features at once, through the cache."""
        batches = self.stream(examples, description, total=len(examples), cached=True)
        return Features.join([features for _, features in batches])

    def stream(
        self, examples: Iterable[Example], description: str, *, total: int | None, cached: bool
    ) -> Iterator[tuple[Batch, Features]]:
        cached = cached and self.loader.cache.enabled and self.loader.kind != "vectors"
        parts = batched(examples, self.loader.batch_size, text_size)
        batches: Iterator[Batch] = (Batch(part, self.loader) for part in parts)
        if self.loader.reads_files and not cached:
            batches = _reading_ahead(batches)
        with progress(description, total) as advance:
            for batch in batches:
                contexts = [example.context for example in batch.examples]
                yield batch, self._features(batch, cached).with_context(contexts)
                advance(len(batch.examples))

    def fix_passes(self, sample: Example) -> None:
        """Tell each transformer the passes that it will run from now on."""
        for encoder, passes in self._passes.items():
            for transformer in encoder.transformers.values():
                is_vision = transformer.modality == "image"
                unit = self.loader.load([sample])[0].units[0] if is_vision else None
                transformer.fix_passes(passes, unit, self.loader.cache)

    @cached_property
    def _parts_by_maker(self) -> dict[tuple[str, object], Array]:
        """The view, the first column and the end of each part that repeats no earlier one."""
        found: dict[tuple[str, object], Array] = {}
        for number, view in enumerate(self.views):
            for part, span in zip(view.parts, pairwise(np.cumsum([0, *view.widths])), strict=True):
                made_by = view.encoder, view.settings.passes, view.settings.pooling
                is_pooled = part in view.encoder.transformers
                found.setdefault((part, made_by if is_pooled else None), np.array([number, *span]))
        return found

    @property
    def _looks_at_images(self) -> bool:
        return any({*view.encoder.parts} - WORDS for view in self.views)

    @cached_property
    def _classifier(self) -> OpenView | None:
        view = next((view for view in self.views if view.encoder.labels), None)
        # A user's own classifier must predict as it always did, whatever the masks.
        return view if not view or view.settings.finetune else replace(view, passes=(PLAIN,))

    @cached_property
    def _readers(self) -> list[OpenView]:
        """The views, and after them the one whose logits name the class."""
        return [*self.views, self._classifier] if self._classifier else list(self.views)

    @cached_property
    def _passes(self) -> dict[TransformerEncoder, list[Pass]]:
        distinct: dict[TransformerEncoder, dict[str, Pass]] = defaultdict(dict)
        for view in self._readers:
            distinct[view.encoder].update((each.key, each) for each in view.passes)
        return {encoder: list(passes.values()) for encoder, passes in distinct.items()}

    def _features(self, batch: Batch, cached: bool) -> Features:
        by_reader: list[list[Features]] = [[] for _ in self._readers]
        for encoder, passes in self._passes.items():
            encode = partial(encode_cached, encoder) if cached else encoder.encode
            # Each group is pooled at once, so only its layers are in memory at a time.
            for group in _run_together(passes, encoder.on_gpu):
                for each, encoding in zip(group, encode(batch, group), strict=True):
                    if not len(encoding.readable):
                        return Features(encoding.readings)
                    for view, pooled in zip(self._readers, by_reader, strict=True):
                        if view.encoder is encoder:
                            vectors = (view.pool(encoding),)
                            features = Features(
                                encoding.readings, vectors, encoding.logits, encoding.words
                            )
                            pooled += [features for own in view.passes if own.key == each.key]
        return self._averaged(by_reader)

    def _averaged(self, by_reader: list[list[Features]]) -> Features:
        by_pass = [features.readings for pooled in by_reader for features in pooled]
        readings = [_worst(seen) for seen in zip(*by_pass, strict=True)]
        readable = [number for number, reading in enumerate(readings) if not reading.error]
        if len(readable) < len(readings):
            by_reader = [[features.take(readable) for features in pooled] for pooled in by_reader]
        views = tuple(map(_mean_over_passes, self.views, by_reader))
        logits = [features.logits for features in by_reader[-1]]
        own_logits = combine(mean_of, logits) if self._classifier else None
        return Features(readings, views, own_logits, by_reader[0][0].words)


def _mean_over_passes(view: OpenView, pooled: list[Features]) -> ViewFeatures:
    by_pass = [features.views[0] for features in pooled]
    mean = by_pass[0] if len(by_pass) == 1 else combine(mean_of, by_pass)
    if view.scorer.reads == "passes":
        return replace(mean, passes=np.stack([each.vectors for each in by_pass], axis=1))
    return mean


def _run_together(passes: list[Pass], on_gpu: bool) -> list[list[Pass]]:
    """A GPU has room for all the masks in one batch."""
    masks = [each for each in passes if on_gpu and each.gates and not each.dropout]
    alone = [[each] for each in passes if each not in masks]
    return [masks, *alone] if masks else alone


def _reading_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """The next batch's files are read while this one is encoded."""

    def read(batch: Batch) -> Batch:
        batch.load()
        return batch

    with ThreadPoolExecutor(1) as reader:
        waiting: Future[Batch] | None = None
        for batch in batches:
            ready, waiting = waiting, reader.submit(read, batch)
            if ready:
                yield ready.result()
        if waiting:
            yield waiting.result()


def _worst(readings: Sequence[Reading]) -> Reading:
    """An error in any pass makes an input unreadable, and a cut in any makes it truncated."""
    return max(readings, key=lambda reading: (reading.error is not None, reading.truncated))
