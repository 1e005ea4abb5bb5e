"""Trains a small LayoutLMv3 from scratch on `pdfs`, then takes its inputs away one at a time.

python -m benchmarks.small_layoutlmv3 FOLDER

The untrained model stays in FOLDER, for use as `--model FOLDER --finetune`.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import transformers as hf
from PIL import Image
from tokenizers import ByteLevelBPETokenizer

from benchmarks.quality import show
from benchmarks.suites import rows
from noneof import Detector
from noneof.detector.config.settings import Documents
from noneof.detector.encoding.passes import PLAIN
from noneof.inputs.documents.page import Words
from noneof.inputs.documents.reader import DocumentReader
from noneof.support.cache import Cache
from noneof.support.records import Reading

TRAINING = {"learning_rate": 5e-4, "batch_size": 8, "patience": 5}


def pages(examples):
    return [
        page
        for file in DocumentReader(Documents(), None, Cache()).read(examples)
        for page in file.pages
    ]


def create(folder: Path) -> None:
    """Random weights, and a vocabulary learnt from the training files' words."""
    core = ByteLevelBPETokenizer(add_prefix_space=True)
    texts = (" ".join(page.words.texts) for page in pages(rows("pdfs/train")))
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    core.train_from_iterator(texts, vocab_size=4000, special_tokens=special, show_progress=False)
    learnt = json.loads(core.to_str())["model"]
    tokenizer = hf.LayoutLMv3Tokenizer(
        vocab=learnt["vocab"], merges=list(map(tuple, learnt["merges"]))
    )
    sizes = {
        "hidden_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 6,
        "intermediate_size": 192,
    }
    config = hf.LayoutLMv3Config(
        vocab_size=len(tokenizer),
        max_position_embeddings=130,
        coordinate_size=16,
        shape_size=16,
        **sizes,
    )
    torch.manual_seed(0)
    for part in (
        hf.LayoutLMv3Model(config),
        tokenizer,
        hf.LayoutLMv3ImageProcessorPil(apply_ocr=False),
    ):
        part.save_pretrained(folder)


def main() -> None:
    create(folder := Path(sys.argv[1]))
    detector = Detector(model=folder, finetune=True, training=TRAINING, text={"max_windows": 1})
    test = rows("pdfs/test")
    result = detector.fit(rows("pdfs/train")).evaluate(test)
    show("estimated from held-out classes", [result])
    encoder = detector._state.extractor.views[0].encoder
    files = DocumentReader(Documents(), None, Cache()).read(test)
    truth = np.array([detector.classes.index(row.label) for row in test])
    first = [file.pages[0] for file in files]
    for name, change in {
        "whole": lambda page: page,
        "no words": lambda p: replace(p, words=Words(["the"] * len(p.words.texts), p.words.boxes)),
        "no boxes": lambda p: replace(
            p, words=Words(p.words.texts, [(0, 0, 0, 0)] * len(p.words.texts))
        ),
        "no pixels": lambda p: replace(p, image=Image.new("RGB", p.image.size, "white")),
    }.items():
        inputs = encoder.preprocess(list(map(change, first)))
        logits = encoder.run(inputs, [Reading()] * len(first), [PLAIN])[0].logits
        loss = torch.nn.functional.cross_entropy(torch.tensor(logits), torch.tensor(truth))
        print(
            f"first pages, {name}: accuracy {np.mean(logits.argmax(axis=1) == truth):.1%}, loss {loss:.2f}"
        )


if __name__ == "__main__":
    main()
