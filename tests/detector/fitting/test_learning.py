"""Learning from "other" rows, corrections and traffic. benchmarks/floors.py has how well."""

import random

import numpy as np
import pytest

from noneof import Detector, NoneofError
from tests.samples import write_pdf
from tests.tiny import LABELS, TEXTS


def test_a_new_label_wins_to_and_from_other(detector, noneof, saved, tmp_path, caplog):
    text, new = TEXTS[0], next(label for label in LABELS if label != LABELS[0])
    moved = detector.update([text], [new])
    assert "Changed the label of 1 row(s)" in caplog.text
    dropped = moved.update([text], ["other"], unknown_label="other")
    dropped.save(tmp_path / "d")
    back = Detector.load(tmp_path / "d").update([text], LABELS[:1])
    labels = [each.predict([text])[0].label for each in (moved, dropped, back)]
    assert labels == [new, None, LABELS[0]]
    assert back.summary()["rows"] == detector.summary()["rows"]


def test_documents_learn_from_other_files(model, tmp_path):
    def files(name, texts):
        return [write_pdf(tmp_path / f"{name}{n}.pdf", [[text]]) for n, text in enumerate(texts)]

    other = files("other", [f"{text} zq xj" * 2 for text in TEXTS[1:41:4]])
    known = files("known", TEXTS[::4])
    detector = Detector(model=model(), documents={"vision_model": model("vit")}).fit(
        known, LABELS[::4]
    )
    better = detector.update(other[:7], ["other"] * 7, unknown_label="other")
    before, after = ([v.score for v in each.predict(other[7:])] for each in (detector, better))
    assert np.mean(after) > np.mean(before) + 1
    assert {verdict.status for verdict in better.predict(other[:7])} == {"unknown"}


def test_the_adapt_command_says_what_it_found(noneof, saved, detector, tmp_path):
    rng = random.Random(0)
    junk = ["".join(rng.choices("#%&zq ", k=40)) for _ in range(60)]
    (tmp_path / "inbox.txt").write_text("\n".join(junk))
    run = noneof("adapt", saved, tmp_path / "inbox.txt", "--out", tmp_path / "d")
    assert (run.code, "It now flags" in run.out) == (0, True)
    assert Detector.load(tmp_path / "d").summary() == detector.adapt(junk).summary()
    with pytest.raises(NoneofError, match="needs 20 distinct inputs"):
        detector.adapt(TEXTS)
