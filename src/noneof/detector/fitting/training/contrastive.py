"""The supervised contrastive loss (Khosla et al. 2020), which turns kNN into kNN+."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from noneof.support.arrays import Array


def contrastive_loss(embeddings: Tensor, classes: Tensor, temperature: float) -> Tensor:
    """The mean, over rows with a classmate in the batch, of -log P(picking a classmate)."""
    rows = normalize(embeddings, dim=1)
    itself = torch.eye(len(rows), dtype=torch.bool, device=rows.device)
    log_p = (rows @ rows.T / temperature).masked_fill(itself, -1e9).log_softmax(dim=1)
    mates = (classes[:, None] == classes) & ~itself
    per_row = -(log_p * mates).sum(dim=1) / mates.sum(dim=1).clamp(min=1)
    return per_row.sum() / mates.any(dim=1).sum().clamp(min=1)


def in_pairs(order: Array, classes: Array, rng: np.random.Generator) -> Array:
    """Reorder rows into pairs of one class. With many classes a random batch has few classmates."""
    by_class = order[np.argsort(classes[order], kind="stable")]
    pairs = [by_class[start : start + 2] for start in range(0, len(order), 2)]
    return np.concatenate([pairs[index] for index in rng.permutation(len(pairs))])
