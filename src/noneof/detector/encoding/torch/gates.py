"""Head masking. transformers 5 ignores `head_mask`, so the heads are gated here.

A head's output is its attention weights times its values, and it fills one stretch of columns of
the output projection's input. Scaling those columns equals scaling the weights after the softmax,
and works under every attention kernel.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch

from noneof.errors import NoneofError
from noneof.support.arrays import Array

_BERT = "encoder.layer.{}.attention.output.dense"
# For each `model_type`, the path from the base model to each layer's attention output projections.
PROJECTIONS: dict[str, tuple[str, ...]] = {
    "bert": (_BERT,),
    "roberta": (_BERT,),
    "xlm-roberta": (_BERT,),
    "deberta-v2": (_BERT,),
    "layoutlm": (_BERT,),
    "layoutlmv3": (_BERT,),
    "lilt": (_BERT, "encoder.layer.{}.attention.layout_output.dense"),
    "mpnet": ("encoder.layer.{}.attention.attn.o",),
    "distilbert": ("transformer.layer.{}.attention.out_lin",),
    "modernbert": ("layers.{}.attn.Wo",),
    "gpt2": ("h.{}.attn.c_proj",),
    "llama": ("layers.{}.self_attn.o_proj",),
    "vit": ("layers.{}.attention.o_proj",),
    "beit": ("layers.{}.attention.o_proj",),
    "dinov2": ("encoder.layer.{}.attention.o_proj",),
    "clip_vision_model": ("encoder.layers.{}.self_attn.out_proj",),
    "siglip_vision_model": ("encoder.layers.{}.self_attn.out_proj",),
    "wav2vec2": ("encoder.layers.{}.attention.out_proj",),
    "whisper": ("encoder.layers.{}.self_attn.out_proj",),
}


def projections(model: Any) -> list[list[torch.nn.Module]]:
    """For each layer, the modules whose input holds the heads side by side."""
    family = model.config.model_type
    if family not in PROJECTIONS:
        raise NoneofError(
            f"Head masking does not know the model family {family!r}. Use --passes plain, or a "
            f"model of these families: {', '.join(PROJECTIONS)}."
        )
    try:
        return [
            [model.base_model.get_submodule(path.format(layer)) for path in PROJECTIONS[family]]
            for layer in range(model.config.num_hidden_layers)
        ]
    except AttributeError as error:
        raise NoneofError(
            f"This version of transformers lays {family!r} out differently ({error}), so its heads "
            "cannot be masked. Use --passes plain, or the transformers version that noneof pins."
        ) from None


def gate_shape(model: Any) -> tuple[int, int]:
    layers, heads = len(projections(model)), model.config.num_attention_heads
    if heads < 2:
        raise NoneofError(
            "The model has one head a layer, so none can be spared. Use --passes plain."
        )
    return layers, heads


@contextmanager
def gated(model: Any, gates: Array | torch.Tensor | None) -> Iterator[None]:
    """Scale every head inside the block, and leave the model as it was.

    `gates` is (layers, heads), or (layers, rows, heads) for a batch whose rows have their own.
    """
    with ExitStack() as hooks:
        if gates is not None:
            tensor = gates if isinstance(gates, torch.Tensor) else torch.as_tensor(gates)
            heads = model.config.num_attention_heads
            for layer, modules in enumerate(projections(model)):
                scale = partial(_scale, tensor[layer].reshape(-1, 1, heads, 1), heads)
                for module in modules:
                    hooks.enter_context(module.register_forward_pre_hook(scale))
        yield


@contextmanager
def gates_in_weights(model: Any, gates: Array | None) -> Iterator[None]:
    """The same scaling inside the block, by the projections' weights, so that it costs nothing."""
    with ExitStack() as undo:
        for modules, row in () if gates is None else zip(projections(model), gates, strict=True):
            for module in modules:
                weight: Any = module.weight
                undo.callback(setattr, weight, "data", weight.data)
                # GPT-2 keeps its weights transposed.
                linear = isinstance(module, torch.nn.Linear)
                head_width = weight.shape[linear] // len(row)
                factors = torch.as_tensor(row).to(weight).repeat_interleave(head_width)
                weight.data = weight.data * (factors if linear else factors[:, None])
        yield


def _scale(
    factors: torch.Tensor, heads: int, _module: object, inputs: tuple[torch.Tensor]
) -> torch.Tensor:
    (joined,) = inputs
    apart = joined.reshape(joined.shape[0], joined.shape[1], heads, -1)
    return (apart * factors.to(apart)).reshape(joined.shape)
