"""Windows: what one row of a forward pass reads. A long input is several of them."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from noneof.support.arrays import Array

BATCH_TOKENS = 1024
_FEWEST_TOKENS = 56
_MEDIA_BATCH = 2
_PATCH_PIXELS = 16
_PATCH_SAMPLES = 320
_PATCH_FRAMES = 2


@dataclass(frozen=True, slots=True)
class Window:
    """Unpadded model inputs. `length` counts the positions to pool, or is 0 for all of them."""

    inputs: dict[str, Array]
    length: int = 0
    weight: float = 1.0

    def seed(self, salt: int) -> int:
        """Randomness that follows the content, and so is the same in any batch or process."""
        content = b"".join(self.inputs[name].tobytes() for name in sorted(self.inputs))
        return int.from_bytes(hashlib.sha256(b"%d:" % salt + content).digest()[:7])


@dataclass(frozen=True, slots=True)
class ModelInput:
    """The windows of one text, page, picture or sound."""

    windows: list[Window]
    truncated: bool = False
    #: Of a text: what its sender wrote, before any word was mended.
    text: str = ""


def batches(
    windows: Sequence[Window],
    scale: int = 1,
    *,
    tokens: int = BATCH_TOKENS,
    pad_up_to: float = math.inf,
    cores: int = 1,
) -> Iterator[list[int]]:
    """Positions of windows to run together: token rows of like length, or media of one shape."""

    def size(position: int) -> int:
        return sum(array.size for array in windows[position].inputs.values())

    # Even a few texts should make a batch or two for each core.
    share = sum(window.length for window in windows) * 0.6 / cores if cores > 1 else tokens
    room = min(max(share, _FEWEST_TOKENS), tokens)
    batch: list[int] = []
    for position in sorted(range(len(windows)), key=size, reverse=True):
        if batch and not _joins(
            windows[batch[0]], len(batch) / scale, windows[position], pad_up_to, room
        ):
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch


def collate(windows: Sequence[Window], pad_id: int) -> dict[str, Array]:
    """Stack windows, padding tokens on the right. `lengths` is there if positions must be skipped."""
    batch, lengths = {}, np.array([window.length for window in windows])
    for name, first in windows[0].inputs.items():
        if name not in ("input_ids", "bbox"):
            batch[name] = np.stack([window.inputs[name] for window in windows])
            continue
        shape = len(windows), lengths.max(), *first.shape[1:]
        batch[name] = np.full(shape, pad_id if name == "input_ids" else 0, dtype=np.int64)
        for row, window in enumerate(windows):
            batch[name][row, : window.length] = window.inputs[name]
    return batch | ({"lengths": lengths} if lengths.any() else {})


def merge_windows(model_inputs: Sequence[ModelInput], arrays: dict[str, Array]) -> dict[str, Array]:
    """A row for each unit: its windows are averaged, but a classifier head reads the first."""
    if all(len(unit.windows) == 1 for unit in model_inputs):
        return arrays
    starts = np.cumsum([0, *(len(unit.windows) for unit in model_inputs[:-1])])
    weights = np.array([window.weight for unit in model_inputs for window in unit.windows])
    weights = weights.astype(np.float32)[:, None, None]
    total = np.add.reduceat(weights, starts)
    return {
        name: np.add.reduceat(rows * weights, starts) / total if rows.ndim == 3 else rows[starts]
        for name, rows in arrays.items()
    }


def masked_input(window: Window, rate: float, salt: int, mask_id: int, special: Array) -> Window:
    """Replace a random share of the tokens with the mask token, and zero as many patches."""
    rng, inputs = np.random.default_rng(window.seed(salt)), dict(window.inputs)
    if (ids := inputs.get("input_ids")) is not None:
        hidden = (rng.random(len(ids)) < rate) & ~np.isin(ids, special)
        inputs["input_ids"] = np.where(hidden, mask_id, ids)
    for name, patch, axes in (
        ("pixel_values", _PATCH_PIXELS, 2),
        ("input_values", _PATCH_SAMPLES, 1),
        ("input_features", _PATCH_FRAMES, 1),
    ):
        if name in inputs:
            cells = [np.arange(side) // patch for side in inputs[name].shape[-axes:]]
            kept = rng.random([cell[-1] + 1 for cell in cells]) >= rate
            inputs[name] = inputs[name] * kept[np.ix_(*cells)]
    return replace(window, inputs=inputs)


def _joins(longest: Window, count: float, window: Window, pad_up_to: float, room: float) -> bool:
    if window.inputs.keys() != {"input_ids"} and count >= _MEDIA_BATCH:
        return False
    same = all(longest.inputs[name].shape == a.shape for name, a in window.inputs.items())
    if "input_ids" not in window.inputs or not (same or longest.length <= pad_up_to):
        # Padding would change what a speech model's convolutions compute.
        return same
    wasteful = count * longest.length > 128 and window.length < 0.9 * longest.length
    return (count + 1) * longest.length <= room and not wasteful
