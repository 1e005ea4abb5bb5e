"""A transformers model that returns pooled vectors for every layer, never the token states."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from noneof.detector.encoding.torch.dropout import DROPS_BY_ROW, RowDraws, dropping, seeded
from noneof.detector.encoding.torch.gates import gated
from noneof.errors import NoneofError
from noneof.support.arrays import Array

# Their last hidden state comes before the final norm.
_FINAL_NORM = {"vit", "dinov2"}
# Hooks, dropout flags and the random state are shared, so passes take turns.
ONE_AT_A_TIME = threading.Lock()
OUT_OF_MEMORY = (
    "The device has too little memory for one input. Lower text.window, or use --device cpu."
)


def is_out_of_memory(error: RuntimeError) -> bool:
    return "out of memory" in str(error)


def half_type(device: str) -> torch.dtype:
    """bfloat16, but for GPUs such as the T4 and V100, which only emulate it."""
    if device == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.float16
    return torch.bfloat16


@contextmanager
def attention_kernel(model: Any, name: str) -> Iterator[None]:
    usual = model.config._attn_implementation
    model.set_attn_implementation(name)
    try:
        yield
    finally:
        model.set_attn_implementation(usual)


@contextmanager
def _whisper_hearing(model: Any, inputs: dict[str, Tensor]) -> Iterator[None]:
    """Whisper's encoder insists on 30 seconds, though nothing in it needs them."""
    if model.config.model_type != "whisper":
        yield
        return
    frames = inputs["input_features"].shape[-1]
    encoder = next(module for module in model.modules() if hasattr(module, "conv2"))
    table, usual = encoder.embed_positions, encoder.config.max_source_positions
    encoder.config.max_source_positions = table.num_embeddings = frames // encoder.conv2.stride[0]
    try:
        yield
    finally:
        encoder.config.max_source_positions = table.num_embeddings = usual


