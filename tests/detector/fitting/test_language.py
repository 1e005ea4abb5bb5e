"""Rows in other languages get the multilingual model. A tiny one stands in; the floors run the real one."""

import pytest

from noneof import Detector
from noneof.detector.config.models import TEXT_MODEL
from noneof.detector.fitting import language
from tests.tiny import LABELS, TEXTS

# Model-written.
GERMAN = [
    f"{start} {end}"
    for start in ("Mein Paket ist", "Die Lieferung ist leider", "Unsere Bestellung ist wieder")
    for end in ("nicht angekommen", "beschädigt worden", "zu spät gekommen", "verschwunden")
]
MIXED = TEXTS[::3] + GERMAN, LABELS[::3] + ["delivery"] * len(GERMAN)


@pytest.mark.parametrize("case", ["left open", "named", "out of reach"])
def test_the_model_follows_the_language_unless_it_cannot(model, monkeypatch, caplog, case):
    other = "no such model" if case == "out of reach" else str(model("xlm-roberta"))
    monkeypatch.setattr(language, "MULTILINGUAL_MODEL", other)
    detector = Detector(model=TEXT_MODEL if case == "named" else None, scorer="knn").fit(*MIXED)
    assert detector.summary()["models"] == [other if case == "left open" else TEXT_MODEL]
    notice = {
        "left open": "so the model is",
        "named": "Try --model",
        "out of reach": "neither a folder",
    }
    assert notice[case] in caplog.text


def test_predict_says_when_a_language_was_not_learned(saved, caplog):
    detector = Detector.load(saved)
    detector.predict(TEXTS + ["7 " * n for n in range(30, 60)])
    assert "language" not in caplog.text
    detector.predict(TEXTS[:20] + GERMAN)
    assert "did not learn, such as 'de'. It learned 'en'" in caplog.text
    caplog.clear()
    taught = detector.update(
        [f"{text}, {n}mal" for n in ("zwei", "drei") for text in GERMAN], ["delivery"] * 24
    )
    taught.predict([f"{text} {'7 ' * 40}" for text in GERMAN])
    assert "did not learn" not in caplog.text
