"""The encoder of ready-made vectors, which has nothing to do but pass them on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from noneof.detector.encoding.encoder import Encoding
from noneof.detector.encoding.passes import Pass
from noneof.detector.encoding.transformer_encoder import TransformerEncoder
from noneof.inputs.batch import Batch


@dataclass(frozen=True, eq=False)
class VectorEncoder(TransformerEncoder):
    """It has no transformers, so all that asks an encoder about its models finds none."""

    @property
    def parts(self) -> list[str]:
        return ["vector"]

    @property
    def runtime(self) -> str:
        return "none"

    def width(self, part: str) -> int:
        return self.config.vector_width or 0

    def encode(self, batch: Batch, passes: Sequence[Pass]) -> list[Encoding]:
        loaded = batch.load()
        units = [unit for each in loaded for unit in each.units]
        vectors = {"vector": np.stack(units)} if units else {}
        return [Encoding([each.reading for each in loaded], vectors=vectors)] * len(passes)

    def save(self, folder: Path) -> None:
        """There is no model to save."""
