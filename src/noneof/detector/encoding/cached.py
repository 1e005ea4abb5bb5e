"""Keeps an encoder's encodings on disk, by content and settings."""

import json
from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
import safetensors.numpy

from noneof.detector.encoding.encoder import Encoding, LayerVectors
from noneof.detector.encoding.passes import Pass
from noneof.detector.encoding.transformer_encoder import TransformerEncoder
from noneof.inputs.batch import Batch
from noneof.support.arrays import flattened, unflattened
from noneof.support.cache import digest
from noneof.support.records import Reading


def encode_cached(
    encoder: TransformerEncoder, batch: Batch, passes: Sequence[Pass]
) -> list[Encoding]:
    prefixes = [digest(batch.loader.key, encoder.key, each.key)[:32] for each in passes]
    contents = encoder.content_keys(batch)
    found = batch.loader.cache.get(
        [prefix + content for prefix in prefixes for content in contents]
    )
    held = [all(prefix + content in found for prefix in prefixes) for content in contents]
    hits, missing = np.flatnonzero(held), np.flatnonzero(np.logical_not(held))
    computed = encoder.encode(batch.take(missing.tolist()), passes)
    encodings = []
    for prefix, fresh in zip(prefixes, computed, strict=True):
        keys = [prefix + content for content in contents]
        batch.loader.cache.put({keys[missing[n]]: _pack(fresh.take([n])) for n in fresh.readable})
        joined = Encoding.join([fresh, *(_unpack(found[keys[n]]) for n in hits)])
        encodings.append(joined.take(np.argsort([*missing, *hits])))
    return encodings


def _pack(encoding: Encoding) -> bytes:
    arrays = dict(encoding.vectors)
    for part, layers in encoding.layers.items():
        arrays |= {f"{part}.cls": layers.cls, f"{part}.mean": layers.mean}
    if encoding.logits is not None and encoding.head_input is not None:
        arrays |= {"logits": encoding.logits, "head_input": encoding.head_input}
    if encoding.words is not None:
        arrays |= flattened("words", encoding.words)
    reading = json.dumps(astuple(encoding.readings[0])).encode()
    return reading + b"\n" + safetensors.numpy.save(arrays)


def _unpack(packed: bytes) -> Encoding:
    header, _, content = packed.partition(b"\n")
    length, truncated, error, pages, text_source = json.loads(header)
    reading = Reading(length, truncated, error, tuple(pages), text_source)
    arrays = safetensors.numpy.load(content)
    logits, head_input = arrays.pop("logits", None), arrays.pop("head_input", None)
    words = unflattened("words", arrays)
    parts = [name.removesuffix(".cls") for name in arrays if name.endswith(".cls")]
    layers = {p: LayerVectors(arrays.pop(f"{p}.cls"), arrays.pop(f"{p}.mean")) for p in parts}
    return Encoding([reading], layers, arrays, logits, head_input, words)
