"""One transformer with the feeder that prepares its inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from noneof.arrays import Array
from noneof.encoding import pretrained
from noneof.encoding.gates import gate_shape
from noneof.encoding.hub import ModelFiles, Sense
from noneof.encoding.media_feeders import ImageFeeder, JointFeeder, SpeechFeeder
from noneof.encoding.network import Network
from noneof.encoding.passes import Pass
from noneof.encoding.pieces import Fed, Piece, batches, collate, masked_input
from noneof.encoding.text_feeder import TextFeeder
from noneof.errors import NoneofError
from noneof.scorers.base import Head
from noneof.settings import Config

_LONGEST_WINDOW, _LONGEST_CLASSIFIER_WINDOW = 512, 4096
# These count positions from after the padding token.
_OFFSET_POSITIONS = {"roberta", "xlm-roberta", "camembert", "mpnet", "layoutlmv3", "lilt"}


@dataclass(frozen=True)
class TowerSpec:
    """What must be remembered beside the model's files."""

    name: str
    digest: str
    head: bool
    window: int | None = None


class Tower:
    def __init__(
        self,
        files: ModelFiles,
        spec: TowerSpec,
        config: Config,
        device: str,
        new_labels: Sequence[str] | None = None,
    ) -> None:
        self.files = files
        self.sense: Sense = files.sense
        self._parts = pretrained.load(files, device, head=spec.head, new_labels=new_labels)
        self.network = Network(self._parts.model, spec.head)
        self.pad_id: int = getattr(self._parts.model.config, "pad_token_id", None) or 0
        if self._parts.tokenizer and not spec.window:
            spec = replace(spec, window=self._window(config.text.window, spec.head))
        self.spec = spec
        self.feed = self._feeder(config)

    @property
    def layers(self) -> int:
        return int(self.network.model.config.num_hidden_layers)

    def gate_shape(self) -> tuple[int, int]:
        return gate_shape(self.network.model)

    @property
    def head(self) -> Head:
        layer = self.network.last_linear
        weight = layer.weight.detach().cpu().numpy()
        has_bias = layer.bias is not None
        return weight, layer.bias.detach().cpu().numpy() if has_bias else np.zeros(len(weight))

    def encode(self, fed: Sequence[Fed], run: Pass) -> dict[str, Array]:
        """A row for each unit: windows are averaged by length, and a head reads the first one."""
        pieces = [piece for unit in fed for piece in unit.pieces]
        arrays = self._run(self._hide(pieces, run) if run.input_rate else pieces, run)
        if len(pieces) == len(fed):
            return arrays
        starts = np.cumsum([0, *(len(unit.pieces) for unit in fed[:-1])])
        weights = np.array([piece.weight for piece in pieces], dtype=np.float32)[:, None, None]
        total = np.add.reduceat(weights, starts)
        return {
            name: np.add.reduceat(rows * weights, starts) / total
            if rows.ndim == 3
            else rows[starts]
            for name, rows in arrays.items()
        }

    def save(self, folder: Path) -> None:
        self._parts.save(folder)

    def _run(self, pieces: list[Piece], run: Pass) -> dict[str, Array]:
        arrays: dict[str, Array] = {}
        # Under dropout each piece runs alone, so that its draws depend on nothing but itself.
        for batch in ([n] for n in range(len(pieces))) if run.dropout else batches(pieces):
            seed = pieces[batch[0]].seed(run.seed) if run.dropout else 0
            inputs = collate([pieces[n] for n in batch], self.pad_id)
            output = self.network.run(inputs, run.gates.get(self.sense), run.dropout, seed)
            for name, rows in output.items():
                if name not in arrays:
                    arrays[name] = np.empty((len(pieces), *rows.shape[1:]), dtype=np.float32)
                arrays[name][batch] = rows
        return arrays

    def _hide(self, pieces: list[Piece], run: Pass) -> list[Piece]:
        tokenizer = self._parts.tokenizer
        choices = (tokenizer.mask_token_id, tokenizer.unk_token_id) if tokenizer else ()
        mask_id = next((choice for choice in choices if choice is not None), self.pad_id)
        special = np.array(tokenizer.all_special_ids if tokenizer else [])
        return [masked_input(piece, run.input_rate, run.seed, mask_id, special) for piece in pieces]

    def _window(self, asked: int | None, head: bool) -> int:
        config = self._parts.model.config
        limit = getattr(config, "max_position_embeddings", None) or _LONGEST_CLASSIFIER_WINDOW
        limit -= 2 * (config.model_type in _OFFSET_POSITIONS)
        if asked and asked > limit:
            raise NoneofError(
                f"text.window is {asked}, but {self.files.name!r} reads {limit} tokens. Lower it."
            )
        trained_on = self.files.settings("sentence_bert_config.json").get("max_seq_length")
        usual = _LONGEST_CLASSIFIER_WINDOW if head else trained_on or _LONGEST_WINDOW
        return asked or int(min(limit, usual, self._parts.tokenizer.model_max_length))

    def _feeder(self, config: Config) -> Callable[[Sequence[Any]], list[Fed]]:
        model, processor = self._parts.model.config, self._parts.processor
        if self.sense == "speech":
            return SpeechFeeder(processor)
        if self.sense == "image":
            return ImageFeeder(
                processor, None if model.model_type == "dinov2" else model.image_size
            )
        tokenizer = Tokenizer.from_str(self._parts.tokenizer.backend_tokenizer.to_str())
        windows = self.spec.window or 0, config.text.max_windows, self.pad_id
        if self.sense == "text":
            return TextFeeder(tokenizer, *windows)
        closing = [1000 if model.model_type == "layoutlm" else 0] * 4
        return JointFeeder(
            tokenizer,
            *windows,
            line_boxes=config.documents.boxes == "line",
            closing_box=getattr(self._parts.tokenizer, "sep_token_box", closing),
            images=ImageFeeder(processor, model.input_size) if processor else None,
        )
