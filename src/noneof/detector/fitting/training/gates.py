"""Head gates learned by gradient, where the first paper draws masks at random and ranks them.

A row's distance to its nearest row of another class is what it would score if its class were
unknown. The gates are trained to put those distances above the distances within classes.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus

from noneof.detector.encoding.passes import Gates
from noneof.detector.encoding.torch.gates import gated
from noneof.detector.encoding.torch.network import ONE_AT_A_TIME
from noneof.detector.encoding.transformer import Transformer
from noneof.detector.fitting.training.classifier import first_windows
from noneof.detector.pooling.layers import layer_weights, token_of
from noneof.detector.pooling.view import OpenView
from noneof.support.arrays import Array, unit_length
from noneof.support.progress import progress

_ANCHORS = 16
_RATE = 0.03
_SOFTNESS = 0.25
_PULL = 0.5


def learn_gates(
    view: OpenView, units: Sequence[Any], vectors: Array, classes: Array, seed: int
) -> Gates:
    """Learns a gate for each attention head.

    `units`, their ungated `vectors` and their `classes` are training rows, one each.
    """
    transformers = {part: t for part, t in view.encoder.transformers.items() if part in view.parts}
    shifts = {
        part: torch.zeros(t.gate_shape(), requires_grad=True) for part, t in transformers.items()
    }
    optimizer = torch.optim.Adam(shifts.values(), lr=_RATE)
    rng = np.random.default_rng([seed, 7])
    bank = unit_length(vectors)
    steps = view.settings.passes.steps
    paired = np.flatnonzero(np.bincount(classes)[classes] > 1)
    with progress("Learning gates", steps, "steps") as advance:
        for step in range(steps if len(paired) and transformers else 0):
            triples = _triples(rng.choice(paired, _ANCHORS), bank, classes)
            batch = [units[row] for row in triples]
            parts = [_vectors(view, t, batch, 1 + shifts[part]) for part, t in transformers.items()]
            anchors, kin, rivals = normalize(torch.cat(parts, dim=1)).chunk(3)
            within, between = (1 - (anchors * other).sum(dim=1) for other in (kin, rivals))
            # In units of their own spread, so that stretching every distance gains nothing.
            gaps = (within[:, None] - between) / (torch.cat([within, between]).std() + 1e-6)
            pull = sum(shift.square().mean() for shift in shifts.values())
            loss = _SOFTNESS * softplus(gaps / _SOFTNESS).mean() + _PULL * pull
            optimizer.zero_grad()
            loss.backward(inputs=list(shifts.values()))
            optimizer.param_groups[0]["lr"] = _RATE * (1 - step / steps)
            optimizer.step()
            advance(1)
    return {part: (1 + s.detach().double().numpy()).clip(0).round(4) for part, s in shifts.items()}


def _triples(anchors: Array, bank: Array, classes: Array) -> Array:
    """The anchors, then each one's nearest row of its own class, then its nearest of another."""
    similarity = bank[anchors] @ bank.T
    similarity[np.arange(len(anchors)), anchors] = -np.inf
    same = classes[anchors][:, None] == classes
    nearest = (np.where(side, similarity, -np.inf).argmax(axis=1) for side in (same, ~same))
    return np.concatenate([anchors, *nearest])


def _vectors(
    view: OpenView, transformer: Transformer, units: Sequence[Any], gates: Tensor
) -> Tensor:
    pooling, model = view.settings.pooling, transformer.network.model
    with ONE_AT_A_TIME, gated(model, gates), ExitStack() as undo:
        for weight in (p for p in model.parameters() if p.requires_grad):
            undo.callback(weight.requires_grad_(False).requires_grad_)
        layers = first_windows(transformer, transformer.preprocess(units))[token_of(pooling)]
    return normalize(torch.as_tensor(layer_weights(pooling, layers.shape[1])).to(layers) @ layers)
