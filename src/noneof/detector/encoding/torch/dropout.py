"""MC dropout: dropout, and nothing else of training mode, switched on for inference."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_RATES = ("dropout", "attention_dropout")
# These drop only from tensors with a row for each input. DeBERTa, for one, drops from a shared table.
DROPS_BY_ROW = {"bert", "distilbert", "mpnet", "roberta", "xlm-roberta"}


@contextmanager
def dropping(model: torch.nn.Module, rate: float) -> Iterator[None]:
    """Run hidden and attention dropout at `rate` inside the block.

    `model.train()` would also drop layers and mask time steps. Attention and Whisper's blocks call
    dropout as a function that looks at their own flag and rate, so those are set too.
    """
    with ExitStack() as undo:

        def change(module: torch.nn.Module, name: str, value: object) -> None:
            undo.callback(setattr, module, name, getattr(module, name))
            setattr(module, name, value)

        for module in model.modules() if rate else ():
            if isinstance(module, torch.nn.Dropout):
                change(module, "p", rate)
                change(module, "training", True)
            elif not hasattr(module, "layerdrop"):
                rates = [n for n in _RATES if isinstance(getattr(module, n, None), int | float)]
                for name in rates:
                    change(module, name, rate)
                if rates or "Attention" in type(module).__name__:
                    change(module, "training", True)
        yield


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Draw from `seed` inside the block, and leave the caller's random state as it was."""
    on_cpu = device.type == "cpu"
    devices, kind = ([], "cuda") if on_cpu else ([device], device.type)
    with torch.random.fork_rng(devices, device_type=kind):
        if on_cpu:
            torch.default_generator.manual_seed(seed)
        else:
            torch.manual_seed(seed)
        yield


class RowDraws(TorchFunctionMode):
    """Each row of an unpadded batch draws from its own seed, whatever rows stand beside it."""

    def __init__(self, seeds: Sequence[int], device: torch.device) -> None:
        super().__init__()
        self._generators = [torch.Generator(device).manual_seed(seed) for seed in seeds]

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        chosen = self._dropout if function is torch.nn.functional.dropout else function
        return chosen(*args, **(kwargs or {}))

    def _dropout(self, rows: Tensor, p: float, training: bool, inplace: bool) -> Tensor:
        if not training:
            return rows
        kept = rows.new_empty(rows.shape)
        for row, generator in zip(kept, self._generators, strict=True):
            row.bernoulli_(1 - p, generator=generator)
        return kept.div_(1 - p).mul_(rows)
