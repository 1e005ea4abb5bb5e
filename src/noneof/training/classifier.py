"""An encoder under a new classification head, as one trainable module."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from noneof.encoding.encoder import Encoder
from noneof.encoding.pieces import Fed, batches, collate
from noneof.encoding.tower import Tower
from noneof.support.cache import digest

# Unit-length parts give a new head very small inputs, so its logits are scaled up.
_JOINED_SCALE = 10.0


class Classifier(torch.nn.Module):
    """A lone tower gets its family's own head. Several parts train under one linear head."""

    def __init__(self, base: Encoder, labels: list[str], sample: Any, device: str) -> None:
        super().__init__()
        alone = len(base.parts) == 1
        towers = {
            part: Tower(
                t.files,
                replace(t.spec, head=alone),
                base.config,
                device,
                new_labels=labels if alone else None,
            )
            for part, t in base.towers.items()
        }
        self.encoder = replace(base, towers=towers, labels=labels)
        self.networks = torch.nn.ModuleDict({part: t.network for part, t in towers.items()})
        self.joined_head: torch.nn.Linear | None = None
        if not alone:
            with torch.no_grad():
                width = self._joined([sample]).shape[1]
            self.joined_head = torch.nn.Linear(width, len(labels))

    def head_parameters(self) -> list[torch.nn.Parameter]:
        if self.joined_head:
            return list(self.joined_head.parameters())
        (tower,) = self.encoder.towers.values()
        return list(tower.network.last_linear.parameters())

    def forward(self, units: Sequence[Any]) -> tuple[Tensor, Tensor]:
        """Logits, and the embedding that the silhouette and the contrastive loss look at."""
        if self.joined_head:
            joined = self._joined(units)
            return _JOINED_SCALE * self.joined_head(joined), joined
        (tower,) = self.encoder.towers.values()
        output = first_windows(tower, tower.feed(units))
        return output["logits"], output["mean" if tower.sense == "speech" else "cls"][:, -1]

    def trained(self, key: str, record: dict[str, Any]) -> Encoder:
        for part, tower in self.encoder.towers.items():
            tower.spec = replace(tower.spec, digest=digest(key, part, record))
        head = None
        if self.joined_head:
            weight, bias = (
                _JOINED_SCALE * p.detach().cpu().numpy() for p in self.head_parameters()
            )
            head = weight, bias
        self.eval()
        return replace(self.encoder, joined_head=head, training=record)

    def _joined(self, units: Sequence[Any]) -> Tensor:
        prepared, towers = self.encoder.prepare(units), self.encoder.towers
        parts = [
            first_windows(towers[part], fed)["mean"][:, -1] for part, fed in prepared.fed.items()
        ]
        if prepared.layout is not None:
            parts.append(torch.from_numpy(prepared.layout).to(parts[0]))
        return torch.cat([normalize(part, dim=1) for part in parts], dim=1)


def first_windows(tower: Tower, fed: Sequence[Fed]) -> dict[str, Tensor]:
    """The network's outputs for each unit's first window, with gradients."""
    pieces, network = [unit.pieces[0] for unit in fed], tower.network
    groups = list(batches(pieces, 16 if tower.on_gpu else 1))
    inputs = (
        network.tensors(collate([pieces[n] for n in group], tower.spec.pad_id)) for group in groups
    )
    outputs = [network(**batch) for batch in inputs]
    order = torch.tensor([n for group in groups for n in group]).argsort()
    return {name: torch.cat([output[name] for output in outputs])[order] for name in outputs[0]}
