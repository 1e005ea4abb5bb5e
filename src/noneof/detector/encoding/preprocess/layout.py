"""Where on a page the words, or the ink, lie: a grid of coverage from 0 to 1."""

import numpy as np
from PIL.Image import Resampling

from noneof.detector.config.settings import Documents
from noneof.inputs.documents.page import SCALE, Page
from noneof.support.arrays import Array


def layout_vector(page: Page, settings: Documents) -> Array:
    grid = settings.layout_grid
    if settings.layout == "ink":
        cells = 1 - np.asarray(page.image.convert("L").resize((grid, grid), Resampling.BOX)) / 255
    else:
        written = page.words.boxes + page.words.skipped
        boxes = np.array(written, dtype=float).reshape(-1, 4) * grid / SCALE
        edges = np.arange(grid)
        across = np.clip(boxes[:, [2]] - edges, 0, 1) - np.clip(boxes[:, [0]] - edges, 0, 1)
        down = np.clip(boxes[:, [3]] - edges, 0, 1) - np.clip(boxes[:, [1]] - edges, 0, 1)
        cells = np.minimum(down.T @ across, 1)
    return np.asarray(cells, dtype=np.float32).ravel()
