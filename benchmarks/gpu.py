"""Whether a GPU agrees with the CPU, and how fast it is. It needs no network and no data: `make gpu`.

python -m benchmarks.gpu [--device cuda]

The models have random weights. `--device cpu` compares the CPU with itself, which only tries this script.
"""

import argparse
import logging
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import transformers
from scipy.stats import spearmanr

from noneof import Detector
from tests import tiny
from tests.samples import write_pdf

KNOWN = [f"{text} today" for text in tiny.TEXTS]
PROBES = KNOWN + [f"{'zq# ' * (n % 7 + 1)}{'x' * n}" for n in range(40)]
MASKS = {"name": "random-ahm", "count": 3, "fold": False}
MINILM = {
    "hidden_size": 384,
    "num_hidden_layers": 6,
    "num_attention_heads": 12,
    "intermediate_size": 1536,
    "initializer_range": 0.02,
}
# Devices sum in different orders, so this is ten times what holds on one of them.
SCORE_GAP = 1e-3


@dataclass(frozen=True)
class Finding:
    what: str
    value: float
    least: float = -np.inf
    most: float = np.inf

    @property
    def holds(self) -> bool:
        return self.least <= self.value <= self.most

    def __str__(self) -> str:
        bound = f"at most {self.most:g}" if self.most < np.inf else f"at least {self.least:g}"
        return f"{'ok' if self.holds else 'FAILED':7}{self.what}: {self.value:.3g} ({bound})"


def fitted(model: str, device: str, inputs=tiny.TEXTS, labels=tiny.LABELS, **settings) -> Detector:
    plain = {"precision": "float32", "scorer": "mahalanobis", "cache": False}
    return Detector(model=model, device=device, **plain | settings).fit(inputs, labels)


def scores(detector: Detector, inputs=PROBES) -> np.ndarray:
    return np.array([verdict.score for verdict in detector.predict(inputs)])


def gap(what: str, first: np.ndarray, second: np.ndarray) -> Finding:
    share = np.abs(first - second).max() / np.ptp(first)
    return Finding(f"{what}; the largest gap, as a share of the range", share, most=SCORE_GAP)


def ranks(what: str, first: np.ndarray, second: np.ndarray, least: float) -> Finding:
    return Finding(f"{what}; rank correlation", spearmanr(first, second).statistic, least=least)


def masks(folder: Path, device: str) -> Iterator[Finding]:
    for family in tiny.TEXT:
        model = tiny.make(family, folder / family)
        on_cpu, there = (scores(fitted(model, each, passes=MASKS)) for each in ("cpu", device))
        yield gap(f"{family} under masks", on_cpu, there)
    # Agreement would mean little if the masks did nothing.
    change = np.abs(there - scores(fitted(model, device))).max() / np.ptp(there)
    yield Finding("masks change the scores", change, least=10 * SCORE_GAP)


def pages(folder: Path, device: str) -> Iterator[Finding]:
    files = [write_pdf(folder / f"{n}.pdf", [[text]]) for n, text in enumerate(tiny.TEXTS[::2])]
    vision = {"documents": {"vision_model": tiny.make("vit", folder / "vit")}}
    for family, settings in (("bert", vision), ("layoutlmv3", {})):
        model = tiny.make(family, folder / family)
        on_cpu, there = (
            scores(fitted(model, each, files, tiny.LABELS[::2], passes=MASKS, **settings), files)
            for each in ("cpu", device)
        )
        yield gap(f"pages with {family} under masks", on_cpu, there)


def dropout(folder: Path, device: str) -> Iterator[Finding]:
    """Each kind of device draws its own random numbers, so the two agree only on average."""
    model, passes = tiny.make("bert", folder), {"name": "dropout", "count": 30}
    on_cpu, there = (fitted(model, each, passes=passes) for each in ("cpu", device))
    together = scores(there)
    yield gap("dropout, in another order", together, scores(there, PROBES[::-1])[::-1])
    yield ranks("dropout, against the CPU", scores(on_cpu), together, 0.8)


def fine_tuning(folder: Path, device: str) -> Iterator[Finding]:
    model = tiny.make("bert", folder / "bert")
    training = {"epochs": 15, "patience": 15, "learning_rate": 3e-3, "batch_size": 8}
    on_cpu, there = (fitted(model, on, finetune=True, training=training) for on in ("cpu", device))
    right = [each.evaluate(KNOWN, tiny.LABELS)["accuracy"] for each in (on_cpu, there)]
    yield Finding("accuracy after fine-tuning, beside the CPU's", right[1], least=right[0] - 0.15)
    there.save(folder / "tuned")
    moved = Detector.load(folder / "tuned", device="cpu", cache=False)
    yield gap("the fine-tuned detector, loaded on the CPU", scores(there), scores(moved))


def half_precision(folder: Path, device: str) -> Iterator[Finding]:
    model = tiny.make("bert", folder)
    half = fitted(model, device, precision="half")
    yield ranks("half precision, against the CPU", scores(fitted(model, "cpu")), scores(half), 0.98)


def saving(folder: Path, device: str) -> Iterator[Finding]:
    model = tiny.make("bert", folder / "bert")
    for name, (first, second) in {"to": ("cpu", device), "from": (device, "cpu")}.items():
        (detector := fitted(model, first, passes=MASKS)).save(folder / name)
        moved = Detector.load(folder / name, device=second, cache=False)
        yield gap(f"a saved detector, moved {name} the device", scores(detector), scores(moved))


def timings(folder: Path, device: str) -> None:
    model = tiny.make("bert", folder, **MINILM)
    texts = [f"{text} {'x' * (n % 9)} {n}" for n, text in enumerate(tiny.TEXTS * 10)]
    for where, precision in (("cpu", "int8"), (device, "float32"), (device, "half")):
        detector = fitted(model, where, precision=precision)
        detector.predict(texts[:100])
        start = time.perf_counter()
        detector.predict(texts)
        rate = len(texts) / (time.perf_counter() - start)
        print(f"{where}, {precision}: {rate:,.0f} short texts a second, at MiniLM's size")


CHECKS = masks, pages, dropout, fine_tuning, half_precision, saving


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    device, start = parser.parse_args().device, time.perf_counter()
    if device == "cuda" and not torch.cuda.is_available():
        sys.exit(
            f"PyTorch {torch.__version__} finds no CUDA device, so nothing was checked. "
            "Run this on a machine with an NVIDIA GPU and a CUDA build of PyTorch."
        )
    print(torch.cuda.get_device_name() if device == "cuda" else device, torch.__version__)
    logging.getLogger("noneof").setLevel(logging.ERROR)
    transformers.logging.disable_progress_bar()
    failed = 0
    with tempfile.TemporaryDirectory() as folder:
        for check in CHECKS:
            for finding in check(Path(folder, check.__name__), device):
                print(finding, flush=True)
                failed += not finding.holds
        timings(Path(folder, "timings"), device)
    print(f"{failed} failed, in {time.perf_counter() - start:.0f} s.")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
