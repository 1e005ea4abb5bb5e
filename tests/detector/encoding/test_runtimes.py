"""ONNX Runtime against PyTorch, and the paths that a GPU takes, run on the CPU."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch

from noneof import Detector, NoneofError
from noneof.detector.encoding.onnx import export
from noneof.detector.encoding.passes import PLAIN, Pass
from noneof.detector.encoding.torch.network import Network
from noneof.detector.encoding.transformer import Transformer
from noneof.support.cache import Cache
from tests import tiny
from tests.detector.encoding.test_families import GATES, open_transformer, units
from tests.samples import same_verdicts
from tests.tiny import LABELS, TEXTS

NEW = [f"{text} please" for text in TEXTS[::7]] + ["my card " * 200]


@pytest.mark.parametrize("labels", [None, ("a", "b")])
@pytest.mark.parametrize("family", tiny.TEXT + tiny.IMAGE)
def test_graphs_equal_pytorch(model, family, labels):
    # Without a head the gates are folded into the weights; with one they are the graph's input.
    transformer = open_transformer(model(family, labels), family)
    runs = [Pass({transformer.modality: GATES}), *[PLAIN] * bool(labels)]
    model_inputs = transformer.preprocess(units(family))
    expected = [transformer.encode(model_inputs, run) for run in runs]
    transformer.fix_passes(runs, units(family)[0], Cache(enabled=False))
    found = [transformer.encode(model_inputs, run) for run in runs]
    assert transformer.runtime == "onnx"
    inputs = [given.name for given in onnx.load_from_string(transformer._graph.content).graph.input]
    assert ("gates" in inputs) == bool(labels)
    if family in ("bert", "roberta", "distilbert", "vit", "dinov2"):
        assert b"MultiHeadAttention" in transformer._graph.content
    for theirs, ours in zip(expected, found, strict=True):
        for name in theirs:
            np.testing.assert_allclose(ours[name], theirs[name], atol=2e-4)
    untouched = open_transformer(model(family, labels), family).network.state_dict()
    assert all(
        torch.equal(value, untouched[key])
        for key, value in transformer.network.state_dict().items()
    )


def test_a_saved_detector_predicts_without_torch(saved):
    code = (
        "import sys; from noneof import Detector; Detector.load(sys.argv[1], device='cpu').predict('hi');"
        "sys.exit(bool({'torch', 'transformers', 'sklearn'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", code, saved]).returncode == 0


def test_a_detector_fitted_on_a_gpu_is_saved_with_a_graph_for_cpus(
    model, detector, monkeypatch, tmp_path
):
    with monkeypatch.context() as patched:
        patched.setattr("noneof.detector.encoding.transformer.serves_on_cpu", lambda device: False)
        (fitted := Detector(model=model()).fit(TEXTS, LABELS)).save(tmp_path / "d")
    loaded = Detector.load(tmp_path / "d")
    assert [d.summary()["views"][0]["runtime"] for d in (fitted, loaded)] == ["pytorch", "onnx"]
    same_verdicts(loaded.predict(NEW), fitted.predict(NEW))


def test_a_model_that_exports_wrongly_falls_back_with_a_notice(
    model, detector, monkeypatch, caplog, tmp_path
):
    usual = export.export
    monkeypatch.setattr(
        export, "export", lambda network, batch, _, **how: usual(network, batch, GATES, **how)
    )
    Detector(model=model(), cache=False).fit(TEXTS, LABELS).save(tmp_path / "d")
    assert "does not export to ONNX (its results differ" in caplog.text
    loaded = Detector.load(tmp_path / "d")
    assert loaded.summary()["views"][0]["runtime"] == "pytorch"
    same_verdicts(loaded.predict(NEW), detector.predict(NEW))


@pytest.mark.parametrize("precision", ["int8", "half"])
def test_lower_precision_is_close_and_is_calibrated_as_it_serves(model, tmp_path, precision):
    def fit(**settings):
        return Detector(model=model(), scorer="mahalanobis", **settings).fit(
            TEXTS[::2], calibration=TEXTS[1::2]
        )

    fit(precision=precision).save(tmp_path / "d")
    rounded = Detector.load(tmp_path / "d")
    exact, scores = (np.array([v.score for v in d.predict(TEXTS[1::2])]) for d in (fit(), rounded))
    assert 0.98 < np.corrcoef(exact, scores)[0, 1] < 1 - 1e-9
    if precision == "int8":
        np.testing.assert_allclose(
            np.sort(scores), rounded._state.model.calibrator.held_out[0], rtol=1e-5
        )
        same_verdicts([rounded.predict(text)[0] for text in NEW], rounded.predict(NEW), 1e-5)


def test_int8_is_refused_where_pytorch_must_run(model):
    with pytest.raises(NoneofError, match="which has no int8"):
        Detector(model=model(), precision="int8", passes="dropout").fit(TEXTS, LABELS)


def test_masks_batched_together_and_halved_after_running_out_of_memory(model, monkeypatch):
    settings = {
        "passes": {"name": "random-ahm", "fold": False},
        "runtime": "pytorch",
        "cache": False,
    }
    expected = Detector(model=model(), **settings).fit(TEXTS, LABELS).predict(NEW)
    sizes, usual = [], Network._run

    def run(self, batch, gates, *rest):
        sizes.append(batch["input_ids"].size)
        assert gates is None or gates.shape == (tiny.LAYERS, len(batch["input_ids"]), tiny.HEADS)
        if sizes[-1] > 200:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return usual(self, batch, gates, *rest)

    monkeypatch.setattr(Transformer, "on_gpu", True)
    monkeypatch.setattr(Network, "_run", run)
    same_verdicts(Detector(model=model(), **settings).fit(TEXTS, LABELS).predict(NEW), expected)
    failed = [size for size in sizes if size > 200]
    assert failed
    assert failed == sorted(set(failed), reverse=True)


def test_dropout_keeps_its_draws_when_a_batch_is_halved(model, monkeypatch):
    transformer, run = open_transformer(model(), "bert"), Pass(dropout=0.3)
    model_inputs, usual, refused = transformer.preprocess(TEXTS), Network._run, []
    expected = transformer.encode(model_inputs, run)["mean"]

    def one_row_at_most(self, batch, *rest):
        if len(batch["input_ids"]) > 1:
            refused.append(batch)
            raise torch.OutOfMemoryError("CUDA out of memory")
        return usual(self, batch, *rest)

    monkeypatch.setattr(Network, "_run", one_row_at_most)
    np.testing.assert_allclose(transformer.encode(model_inputs, run)["mean"], expected, atol=2e-4)
    assert refused


def test_fine_tuning_goes_on_in_smaller_batches(model, monkeypatch, caplog):
    usual = Network.forward

    def forward(self, **inputs):
        if self.training and len(inputs["lengths"]) > 8:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return usual(self, **inputs)

    monkeypatch.setattr(Network, "forward", forward)
    Detector(model=model(), finetune=True, training={"epochs": 1}, cache=False).fit(TEXTS, LABELS)
    assert "going on with batches of 8" in caplog.text
