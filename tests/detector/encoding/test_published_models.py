"""Models as their publishers ship them, and a hub that does not always answer."""

import io
import json
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
import torch
import transformers as hf

from noneof import Detector
from noneof.detector.config.models import REVISIONS, TEXT_MODEL
from noneof.detector.encoding.model_files import find_model
from noneof.detector.encoding.passes import PLAIN
from tests import samples
from tests.detector.encoding.test_families import open_transformer
from tests.tiny import LABELS, TEXTS


@pytest.mark.parametrize(
    ("status", "code", "advice"),
    [
        (403, "GatedRepo", "is gated"),
        (429, "", "rate limit"),
        (404, "RepoNotFound", "Check the name"),
        (None, "", "HF_HUB_OFFLINE is set"),
    ],
)
def test_a_hub_failure_keeps_its_reason(tmp_path, status, code, advice):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.send_header("RateLimit", '"api";r=0;t=0')
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_OFFLINE": "0" if status else "1",
        }
        (tmp_path / "t.txt").write_text("\n".join(TEXTS))
        command = (
            sys.executable,
            "-m",
            "noneof",
            "fit",
            "t.txt",
            "--out",
            "d",
            "--model",
            "team/model",
        )
        run = subprocess.run(command, env=settings, cwd=tmp_path, capture_output=True, text=True)
        hub.shutdown()
    assert (run.returncode, "Traceback" in run.stderr) == (2, False)
    assert advice in run.stderr


def test_the_default_model_is_pinned_and_tidies_under_any_name(tmp_path):
    folder = find_model(TEXT_MODEL).folder
    assert folder.name == REVISIONS[TEXT_MODEL]
    for name in (TEXT_MODEL, shutil.copytree(folder, tmp_path / "copy")):
        detector = Detector(model=name).fit(TEXTS[::4], LABELS[::4], calibration=TEXTS[1::4])
        assert detector.summary()["ignore"][:2] == ["courtesy", "markup"]


def test_a_model_with_only_a_sentencepiece_file(model, tmp_path):
    folder, trained = shutil.copytree(model("xlm-roberta"), tmp_path / "m"), io.BytesIO()
    for file in folder.glob("tokenizer*"):
        file.unlink()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS), model_writer=trained, vocab_size=200, minloglevel=2
    )
    (folder / "sentencepiece.bpe.model").write_bytes(trained.getvalue())
    Detector(model=folder).fit(TEXTS, LABELS, out=tmp_path / "d")
    assert [v.closest for v in Detector.load(tmp_path / "d").predict(TEXTS[::24])] == LABELS[::24]


def test_a_sentence_models_own_prompt_and_pooling_are_used(model, tmp_path):
    folder = shutil.copytree(model(), tmp_path / "m")
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    prompts = {"prompts": {"query": "order: "}, "default_prompt_name": "query"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    Detector(model=folder).fit(TEXTS, LABELS, out=tmp_path / "d")
    tokens = hf.AutoTokenizer.from_pretrained(folder)([f"order: {TEXTS[0]}"], return_tensors="pt")
    with torch.no_grad():
        expected = hf.AutoModel.from_pretrained(folder)(**tokens).last_hidden_state[0, 0]
    loaded = Detector.load(tmp_path / "d")
    np.testing.assert_allclose(loaded._state.evidence.rows.features.vectors[0], expected, atol=1e-4)
    assert loaded.explain(TEXTS[0])[0].neighbours[0].similarity == pytest.approx(1, abs=1e-5)


def test_a_multi_label_classifier_is_named_as_one(model, tmp_path, caplog):
    folder = shutil.copytree(model("bert", ("a", "b", "c")), tmp_path / "m")
    config = json.loads(Path(folder, "config.json").read_text())
    Path(folder, "config.json").write_text(
        json.dumps(config | {"problem_type": "multi_label_classification"})
    )
    Detector(model=folder).fit(TEXTS, LABELS)
    assert "only its encoder is used" in caplog.text


def test_layoutlms_released_weights_give_transformers_own_features():
    name, page = "microsoft/layoutlm-base-uncased", samples.page(" ".join(samples.LINES))
    ours = open_transformer(name, "layoutlm")
    encoded = ours.encode(ours.preprocess([page]), PLAIN)
    tokenizer, model = hf.AutoTokenizer.from_pretrained(name), hf.AutoModel.from_pretrained(name)
    tokens, boxes = ["[CLS]"], [[0] * 4]
    for word, box in zip(page.words.texts, page.words.boxes, strict=True):
        tokens += (pieces := tokenizer.tokenize(word))
        boxes += [list(box)] * len(pieces)
    ids = torch.tensor([tokenizer.convert_tokens_to_ids([*tokens, "[SEP]"])])
    with torch.no_grad():
        output = model(ids, torch.tensor([[*boxes, [1000] * 4]]), output_hidden_states=True)
    states = torch.cat(output.hidden_states[1:]).numpy()
    np.testing.assert_allclose(encoded["cls"][0], states[:, 0], atol=1e-4)
    np.testing.assert_allclose(encoded["mean"][0], states.mean(axis=1), atol=1e-4)
