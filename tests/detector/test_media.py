"""Detectors on documents, pictures and speech, with tiny models."""

import pytest
import soundfile
from PIL import Image

from noneof import Detector, NoneofError
from noneof.inputs.example import Example
from tests import samples
from tests.samples import same_verdicts, thorough, write_pdf
from tests.tiny import LABELS, TEXTS

STRANGE = ["777 ### 000 ^^^ 999 777 ### 000 ^^^ 999 777 ### 000 ^^^ 999"] * 30
# Repeated lines look like a faulty text layer, which would be checked by OCR.
AS_STATED = {"tidy": False}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two classes of two-page PDFs."""
    root = tmp_path_factory.mktemp("pdfs")
    for number in range(0, 48, 2):
        pages = [[TEXTS[n]] * (2 if LABELS[n] == "refund" else 9) for n in (number, number + 1)]
        write_pdf(root / LABELS[number] / f"{number}.pdf", pages)
    return root


def settings(model, family, **documents):
    vision = {"vision_model": model("dinov2"), "image_size": 32} if family == "bert" else {}
    few_patches = {"input_size": 64} if family == "layoutlmv3" else {}
    return {"model": model(family, **few_patches), "documents": vision | documents}


def test_one_verdict_a_file_names_its_strangest_page(model, folder, tmp_path):
    detector = Detector(**settings(model, "bert", max_pages=3, **AS_STATED)).fit(folder)
    usual = [TEXTS[0]] * 9
    mixed = write_pdf(tmp_path / "mixed.pdf", [usual, [], STRANGE, usual, usual])
    (tmp_path / "empty.pdf").touch()
    (tmp_path / "letter.docx").write_text("x")
    inputs = [
        folder / "refund" / "24.pdf",
        mixed,
        tmp_path / "empty.pdf",
        tmp_path / "letter.docx",
        "text",
    ]
    known, strange, *bad = detector.predict(inputs)
    assert (known.label, known.pages_read, known.text_source) == ("refund", 2, "text layer")
    assert (strange.status, strange.page, strange.pages_read, strange.truncated) == (
        "unknown",
        3,
        3,
        True,
    )
    assert [verdict.status for verdict in bad] == ["unreadable"] * 3
    assert detector.summary()["calibration_rows"] == 24


def test_the_page_as_the_unit(model, folder, tmp_path):
    detector = Detector(**settings(model, "bert", per_page=True, **AS_STATED)).fit(folder)
    folds = detector._state.evidence.rows.folds
    assert len(folds) == 48
    assert (folds[0::2] == folds[1::2]).all()
    verdicts = detector.predict([write_pdf(tmp_path / "a.pdf", [[TEXTS[0]] * 9, [], STRANGE])])
    assert [(v.page, v.status) for v in verdicts] == [
        (1, "known"),
        (2, "unreadable"),
        (3, "unknown"),
    ]


@pytest.mark.parametrize("finetune", [thorough(False), True])
@pytest.mark.parametrize("family", ["bert", "layoutlmv3", thorough("lilt"), thorough("layoutlm")])
def test_document_encoders_mask_train_save_and_load(model, folder, tmp_path, family, finetune):
    views = [{"pooling": "avg-avg", "scorer": "mahalanobis"}, {"pooling": "cls", "scorer": "vim"}]
    extra = (
        {
            "finetune": True,
            "training": {"epochs": 6, "patience": 6, "batch_size": 2, "learning_rate": 1e-3},
        }
        if finetune
        else {}
    )
    passes = {"name": "ahm", "trials": 2, "count": 2}
    detector = Detector(
        families=False,
        **settings(model, family, **AS_STATED),
        text={"max_windows": 1},
        **extra,
        passes=passes,
        views=views,
        false_alarm=0.2,
    )
    detector.fit(folder).save(tmp_path / "d")
    (view, _), files = detector._state.extractor.views, sorted(folder.glob("*/*"))[::6]
    assert set(view.passes[0].gates) == ({"text", "image"} if family == "bert" else {"joint"})
    loaded = Detector.load(tmp_path / "d")
    same_verdicts([loaded.predict([file])[0] for file in files], detector.predict(files), 1e-3)
    if finetune:
        first, *later = detector.summary()["views"][0]["training"]["epochs"]
        assert min(epoch["loss"] for epoch in later) < first["loss"]


@pytest.mark.parametrize("family", ["bert", "layoutlmv3"])
def test_words_boxes_and_pixels_each_reach_the_score(model, folder, tmp_path, family):
    detector = Detector(**settings(model, family, **AS_STATED)).fit(folder)
    for seed in (0, 1):
        samples.noise_image(seed).save(tmp_path / f"{seed}.png")
    usual = {
        "path": tmp_path / "0.png",
        "words": ("my", "card"),
        "boxes": ((0, 0, 90, 40), (99, 0, 200, 40)),
    }
    changes = [
        {},
        {"words": ("my", "bike")},
        {"boxes": ((0, 500, 90, 540),) * 2},
        {"path": tmp_path / "1.png"},
    ]
    verdicts = detector.predict([Example("1", **usual | change) for change in changes])
    assert {verdict.text_source for verdict in verdicts} == {"supplied"}
    assert min(abs(verdict.score - verdicts[0].score) for verdict in verdicts[1:]) > 1e-3


def test_folders_of_pictures(model, tmp_path):
    for number in range(24):
        colour = "red" if number % 2 else "blue"
        (tmp_path / "data" / colour).mkdir(parents=True, exist_ok=True)
        picture = Image.blend(Image.new("RGB", (40, 40), colour), samples.noise_image(number), 0.1)
        picture.save(tmp_path / "data" / colour / f"{number}.png")
    Image.new("RGB", (90, 60), "green").save(tmp_path / "green.jpg")
    (tmp_path / "bad.png").write_text("no picture")
    Detector(model=model("vit"), passes="random-ahm").fit(tmp_path / "data").save(tmp_path / "d")
    files = [tmp_path / name for name in ("data/red/1.png", "green.jpg", "bad.png")]
    verdicts = Detector.load(tmp_path / "d").predict(files)
    assert [(v.status, v.label) for v in verdicts] == [
        ("known", "red"),
        ("unknown", None),
        ("unreadable", None),
    ]


@pytest.mark.parametrize("finetune", [False, True])
def test_folders_of_sound(model, tmp_path, finetune):
    for number in range(24):
        name, hertz = ("low", 200 + number / 20) if number % 2 else ("high", 2000 + number / 20)
        (tmp_path / "data" / name).mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / "data" / name / f"{number}.wav", samples.tone(hertz), 16_000)
    soundfile.write(
        tmp_path / "low.flac", samples.tone(200.5, rate=44_100)[:, None].repeat(2, 1), 44_100
    )
    soundfile.write(tmp_path / "other.wav", samples.tone(5321), 16_000)
    soundfile.write(tmp_path / "silent.wav", samples.tone(0), 16_000)
    training = {"training": {"epochs": 4, "batch_size": 2}} if finetune else {}
    detector = Detector(model=model("wav2vec2"), finetune=finetune, false_alarm=0.2, **training)
    detector.fit(tmp_path / "data").save(tmp_path / "d")
    files = [tmp_path / name for name in ("low.flac", "other.wav", "silent.wav")]
    low, other, silent = Detector.load(tmp_path / "d").predict(files)
    assert (low.closest, other.status, silent.status) == ("low", "unknown", "unreadable")
    with pytest.raises(NoneofError, match="a speech model, such as"):
        Detector(model=model()).fit(tmp_path / "data")
