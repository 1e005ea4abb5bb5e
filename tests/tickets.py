"""Made-up tickets as vectors, each with a product, one of that product's components, and tags."""

import functools

import numpy as np

from noneof import Detector

COMPONENTS = {
    "desktop": ["editor", "printing"],
    "phone": ["camera", "calls"],
    "web": ["login", "search"],
}
TAGS = ["crash", "slow", "ui"]
_PAIRS = [(product, component) for product, own in COMPONENTS.items() for component in own]
_AXES = np.linalg.qr(np.random.default_rng(0).standard_normal((24, 24)))[0]


def tickets(count, seed):
    rng = np.random.default_rng(seed)
    pairs, marks = rng.integers(len(_PAIRS), size=count), rng.random((count, len(TAGS))) < 0.4
    vectors = 4 * _AXES[pairs // 2] + 2 * _AXES[3 + pairs] + 3.5 * marks @ _AXES[10:13]
    labels = [
        dict(zip(["product", "component"], _PAIRS[pair], strict=True))
        | {"tags": np.array(TAGS)[own].tolist()}
        for pair, own in zip(pairs, marks, strict=True)
    ]
    return vectors + rng.standard_normal((count, 24)), labels


@functools.cache
def ticket_detector():
    return Detector().fit(*tickets(400, 1000))
