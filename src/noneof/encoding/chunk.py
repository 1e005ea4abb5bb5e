"""A chunk of inputs on its way through the encoders: read at most once, and cached by content."""

import json
from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import cached_property
from itertools import islice

import numpy as np
import safetensors.numpy

from noneof.cache import digest
from noneof.encoding.encoder import Encoder, Prepared
from noneof.encoding.passes import Pass
from noneof.features import Features, Reading
from noneof.inputs.example import Example
from noneof.inputs.loader import Loaded, Loader


class Chunk:
    def __init__(self, examples: Sequence[Example], loader: Loader, cached: bool) -> None:
        self._examples, self._loader = examples, loader
        self._cached = cached and loader.cache.enabled
        self._loaded: dict[int, Loaded] = {}
        self._prepared: tuple[Encoder, list[int], Prepared] | None = None

    def encode(self, encoder: Encoder, run: Pass) -> Features:
        everyone = list(range(len(self._examples)))
        if not self._cached:
            return self._compute(encoder, run, everyone)
        setting = digest(self._loader.key, encoder.key, run.key)[:32]
        keys = [setting + content for content in self._contents]
        found = self._loader.cache.get(keys)
        missing = [n for n in everyone if keys[n] not in found]
        fresh = self._compute(encoder, run, missing)
        packed = {keys[missing[n]]: _pack(fresh.take([n])) for n in fresh.readable}
        self._loader.cache.put(packed)
        if not found:
            return fresh
        hits = [n for n in everyone if keys[n] in found]
        joined = Features.join([fresh, *(_unpack(found[keys[n]]) for n in hits)])
        return joined.take(np.argsort([*missing, *hits]))

    @cached_property
    def _contents(self) -> list[str]:
        return ["" if example.error else example.content_key()[:32] for example in self._examples]

    def _compute(self, encoder: Encoder, run: Pass, inputs: list[int]) -> Features:
        if unread := [n for n in inputs if n not in self._loaded]:
            loaded = self._loader.load([self._examples[n] for n in unread])
            self._loaded.update(zip(unread, loaded, strict=True))
        readings = [self._loaded[n].reading for n in inputs]
        if not (units := [unit for n in inputs for unit in self._loaded[n].units]):
            return Features(readings)
        if self._prepared is None or self._prepared[:2] != (encoder, inputs):
            self._prepared = encoder, inputs, encoder.prepare(units)
        prepared = self._prepared[2]
        cut = iter(prepared.truncated)
        readings = [replace(r, truncated=True) if sum(islice(cut, r.rows)) else r for r in readings]
        return Features(readings, encoder.encode(prepared, run))


def _pack(features: Features) -> bytes:
    reading = json.dumps(astuple(features.readings[0])).encode()
    return reading + b"\n" + safetensors.numpy.save(features.arrays)


def _unpack(packed: bytes) -> Features:
    reading, _, arrays = packed.partition(b"\n")
    length, truncated, error, pages, source = json.loads(reading)
    return Features(
        [Reading(length, truncated, error, tuple(pages), source)], safetensors.numpy.load(arrays)
    )
