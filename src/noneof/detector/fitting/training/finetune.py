"""The training loop, on Accelerate. It is seeded, and resumes from its last finished epoch."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from safetensors.torch import load_model, save_model
from sklearn.metrics import silhouette_score
from torch import Tensor
from torch.nn.functional import cross_entropy

from noneof.detector.encoding.torch.dropout import seeded
from noneof.detector.encoding.torch.network import OUT_OF_MEMORY, is_out_of_memory
from noneof.detector.encoding.torch.pretrained import pick_device
from noneof.detector.encoding.transformer_encoder import TransformerEncoder
from noneof.detector.evidence.splits import Split
from noneof.detector.fitting.training import checkpoints
from noneof.detector.fitting.training.checkpoints import Epoch, contenders, has_stalled
from noneof.detector.fitting.training.classifier import TrainableClassifier
from noneof.detector.fitting.training.contrastive import contrastive_loss, in_pairs
from noneof.errors import NoneofError, log
from noneof.inputs.example import Example
from noneof.inputs.loader import Loader
from noneof.support.arrays import Array
from noneof.support.cache import digest
from noneof.support.progress import progress

_WARMUP_STEPS = 20


def finetune(
    base: TransformerEncoder,
    labels: list[str],
    examples: Sequence[Example],
    split: Split,
    loader: Loader,
    device: str,
) -> TransformerEncoder:
    """Train a copy of `base` on the split's training rows. The calibration rows are never read."""
    config, rows, validation = base.config, split.training(), split.validation()[0]
    data = [(examples[row].content_key(), int(split.classes[row])) for row in rows]
    held = np.isin(rows, validation).tolist()
    settings = config.training.model_dump(), config.seed, pick_device(device)
    key = digest(base.key, loader.key, labels, data, held, settings)[:32]
    with checkpoints.run_folder(key, loader.cache) as folder:
        if (folder / "model").exists():
            return TransformerEncoder.load(folder / "model", config, device, lasting=False)
        target = torch.device(pick_device(device))
        with seeded(config.seed, target):
            sample = loader.load([examples[rows[0]]])[0].units[0]
            model = TrainableClassifier(base, labels, sample, device).to(target)
        trainer = _Trainer(model, examples, split.classes, loader, target)
        history = trainer.run(np.setdiff1d(rows, validation), validation, folder / "run")
        chosen = checkpoints.best_epoch(history, config.training.accuracy_margin)
        load_model(model, folder / "run" / f"epoch-{chosen['epoch']}.safetensors")
        encoder = model.trained(key, {"chosen": chosen, "epochs": history})
        if loader.cache.enabled:
            encoder.save(folder / "run" / "model")
            (folder / "run" / "model").rename(folder / "model")
        shutil.rmtree(folder / "run")
        return encoder


