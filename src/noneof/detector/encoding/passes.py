"""One forward pass's conditions, and the random head masks that passes are made of."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from noneof.support.arrays import Array
from noneof.support.cache import digest

# For each part of an encoder, a factor for every head: (layers, heads).
Gates = Mapping[str, Array]


@dataclass(frozen=True, eq=False)
class Pass:
    #: A gate is the factor by which one attention head's output is scaled. A mask has 0s and 1s.
    gates: Gates = field(default_factory=dict)
    dropout: float = 0.0
    input_rate: float = 0.0
    seed: int = 0

    @cached_property
    def key(self) -> str:
        return digest(self.to_json())

    def to_json(self) -> dict[str, Any]:
        gates = {part: gates.tolist() for part, gates in self.gates.items()}
        noise = {"dropout": self.dropout, "input_rate": self.input_rate, "seed": self.seed}
        return {"gates": gates, **noise}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        gates = {part: np.array(gates, dtype=float) for part, gates in saved["gates"].items()}
        return cls(gates, saved["dropout"], saved["input_rate"], saved["seed"])


PLAIN = Pass()


def draw_masks(
    shapes: Mapping[str, tuple[int, int]], rates: Sequence[float], count: int, seed: int
) -> list[Gates]:
    """Masks that take the rates in turn, and zero that share of the heads in every layer."""
    rng = np.random.default_rng([seed, 2])

    def mask(layers: int, heads: int, rate: float) -> Array:
        kept = np.arange(heads) >= max(1, math.floor(rate * heads + 1e-9))
        return rng.permuted(np.tile(kept.astype(float), (layers, 1)), axis=1)

    return [
        {part: mask(*shape, rates[trial % len(rates)]) for part, shape in sorted(shapes.items())}
        for trial in range(count)
    ]


def mean_mask(passes: Sequence[Pass]) -> Pass:
    """One pass in which each head is scaled by its mean over the masks."""
    gates = {part: np.mean([p.gates[part] for p in passes], axis=0) for part in passes[0].gates}
    return Pass(gates)
