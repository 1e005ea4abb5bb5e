"""A chunk of inputs on its way through the encoders: read at most once, and cached by content."""

import json
from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import cached_property
from itertools import islice

import numpy as np
import safetensors.numpy

from noneof.encoding.encoder import Encoder, Prepared
from noneof.encoding.passes import Pass
from noneof.features import Features, Reading
from noneof.inputs.example import Example
from noneof.inputs.loader import Loaded, Loader
from noneof.support.cache import digest


class Chunk:
    def __init__(self, examples: Sequence[Example], loader: Loader, cached: bool) -> None:
        self._examples, self._loader = examples, loader
        self._cached = cached and loader.cache.enabled
        self._loaded: dict[int, Loaded] = {}
        self._prepared: tuple[Encoder, list[int], Prepared] | None = None

    def read_ahead(self) -> None:
        """Read the files now, unless the cache may make that needless."""
        if not self._cached:
            self._load(list(range(len(self._examples))))

    def encode(self, encoder: Encoder, runs: Sequence[Pass]) -> list[Features]:
        """The features under each run. Several runs may differ in their gates only."""
        everyone = list(range(len(self._examples)))
        if not self._cached:
            return self._compute(encoder, runs, everyone)
        settings = [digest(self._loader.key, encoder.key, run.key)[:32] for run in runs]
        found = self._loader.cache.get(
            [s + content for s in settings for content in self._contents]
        )
        held = [all(s + content in found for s in settings) for content in self._contents]
        hits, missing = [n for n in everyone if held[n]], [n for n in everyone if not held[n]]
        results = []
        for setting, fresh in zip(settings, self._compute(encoder, runs, missing), strict=True):
            keys = [setting + content for content in self._contents]
            self._loader.cache.put(
                {keys[missing[n]]: _pack(fresh.take([n])) for n in fresh.readable}
            )
            joined = Features.join([fresh, *(_unpack(found[keys[n]]) for n in hits)])
            results.append(joined.take(np.argsort([*missing, *hits])) if hits else fresh)
        return results

    @cached_property
    def _contents(self) -> list[str]:
        return ["" if example.error else example.content_key()[:32] for example in self._examples]

    def _load(self, inputs: list[int]) -> None:
        if unread := [n for n in inputs if n not in self._loaded]:
            loaded = self._loader.load([self._examples[n] for n in unread])
            self._loaded.update(zip(unread, loaded, strict=True))

    def _compute(self, encoder: Encoder, runs: Sequence[Pass], inputs: list[int]) -> list[Features]:
        self._load(inputs)
        readings = [self._loaded[n].reading for n in inputs]
        if not (units := [unit for n in inputs for unit in self._loaded[n].units]):
            return [Features(readings)] * len(runs)
        if self._prepared is None or self._prepared[:2] != (encoder, inputs):
            self._prepared = encoder, inputs, encoder.prepare(units)
        prepared = self._prepared[2]
        cut = iter(prepared.truncated)
        readings = [replace(r, truncated=True) if sum(islice(cut, r.rows)) else r for r in readings]
        return [Features(readings, arrays) for arrays in encoder.encode_together(prepared, runs)]


def _pack(features: Features) -> bytes:
    reading = json.dumps(astuple(features.readings[0])).encode()
    return reading + b"\n" + safetensors.numpy.save(features.arrays)


def _unpack(packed: bytes) -> Features:
    reading, _, arrays = packed.partition(b"\n")
    length, truncated, error, pages, source = json.loads(reading)
    return Features(
        [Reading(length, truncated, error, tuple(pages), source)], safetensors.numpy.load(arrays)
    )
