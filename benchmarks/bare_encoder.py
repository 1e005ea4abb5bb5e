"""fastembed's bare encoder on short texts, in each of its settings. It runs in its own environment.

python benchmarks/bare_encoder.py TEXTS.json FOLDER

It prints the name of its fastest setting. Then it answers each line of input with the seconds that
setting takes, so that `benchmarks.speed` can time it and noneof in turns.
"""

import json
import os
import sys
import time
from functools import partial
from pathlib import Path

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
BATCH_SIZES = 32, 64, 256


def fastembed(texts, folder):
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    source = ModelSource(hf="Xenova/all-MiniLM-L6-v2")
    # It pads a batch to its longest text, and leaves the sorting to its caller.
    ordered = sorted(texts, key=len)
    for name, file in {"float32": "model.onnx", "int8": "model_quantized.onnx"}.items():
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, source, 384, f"onnx/{file}")
        model = TextEmbedding(name, cache_dir=str(folder / name))
        model.model.tokenizer.enable_padding()
        yield name, lambda size, model=model: list(model.embed(ordered, batch_size=size))


def seconds(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    texts, folder = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])
    # Libraries print, so the answers get a descriptor of their own.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    tried = []
    for name, encode in fastembed(texts, folder):
        works = [partial(encode, size) for size in BATCH_SIZES]
        works[0]()
        taken, work = min(((seconds(work), work) for work in works), key=lambda pair: pair[0])
        tried.append((taken, f"{name}, batches of {work.args[0]}", work))
        print(f"  fastembed, {tried[-1][1]}: {len(texts) / taken:.0f} a second", flush=True)
    _, name, fastest = min(tried)
    print(name, file=answers)
    for _ in sys.stdin:
        print(seconds(fastest), file=answers)


if __name__ == "__main__":
    main()
