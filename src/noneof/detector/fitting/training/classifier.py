"""An encoder under a new classification head, as one trainable module."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from noneof.detector.encoding.preprocess.windows import ModelInput, batches, collate
from noneof.detector.encoding.transformer import Transformer
from noneof.detector.encoding.transformer_encoder import TransformerEncoder
from noneof.support.cache import digest

# Unit-length parts give a new head very small inputs, so its logits are scaled up.
_JOINED_SCALE = 10.0


class TrainableClassifier(torch.nn.Module):
    """The network that fine-tuning trains.

    A lone transformer gets its family's own head. Several parts train under one linear head.
    """

    def __init__(
        self, base: TransformerEncoder, labels: list[str], sample: Any, device: str
    ) -> None:
        super().__init__()
        alone = len(base.parts) == 1
        own = labels if alone else None
        transformers = {
            part: Transformer(
                t.files, replace(t.spec, head=alone), base.config, device, new_labels=own
            )
            for part, t in base.transformers.items()
        }
        self.encoder = replace(base, transformers=transformers, labels=labels)
        self.networks = torch.nn.ModuleDict({part: t.network for part, t in transformers.items()})
        self.joined_classifier: torch.nn.Linear | None = None
        if not alone:
            with torch.no_grad():
                width = self._joined([sample]).shape[1]
            self.joined_classifier = torch.nn.Linear(width, len(labels))

    def head_parameters(self) -> list[torch.nn.Parameter]:
        if self.joined_classifier:
            return list(self.joined_classifier.parameters())
        (transformer,) = self.encoder.transformers.values()
        return list(transformer.network.last_linear.parameters())

    def forward(self, units: Sequence[Any]) -> tuple[Tensor, Tensor]:
        """Logits, and the embedding that the silhouette and the contrastive loss look at."""
        if self.joined_classifier:
            joined = self._joined(units)
            return _JOINED_SCALE * self.joined_classifier(joined), joined
        (transformer,) = self.encoder.transformers.values()
        output = first_windows(transformer, transformer.preprocess(units))
        token = "mean" if transformer.modality == "speech" else "cls"
        return output["logits"], output[token][:, -1]

    def trained(self, key: str, record: dict[str, Any]) -> TransformerEncoder:
        for part, transformer in self.encoder.transformers.items():
            transformer.spec = replace(transformer.spec, digest=digest(key, part, record))
        head = None
        if self.joined_classifier:
            weight, bias = (p.detach().cpu().numpy() for p in self.head_parameters())
            head = _JOINED_SCALE * weight, _JOINED_SCALE * bias
        self.eval()
        return replace(self.encoder, joined_classifier=head, training=record)

    def _joined(self, units: Sequence[Any]) -> Tensor:
        prepared, transformers = self.encoder.preprocess(units), self.encoder.transformers
        parts = [
            first_windows(transformers[part], model_inputs)["mean"][:, -1]
            for part, model_inputs in prepared.model_inputs.items()
        ]
        parts += [torch.from_numpy(vectors).to(parts[0]) for vectors in prepared.vectors.values()]
        return torch.cat([normalize(part, dim=1) for part in parts], dim=1)


def first_windows(
    transformer: Transformer, model_inputs: Sequence[ModelInput]
) -> dict[str, Tensor]:
    """The network's outputs for each unit's first window, with gradients."""
    windows, network = [unit.windows[0] for unit in model_inputs], transformer.network
    groups = list(batches(windows, 16 if transformer.on_gpu else 1))
    padded = (collate([windows[n] for n in group], transformer.spec.pad_id) for group in groups)
    outputs = [network(**network.tensors(batch)) for batch in padded]
    order = torch.tensor([n for group in groups for n in group]).argsort()
    return {name: torch.cat([output[name] for output in outputs])[order] for name in outputs[0]}
