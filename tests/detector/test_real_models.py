"""The default models, on the shipped samples and on the public data."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

from benchmarks import suites
from benchmarks.cached import judged
from noneof import Detector, Workspace
from noneof.detector.config.choices import Choices
from noneof.detector.fitting.setup import settle
from noneof.inputs.example import Example
from noneof.support.arrays import unit_length
from tests.samples import DATA, needs_data, same_verdicts, write_pdf
from tests.tiny import LABELS, TEXTS

FEW = TEXTS[::4], LABELS[::4]


@pytest.fixture(scope="module")
def default():
    return Detector().fit(TEXTS, LABELS)


def labels_by_the_demos_detector(noneof, inbox):
    run = noneof("predict", inbox.parent / "detector", inbox, "--format", "jsonl")
    return [json.loads(line)["label"] for line in run.out.splitlines()]


@pytest.mark.thorough
def test_the_documents_demo_leaves_working_files(noneof, tmp_path):
    shown = noneof("demo", "--out", tmp_path, "--documents")
    told = ["invoice/invoice.pdf", "_review/poem.pdf"]
    assert (shown.code, all(words in shown.out for words in told)) == (0, True)
    labels = labels_by_the_demos_detector(noneof, tmp_path / "documents/inbox")
    assert labels == [None, "invoice", "lab_report", "letter", None, None]


@pytest.mark.thorough
def test_the_demo_flags_what_is_unknown_and_can_be_run_again_with_its_page(
    noneof, tmp_path, monkeypatch
):
    opened = []
    monkeypatch.setattr("noneof.web.process.run", lambda workspace, *_: opened.append(workspace))
    assert [noneof("demo", "--workspace", "--out", tmp_path).code for _ in range(2)] == [0, 0]
    labels = [item.verdict.label for item in reversed(opened[-1].items())]
    assert (len(labels), labels[:7]) == (
        20,
        ["delivery", "repair", "payment", "account", None, None, None],
    )


def test_a_banner_in_any_words_is_ignored_once_it_recurs_and_a_new_classs_wording_is_not(
    default, tmp_path
):
    banner = "Usikker avsender. Stopp og tenk deg om, lenker kan skade maskinen din."
    workspace = Workspace.create(tmp_path / "w", detector=default)
    workspace.add([f"{banner}\n\n{text}" for text in TEXTS[::5]])
    workspace.add(
        [f"The nightly backup has failed on this host.\n\nserver {'x' * n}" for n in range(1, 20)]
    )
    asked = [f"{banner}\n\n{TEXTS[1]}", "The nightly backup has failed on this host.\n\nserver y"]
    assert default.predict(asked)[0].status == "unknown"
    assert workspace.learn() == 2
    read = [each.read_text for each in Detector.load(tmp_path / "w").explain(asked)]
    assert (read[0], "backup" in read[1]) == (default.explain(TEXTS[1])[0].read_text, True)


def test_a_polite_or_hasty_customer_gets_the_same_verdict(default):
    plain, *styled = default.predict(
        [
            "the courier left my parcel at the wrong address",
            "Dear team,\nThe courier left my parcel at the wrong address.\n\nKind regards,\nAda Obi",
            "THE COURIER LEFT MY PARCEL AT THE WRONG ADDRESS!!",
        ]
    )
    same_verdicts(styled, [plain] * 2)
    assert plain.label == "delivery"


def test_the_default_rounds_to_8_bits_and_stays_close_on_short_and_long_texts(default):
    # Of the exact one only the vectors count, and a calibration set spares it the folds.
    rounded, exact = default, Detector(precision="float32").fit(*FEW, calibration=TEXTS[1::4])
    assert 'precision = "int8"' in rounded.to_toml()
    texts = [" ".join(TEXTS[:count]) for count in (1, 2, 3, 8, 25)]
    ours, theirs = (
        unit_length(judged(d, map(Example, "abcde", texts)).features.vectors)
        for d in (rounded, exact)
    )
    assert np.vecdot(ours, theirs).min() > 0.995
    same_verdicts([rounded.predict(text)[0] for text in texts], rounded.predict(texts))


@pytest.mark.parametrize("settings", [{"passes": "dropout"}, {"runtime": "pytorch"}])
def test_the_default_does_not_round_what_runs_on_pytorch(settings):
    detector = Detector(scorer="knn", **settings).fit(*FEW)
    assert 'precision = "float32"' in detector.to_toml()


def test_other_languages_under_the_english_model_get_a_notice(caplog):
    foreign = [
        "Wo ist mein Paket?",
        "Mon colis n'est pas arrivé",
        "¿Dónde está mi pedido?",
        "包裹还没有到",
    ]
    Detector(scorer="knn").fit(TEXTS, LABELS)
    assert "English" not in caplog.text
    Detector(scorer="knn").fit(TEXTS + foreign, LABELS + ["delivery"] * 4)
    assert "--model sentence-transformers/paraphrase-multilingual" in caplog.text


@needs_data
def test_awkward_files_get_the_right_rows(model, tmp_path):
    train = [write_pdf(tmp_path / f"{n}.pdf", [[text]]) for n, text in enumerate(TEXTS[::5])]
    documents = {"max_pages": 1, "vision_model": model("dinov2")}
    detector = Detector(model=model(), documents=documents).fit(train)
    expected = {
        "text layer": "crazyones-pdfa.pdf graph_ocred.pdf habibi.pdf issue-1054-example.pdf",
        "ocr": "aspect.pdf enormous.pdf g4-multi.tiff transparent_background_text.png "
        "truetype_font_nomapping.pdf vector.pdf",
        "none": "16bit.cropped.tif cmyk-image.pdf",
        None: "blank.pdf empty.pdf libreoffice-writer-password.pdf livecycle.pdf multipage.tiff",
    }
    for source, names in expected.items():
        verdicts = detector.predict([DATA / "awkward" / name for name in names.split()])
        assert {(v.text_source, v.status == "unreadable") for v in verdicts} == {
            (source, source is None)
        }


@needs_data
def test_a_rounded_vision_model_gives_a_page_one_verdict_alone_and_in_a_batch():
    files = [row.path for row in random.Random(1).sample(suites.rows("pdfs/train"), 16)]
    documents = {"max_pages": 1, "ocr": "none"}
    detector = Detector(documents=documents, false_alarm=0.1, cache=False).fit(files[4:])
    assert 'precision = "int8"' in detector.to_toml()
    same_verdicts([detector.predict([file])[0] for file in files[:4]], detector.predict(files[:4]))


def test_the_default_does_not_round_another_vision_model(model):
    choices = Choices(None, {"documents": {"vision_model": model("vit")}})
    _, config, _ = settle(choices, [Example("a", path=Path("a.pdf"), label="letter")], "cpu")
    assert config.is_int8("text")
    assert not config.is_int8("image")