class Network(torch.nn.Module):
    def __init__(self, model: Any, has_classifier: bool, half: bool = False) -> None:
        super().__init__()
        self.model, self.has_classifier, self._half = model, has_classifier, half
        self._too_large = math.inf
        config = model.config
        self._causal = not config.is_encoder_decoder and any(
            getattr(module, "is_causal", False) is True for module in model.modules()
        )

    @property
    def last_linear(self) -> torch.nn.Linear:
        """The layer that gives the logits. Families list their head before or after their body."""
        heads = [child for child in self.model.children() if child is not self.model.base_model]
        return [m for head in heads for m in head.modules() if isinstance(m, torch.nn.Linear)][-1]

    @property
    def drops_by_row(self) -> bool:
        """Whether inputs may share a batch under dropout."""
        return self.model.config.model_type in DROPS_BY_ROW

    def classifier_head(self) -> tuple[Array, Array]:
        weight, bias = self.last_linear.weight, self.last_linear.bias
        bias = torch.zeros(len(weight)) if bias is None else bias
        return weight.detach().cpu().numpy(), bias.detach().cpu().numpy()

    def forward(self, lengths: Tensor | None = None, **inputs: Tensor) -> dict[str, Tensor]:
        """`cls` and `mean` as (rows, layers, width); with a head, `logits` and `head_input` too."""
        tokens = inputs["input_ids"].shape[1] if "input_ids" in inputs else None
        if tokens is not None and lengths is not None:
            positions = torch.arange(tokens, device=lengths.device)
            inputs["attention_mask"] = (positions < lengths[:, None]).long()
        device = self.model.device.type
        # Only the model runs at half precision. Pooling, and all after it, does not.
        precision = torch.autocast(device, half_type(device)) if self._half else nullcontext()
        with precision, _whisper_hearing(self.model, inputs):
            output, head_input = self._call(inputs)
        states = list(getattr(output, "hidden_states", None) or output.encoder_hidden_states)[1:]
        if states[0].ndim != 3 or states[0].shape != states[-1].shape:
            raise NoneofError(
                f"{self.model.config.model_type!r} models change shape from layer to layer. "
                "Use a plain transformer, such as BERT, ViT, DINOv2 or wav2vec2."
            )
        if self.model.config.model_type in _FINAL_NORM:
            states[-1] = self.model.base_model.layernorm(states[-1])
        is_siglip = self.model.config.model_type == "siglip_vision_model"
        if is_siglip:
            states[-1] = output.last_hidden_state
        pooled = self._pool(states, lengths, tokens)
        if is_siglip:
            # It has no CLS token. Its own pooling stands in, and below the last layer the mean.
            own = output.pooler_output[:, None].float()
            pooled["cls"] = torch.cat([pooled["mean"][:, :-1], own], dim=1)
        if head_input is None:
            return pooled
        if head_input.ndim == 3:  # A decoder's head runs on every token.
            head_input = self._summary_token(head_input, lengths)
        return pooled | {"logits": output.logits.float(), "head_input": head_input.float()}

    def run(
        self,
        batch: dict[str, Array],
        gates: Array | None,
        dropout: float = 0.0,
        seeds: Sequence[int] = (),
    ) -> dict[str, Array]:
        """Runs a batch in halves once its size has exhausted the device's memory."""
        first = next(iter(batch.values()))
        if first.size < self._too_large or len(first) == 1:
            try:
                return self._run(batch, gates, dropout, seeds)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if len(first) == 1:
                    raise NoneofError(OUT_OF_MEMORY) from None
                self._too_large = first.size
        halves = []
        for rows in (slice(len(first) // 2), slice(len(first) // 2, None)):
            own = gates[:, rows] if gates is not None and gates.ndim == 3 else gates
            half = {name: array[rows] for name, array in batch.items()}
            halves.append(self.run(half, own, dropout, seeds[rows]))
        return {name: np.concatenate([half[name] for half in halves]) for name in halves[0]}

    def _run(
        self, batch: dict[str, Array], gates: Array | None, dropout: float, seeds: Sequence[int]
    ) -> dict[str, Array]:
        draws = self._drawing(seeds) if dropout else nullcontext()
        with ONE_AT_A_TIME, torch.inference_mode(), draws:
            with gated(self.model, gates), dropping(self.model, dropout):
                output = self(**self.tensors(batch))
            return {name: tensor.cpu().numpy() for name, tensor in output.items()}

    @contextmanager
    def _drawing(self, seeds: Sequence[int]) -> Iterator[None]:
        if self.drops_by_row:
            # A fused kernel would draw for the whole batch at once.
            with attention_kernel(self.model, "eager"), RowDraws(seeds, self.model.device):
                yield
        else:
            (seed,) = seeds
            with seeded(seed, self.model.device):
                yield

    def tensors(self, batch: dict[str, Array]) -> dict[str, Tensor]:
        device = self.model.device
        return {name: torch.from_numpy(array).to(device) for name, array in batch.items()}

    def _call(self, inputs: dict[str, Tensor]) -> tuple[Any, Tensor | None]:
        if not self.has_classifier:
            model = self.model.get_encoder() if self.model.config.is_encoder_decoder else self.model
            return model(**inputs, output_hidden_states=True), None
        seen: list[Tensor] = []
        with self.last_linear.register_forward_pre_hook(lambda _, given: seen.append(given[0])):
            return self.model(**inputs, output_hidden_states=True), seen[-1]

    def _pool(
        self, states: list[Tensor], lengths: Tensor | None, tokens: int | None
    ) -> dict[str, Tensor]:
        # Side by side, all layers pool in one step, which keeps the exported graph short.
        joined = torch.cat(states, dim=2).float()
        if lengths is None:
            means = joined.mean(dim=1)
        else:
            positions = torch.arange(states[0].shape[1], device=lengths.device)
            real = positions < lengths[:, None]
            if tokens is not None:
                # LayoutLMv3's visual tokens follow the padded text, and all of them are real.
                real = real | (positions >= tokens)
            weights = (real / real.sum(dim=1, keepdim=True))[:, None]
            means = weights @ joined
        shape = -1, len(states), int(states[0].shape[2])
        first = self._summary_token(joined, lengths)
        return {"cls": first.reshape(shape), "mean": means.reshape(shape)}

    def _summary_token(self, state: Tensor, lengths: Tensor | None) -> Tensor:
        """The first token; in a decoder only the last real one has seen the whole input."""
        if self._causal and lengths is not None:
            return state[torch.arange(state.shape[0], device=state.device), lengths - 1]
        return state[:, 0]