@dataclass
class _Trainer:
    model: TrainableClassifier
    examples: Sequence[Example]
    classes: Array
    loader: Loader
    device: torch.device

    def __post_init__(self) -> None:
        self.settings = self.model.encoder.config.training
        self.seed = self.model.encoder.config.seed
        self.batch_size = self.settings.batch_size
        self.accelerator = Accelerator(device_placement=False)
        head = self.model.head_parameters()
        body = [p for p in self.model.parameters() if all(p is not other for other in head)]
        self.rates = self.settings.learning_rate, self.settings.head_learning_rate
        groups = [{"params": body}, {"params": head}]
        optimizer = torch.optim.AdamW(groups, weight_decay=self.settings.weight_decay, fused=True)
        self.optimizer = self.accelerator.prepare(optimizer)

    def run(self, training: Array, validation: Array, folder: Path) -> list[Epoch]:
        history, settings = self._resume(folder), self.settings
        while len(history) < settings.epochs and not has_stalled(history, settings.patience):
            number = len(history) + 1
            # Each epoch has its own seed, so a resumed run draws what an unbroken one would.
            with seeded(1000 * self.seed + number, self.device):
                self._train(training, number)
            history.append(epoch := self._validate(validation, number))
            log.info(
                f"Epoch {number}: validation accuracy {epoch['accuracy']:.1%}, "
                f"silhouette {epoch['silhouette']:.3f}"
            )
            self._checkpoint(folder, history)
        return history

    def _train(self, rows: Array, number: int) -> None:
        settings, rng = self.settings, np.random.default_rng([self.seed, 3, number])
        order = rng.permutation(rows)
        if settings.contrastive:
            order = in_pairs(order, self.classes, rng)
        steps = _chunks(order, settings.batch_size * settings.accumulation)
        self.model.train()
        with progress(f"Epoch {number}", len(order)) as advance:
            for step, inputs in enumerate(steps, start=(number - 1) * len(steps) + 1):
                self._gradients(inputs)
                for group, rate in zip(self.optimizer.param_groups, self.rates, strict=True):
                    group["lr"] = rate * min(step / min(_WARMUP_STEPS, len(steps)), 1)
                self.accelerator.clip_grad_norm_(self.model.parameters(), 1.0)
                self.optimizer.step()
                self.optimizer.zero_grad()
                advance(len(inputs))

    def _gradients(self, inputs: Array) -> None:
        """Accumulates one step's gradients.

        Out of memory, the step starts again in smaller batches that add up to the same.
        """
        while True:
            try:
                for batch in _chunks(inputs, self.batch_size):
                    self.accelerator.backward(self._loss(batch) * len(batch) / len(inputs))
                return
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if self.batch_size == 1:
                    raise NoneofError(OUT_OF_MEMORY) from None
            self.batch_size //= 2
            self.optimizer.zero_grad()
            log.warning(f"Out of memory; going on with batches of {self.batch_size}.")

    def _loss(self, batch: Array) -> Tensor:
        units, classes = self._units(batch)
        logits, embeddings = self.model(units)
        loss = cross_entropy(logits, classes)
        if weight := self.settings.contrastive:
            loss = loss + weight * contrastive_loss(embeddings, classes, self.settings.temperature)
        if not loss.isfinite():
            raise NoneofError("Training diverged. Lower training.learning_rate.")
        return loss

    @torch.no_grad()
    def _validate(self, rows: Array, number: int) -> Epoch:
        self.model.eval()
        outputs = []
        for batch in _chunks(rows, self.batch_size):
            units, classes = self._units(batch)
            outputs.append((*self.model(units), classes))
        logits, embeddings, classes = (torch.cat(part).cpu() for part in zip(*outputs, strict=True))
        defined = 1 < len(classes.unique()) < len(classes)
        silhouette = silhouette_score(embeddings.numpy(), classes.numpy()) if defined else 0
        return Epoch(
            epoch=number,
            accuracy=(logits.argmax(dim=1) == classes).double().mean().item(),
            loss=cross_entropy(logits, classes).item(),
            silhouette=float(silhouette),
        )

    def _units(self, batch: Array) -> tuple[list[Any], Tensor]:
        """The texts or pages to train on, with their classes.

        Every page of a file trains under the file's class.
        """
        loaded = self.loader.load([self.examples[row] for row in batch])
        classes = np.repeat(self.classes[batch], [len(item.units) for item in loaded])
        units = [unit for item in loaded for unit in item.units]
        return units, torch.as_tensor(classes, device=self.device)

    def _checkpoint(self, folder: Path, history: list[Epoch]) -> None:
        last = len(history)
        save_model(self.model, str(folder / f"epoch-{last}.safetensors"))
        torch.save(self.optimizer.state_dict(), folder / f"optimizer-{last}.pt")
        (folder / "history.new").write_text(json.dumps(history))
        (folder / "history.new").replace(folder / "history.json")
        (folder / f"optimizer-{last - 1}.pt").unlink(missing_ok=True)
        for number in set(range(1, last)) - contenders(history, self.settings.accuracy_margin):
            (folder / f"epoch-{number}.safetensors").unlink(missing_ok=True)

    def _resume(self, folder: Path) -> list[Epoch]:
        folder.mkdir(exist_ok=True)
        if not (folder / "history.json").exists():
            return []
        history: list[Epoch] = json.loads((folder / "history.json").read_text())
        log.warning(f"Resuming fine-tuning after epoch {len(history)}.")
        load_model(self.model, folder / f"epoch-{len(history)}.safetensors")
        state = torch.load(folder / f"optimizer-{len(history)}.pt", "cpu", weights_only=True)
        self.optimizer.load_state_dict(state)
        return history


def _chunks(rows: Array, size: int) -> list[Array]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
