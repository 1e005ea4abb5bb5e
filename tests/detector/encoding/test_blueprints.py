"""The graphs that are filled from published weights, against PyTorch and against an export."""

import numpy as np
import pytest

from noneof.detector.config.models import DEFAULT_WEIGHTS, TEXT_MODEL, VISION_MODEL
from noneof.detector.encoding.model_files import find_model
from noneof.detector.encoding.onnx import blueprint
from noneof.detector.encoding.onnx.blueprint import Blueprint
from noneof.detector.encoding.onnx.builder import GraphBuilder
from noneof.detector.encoding.preprocess.windows import Window, collate
from noneof.detector.encoding.torch import pretrained
from noneof.detector.encoding.torch.network import Network
from noneof.support.cache import Cache
from tools.make_blueprints import make


def batch_for(plan):
    rng = np.random.default_rng(0)
    if not plan.window:
        pixels = rng.standard_normal((3, plan.longest, plan.longest), np.float32)
        return collate([Window({"pixel_values": pixels})], 0)
    windows = [Window({"input_ids": rng.integers(5, 50, n)}, n) for n in (plan.window, 7, 30)]
    return collate(windows, plan.pad_id)


def assert_equal_to_pytorch(files):
    plan = Blueprint.of(files.name)
    network, batch = (
        Network(pretrained.load(files, "cpu", head=False).model, False),
        batch_for(plan),
    )
    (found,) = plan.graph(files.weights, int8=False).run([batch], None)
    for name, expected in network.run(batch, None).items():
        assert np.abs(found[name] - expected).max() < 1e-3 * np.abs(expected).max()


def test_every_default_model_has_one_that_names_no_path():
    for name in DEFAULT_WEIGHTS.values():
        assert (
            b"site-packages"
            not in (blueprint.FOLDER / f"{Blueprint.of(name).stem}.onnx").read_bytes()
        )


@pytest.mark.parametrize("name", [TEXT_MODEL, VISION_MODEL])
def test_a_shipped_one_gives_pytorchs_vectors(name):
    assert_equal_to_pytorch(find_model(name))


def test_a_new_one_does_too_and_rounds_as_an_export_does(model, tmp_path, monkeypatch):
    monkeypatch.setattr(blueprint, "FOLDER", tmp_path)
    make(files := find_model(model("modernbert")), tmp_path)
    assert_equal_to_pytorch(files)
    batch = batch_for(plan := Blueprint.of(files.name))
    builder = GraphBuilder(files.name, "", [None], [batch, batch], True, Cache(enabled=False))
    exported = builder.build(Network(pretrained.load(files, "cpu", head=False).model, False))
    ours, theirs = (
        e.run([batch], None)[0] for e in (plan.graph(files.weights, int8=True), exported)
    )
    np.testing.assert_array_equal(ours["mean"], theirs["mean"])
