"""A transformers model that returns pooled vectors for every layer, never the token states."""

import threading
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from noneof.arrays import Array
from noneof.encoding.dropout import dropping, seeded
from noneof.encoding.gates import gated
from noneof.errors import NoneofError

# Their last hidden state comes before the final norm.
_FINAL_NORM = {"vit", "dinov2"}
# Hooks, dropout flags and the random state are shared, so passes take turns.
_ONE_AT_A_TIME = threading.Lock()


class Network(torch.nn.Module):
    def __init__(self, model: Any, has_head: bool) -> None:
        super().__init__()
        self.model, self.has_head = model, has_head
        config = model.config
        self._causal = not config.is_encoder_decoder and any(
            getattr(module, "is_causal", False) is True for module in model.modules()
        )

    @property
    def last_linear(self) -> torch.nn.Linear:
        """The layer that gives the logits. Families list their head before or after their body."""
        heads = [child for child in self.model.children() if child is not self.model.base_model]
        return [m for head in heads for m in head.modules() if isinstance(m, torch.nn.Linear)][-1]

    def forward(self, lengths: Tensor | None = None, **inputs: Tensor) -> dict[str, Tensor]:
        """`cls` and `mean` as (rows, layers, width); with a head, `logits` and `head_input` too."""
        tokens = inputs["input_ids"].shape[1] if "input_ids" in inputs else None
        if tokens is not None and lengths is not None:
            positions = torch.arange(tokens, device=lengths.device)
            inputs["attention_mask"] = (positions < lengths[:, None]).long()
        output, head_input = self._call(inputs)
        states = list(getattr(output, "hidden_states", None) or output.encoder_hidden_states)[1:]
        if len({state.shape for state in states}) != 1 or states[0].ndim != 3:
            raise NoneofError(
                f"{self.model.config.model_type!r} models change shape from layer to layer. "
                "Use a plain transformer, such as BERT, ViT, DINOv2 or wav2vec2."
            )
        if self.model.config.model_type in _FINAL_NORM:
            states[-1] = self.model.base_model.layernorm(states[-1])
        pooled = self._pool(states, lengths, tokens)
        if head_input is None:
            return pooled
        if head_input.ndim == 3:  # A decoder's head runs on every token.
            head_input = self._summary_token(head_input, lengths)
        return pooled | {"logits": output.logits.float(), "head_input": head_input.float()}

    def run(
        self, batch: dict[str, Array], gates: Array | None, dropout: float = 0.0, seed: int = 0
    ) -> dict[str, Array]:
        draws = seeded(seed, self.model.device) if dropout else nullcontext()
        with _ONE_AT_A_TIME, torch.inference_mode(), draws:
            with gated(self.model, gates), dropping(self.model, dropout):
                output = self(**self.tensors(batch))
            return {name: tensor.cpu().numpy() for name, tensor in output.items()}

    def tensors(self, batch: dict[str, Array]) -> dict[str, Tensor]:
        return {
            name: torch.from_numpy(array).to(self.model.device) for name, array in batch.items()
        }

    def _call(self, inputs: dict[str, Tensor]) -> tuple[Any, Tensor | None]:
        if not self.has_head:
            model = self.model.get_encoder() if self.model.config.is_encoder_decoder else self.model
            return model(**inputs, output_hidden_states=True), None
        seen: list[Tensor] = []
        with self.last_linear.register_forward_pre_hook(lambda _, given: seen.append(given[0])):
            return self.model(**inputs, output_hidden_states=True), seen[-1]

    def _pool(
        self, states: list[Tensor], lengths: Tensor | None, tokens: int | None
    ) -> dict[str, Tensor]:
        if lengths is None:
            means = [state.float().mean(dim=1) for state in states]
        else:
            positions = torch.arange(states[0].shape[1], device=lengths.device)
            real = positions < lengths[:, None]
            if tokens is not None:
                # LayoutLMv3's visual tokens follow the padded text, and all of them are real.
                real = real | (positions >= tokens)
            weights = (real / real.sum(dim=1, keepdim=True))[:, None]
            means = [(weights @ state.float())[:, 0] for state in states]
        first = [self._summary_token(state, lengths).float() for state in states]
        return {"cls": torch.stack(first, dim=1), "mean": torch.stack(means, dim=1)}

    def _summary_token(self, state: Tensor, lengths: Tensor | None) -> Tensor:
        """The first token; in a decoder only the last real one has seen the whole input."""
        if self._causal and lengths is not None:
            return state[torch.arange(state.shape[0], device=state.device), lengths - 1]
        return state[:, 0]
