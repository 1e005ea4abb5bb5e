"""A rough cost of a study, from the passes that its cells need and this machine's speed."""

import json
import timeit
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from noneof.detector.config.settings import Config, View
from noneof.inputs.example import Example
from noneof.study.data import Draw
from noneof.study.design import Cell
from noneof.support.cache import digest

_TOKENS_PER_WORD = 1.35
_PAGE_TOKENS = 600
_PATCHES = 257
# Early stopping usually ends about here, and an epoch costs about three forward passes.
_USUAL_EPOCHS = 6
_PASSES_PER_EPOCH = 3
# The share of the bare matrix-multiply rate that an encoder reaches.
_EFFICIENCY = 0.6
_BASE_SIZE = 12, 768


@dataclass(frozen=True)
class Cost:
    """`cache_bytes` is the most that one task and seed keep, which must fit for sharing to work."""

    cells: int
    passes: int
    finetunes: int
    seconds: float
    cache_bytes: float

    def __str__(self) -> str:
        hours, minutes = self.seconds / 3600, max(self.seconds / 60, 1)
        length = f"{hours:.1f} hours" if self.seconds > 5400 else f"{minutes:.0f} min"
        return (
            f"{self.cells:,} cells to run: {self.finetunes:,} fine-tuning run(s) and {self.passes:,} "
            f"passes over the data. Roughly {length} on this CPU, less what is cached and without "
            f"OCR, and {self.cache_bytes / 1e9:.1f} GB of cache."
        )


def estimate(cells: list[Cell], draws: dict[tuple[str, int], Draw]) -> Cost:
    work: dict[tuple[object, ...], tuple[float, float]] = {}
    kept: dict[tuple[str, int], dict[object, float]] = {}
    for cell in cells:
        config, rows = cell.config, draws[cell.task, cell.seed]
        training = digest([row.id for row in rows.train], rows.train[0].source, cell.seed)
        for view in config.views:
            model = view.model, view.finetune and (training, config.training)
            each = {part: _flops(getattr(rows, part), view, config) for part in vars(rows)}
            layers, width = _size(view.model)
            if view.finetune:
                epochs = min(config.training.epochs, _USUAL_EPOCHS)
                work["finetune", model] = 0, epochs * _PASSES_PER_EPOCH * each["train"]
            stage = view.passes
            count = 1 if stage.name == "plain" or stage.learns else stage.count
            jobs: list[tuple[object, int, list[str]]] = [
                ((stage.model_dump_json(), stage.searches and view.pooling), count, list(each))
            ]
            if stage.searches:
                jobs.append((stage.rates, stage.trials, ["train"]))
            for job, times, parts in jobs:
                for part in parts:
                    key = model, job, training, part, part == "unknown" and cell.task
                    work[key] = times * (part == "train"), times * each[part]
                    size = 8 * layers * width * len(getattr(rows, part)) * times
                    kept.setdefault((cell.task, cell.seed), {})[key] = size
    passes, flops = np.reshape(list(work.values()), (-1, 2)).sum(axis=0)
    finetunes = sum(key[0] == "finetune" for key in work)
    most = max((sum(sizes.values()) for sizes in kept.values()), default=0)
    return Cost(len(cells), int(passes), finetunes, flops / _flop_rate() / _EFFICIENCY, most)


def _flops(rows: list[Example], view: View, config: Config) -> float:
    most = (config.text.window or 512) * config.text.max_windows

    def through(model: str, tokens: float) -> float:
        layers, width = _size(model)
        return 24 * layers * width**2 * tokens

    if rows[0].path is None:
        words = (len((row.text or "").split()) for row in rows[:300])
        lengths = [min(_TOKENS_PER_WORD * count + 2, most) for count in words]
        return len(rows) * through(view.model, float(np.mean(lengths)))
    vision = view.model if "layoutlm" in view.model.lower() else config.documents.vision_model
    pixels = 0 if vision == "none" else through(vision, _PATCHES)
    return len(rows) * (through(view.model, min(_PAGE_TOKENS, most)) + pixels)


@cache
def _size(model: str) -> tuple[int, int]:
    """Layers and width, from the model's config alone. One that cannot be had counts as BERT-base."""
    from huggingface_hub import hf_hub_download

    try:
        is_local = Path(model).is_dir()
        path = Path(model, "config.json") if is_local else hf_hub_download(model, "config.json")
        config = json.loads(Path(path).read_bytes())
        return int(config["num_hidden_layers"]), int(config["hidden_size"])
    except (OSError, ValueError, KeyError):
        return _BASE_SIZE


@cache
def _flop_rate() -> float:
    square = np.ones((768, 768), dtype=np.float32)
    return 2 * 768**3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=8))
