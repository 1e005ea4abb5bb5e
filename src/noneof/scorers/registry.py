"""Scorers by name, and their learned state as plain arrays."""

import sys
from typing import Any

import numpy as np

from noneof import scorers
from noneof.errors import NoneofError
from noneof.scorers.base import Scorer
from noneof.support.arrays import Array

SCORERS: dict[str, type[Scorer]] = {
    "msp": scorers.MSP,
    "max-logit": scorers.MaxLogit,
    "energy": scorers.Energy,
    "kl-matching": scorers.KLMatching,
    "gradnorm": scorers.GradNorm,
    "knn": scorers.KNN,
    "knn-ratio": scorers.KNNRatio,
    "class-knn": scorers.ClassKNN,
    "kernel-ridge": scorers.KernelRidge,
    "mahalanobis": scorers.Mahalanobis,
    "class-mahalanobis": scorers.ClassMahalanobis,
    "relative-mahalanobis": scorers.RelativeMahalanobis,
    "residual": scorers.Residual,
    "vim": scorers.ViM,
    "neco": scorers.NECO,
    "irw": scorers.IRW,
    "mask-variance": scorers.MaskVariance,
}
# Classes that a caller handed over, which may be defined inside a function.
_OWN: dict[str, type[Scorer]] = {}


def describe(scorer: Scorer) -> dict[str, Any]:
    """The name and parameters from which `create` makes the same scorer, unfitted."""
    kind = type(scorer)
    name = next((name for name, known in SCORERS.items() if known is kind), None)
    if name is None:
        name = f"{kind.__module__}:{kind.__qualname__}"
        _OWN[name] = kind
    params = scorer.get_params().items()
    return {"name": name} | {k: v.item() if isinstance(v, np.generic) else v for k, v in params}


def create(name: str, **params: Any) -> Scorer:
    kind = SCORERS.get(name) or _OWN.get(name) or _imported(name)
    try:
        scorer = kind(**params)
    except TypeError:
        scorer = kind().set_params(**params)  # Names the parameter that is wrong.
    scorer._check_params()
    return scorer


def learned(scorer: Scorer) -> dict[str, Array]:
    state = {name: np.asarray(value) for name, value in vars(scorer).items() if name.endswith("_")}
    for name, value in state.items():
        if value.dtype.kind not in "biuf":
            raise NoneofError(
                f"{type(scorer).__name__}.{name} cannot be saved. "
                "Keep learned state as NumPy arrays or numbers."
            )
    return state


def restore(scorer: Scorer, state: dict[str, Array]) -> None:
    for name, value in state.items():
        setattr(scorer, name, value if value.ndim else value.item())


def _imported(name: str) -> type[Scorer]:
    """Find `module:Class` without importing it: a saved detector must not choose what runs."""
    module, _, attribute = name.partition(":")
    if not attribute:
        raise NoneofError(f"There is no scorer {name!r}. Choose from {', '.join(SCORERS)}.")
    found = getattr(sys.modules.get(module), attribute, None)
    if not (isinstance(found, type) and issubclass(found, Scorer)):
        raise NoneofError(
            f"The scorer {name!r} is not a loaded subclass of noneof.scorers.Scorer. Import "
            f"{module} first; on the command line, start with `noneof --plugin {module}`."
        )
    return found
