"""MC dropout: dropout, and nothing else of training mode, switched on for inference."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

_RATES = ("dropout", "attention_dropout")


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
    with torch.random.fork_rng(
        [] if on_cpu else [device], device_type="cuda" if on_cpu else device.type
    ):
        if on_cpu:
            torch.default_generator.manual_seed(seed)
        else:
            torch.manual_seed(seed)
        yield
