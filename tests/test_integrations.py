import copy
import io
import pickle
import shutil

import huggingface_hub
import numpy as np
import pandas as pd
import polars as pl
import pytest
import transformers as hf
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from noneof import Detector, NoneofError, to_frame
from noneof.sklearn import NoneofClassifier
from tests.inputs.test_inbox import mail
from tests.samples import blobs, same_verdicts
from tests.tiny import LABELS, TEXTS


def test_in_a_scikit_learn_pipeline():
    classifier = NoneofClassifier(settings={"scorer": "knn"})
    pipeline = make_pipeline(FunctionTransformer(lambda frame: frame[["text"]]), classifier)
    assert cross_val_score(pipeline, pd.DataFrame({"text": TEXTS}), LABELS, cv=2).min() > 0.7


@pytest.mark.parametrize(("labels", "reject"), [(LABELS, "unknown"), (np.arange(120) // 24, -1)])
def test_the_reject_label(model, labels, reject):
    classifier = NoneofClassifier(settings={"model": model()}).fit(TEXTS, labels)
    assert classifier.predict([TEXTS[0], "7 " * 60, ""]).tolist() == [labels[0], reject, reject]


def test_from_a_transformers_pipeline_which_stays_as_it_was(model):
    pipeline = hf.pipeline("text-classification", model("distilbert", ("no", "yes")))
    before = pipeline(TEXTS)
    detector = Detector.from_pipeline(pipeline, passes="random-ahm").fit(
        TEXTS[::2], calibration=TEXTS[1::2]
    )
    assert [v.confidence for v in detector.predict(TEXTS)] == pytest.approx(
        [row["score"] for row in before], abs=1e-4
    )
    assert pipeline(TEXTS) == before


def test_verdicts_as_a_data_frame(detector):
    frame = to_frame(detector.predict([TEXTS[0], ""]))
    assert frame["status"].tolist() == ["known", "unreadable"]
    assert list(to_frame([])) == list(frame)


def test_loading_by_repository_name(saved, detector, tmp_path, monkeypatch):
    # The hub's cache holds links to blobs.
    blobs, snapshot = shutil.copytree(saved, tmp_path / "blobs"), tmp_path / "snapshots" / "abc"
    for file in (path for path in blobs.rglob("*") if path.is_file()):
        (link := snapshot / file.relative_to(blobs)).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)
    monkeypatch.setattr(
        huggingface_hub, "snapshot_download", lambda name, **_: {"team/shop": snapshot}[name]
    )
    same_verdicts(Detector.load("team/shop").predict(TEXTS), detector.predict(TEXTS))


def test_a_fitted_detector_is_pickled_and_copied_whole(detector):
    for other in (pickle.loads(pickle.dumps(detector)), copy.deepcopy(detector)):
        same_verdicts(other.predict(TEXTS), detector.predict(TEXTS))
        assert other.update(["one more"], LABELS[:1]).summary()["rows"] == len(TEXTS) + 1


@pytest.mark.thorough
def test_in_a_parallel_grid_search(model):
    # On vectors the other processes need not import PyTorch. A search on texts runs in this one.
    for classifier, rows, jobs in [
        (NoneofClassifier(), blobs(rows=30)[:2], 2),
        (NoneofClassifier(settings={"model": model(), "scorer": "knn"}), (TEXTS, LABELS), 1),
    ]:
        grid = {"false_alarm": [0.05, 0.9]}
        search = GridSearchCV(classifier, grid, cv=2, n_jobs=jobs, error_score="raise").fit(*rows)
        assert pickle.loads(pickle.dumps(search)).best_estimator_.false_alarm == 0.05


def test_a_data_frame_gets_advice_in_pythons_words(model, detector):
    frame = pd.DataFrame({"text": TEXTS, "note": "", "desk": LABELS})
    assert len(Detector(model=model()).fit(frame, LABELS).classes) == 5
    with pytest.raises(NoneofError, match="label_column="):
        Detector(model=model()).fit(frame)
    with pytest.raises(NoneofError, match="Give one share"):
        detector.predict(frame, false_alarm={"a": 0.2})
    with pytest.raises(TypeError, match="text_colum"):
        detector.predict(frame, text_colum="text")


def test_python_writes_what_the_command_does(detector, saved, noneof, tmp_path):
    (table := tmp_path / "t.csv").write_text("a,b\nmy parcel,x\n,y\n")
    counts = detector.write(table, ["7 " * 60], text_column="a", out=tmp_path / "python.csv")
    noneof(
        "predict",
        saved,
        table,
        "--text",
        "7 " * 60,
        "--text-column",
        "a",
        "--out",
        tmp_path / "command.csv",
    )
    assert (tmp_path / "python.csv").read_text() == (tmp_path / "command.csv").read_text()
    assert (counts["known"] + counts["unknown"], counts["unreadable"]) == (2, 1)
    assert repr(detector).startswith("Detector(120 rows of text, 5 classes, model=")


def test_verdicts_join_a_frame_by_its_index(detector):
    frame = pd.DataFrame({"text": [TEXTS[0], TEXTS[-1]]}, index=[1, 0])
    verdicts = detector.predict(frame)
    joined = frame.join(to_frame(verdicts, index=frame.index)["label"])
    assert joined["label"].tolist() == [LABELS[0], LABELS[-1]]
    same_verdicts(detector.predict(pl.from_pandas(frame).lazy()), verdicts)
    with pytest.raises(NoneofError, match="2 verdicts, but the index has 1"):
        to_frame(verdicts, index=[7])


def test_a_file_may_be_bytes_or_a_stream(detector):
    content = mail(TEXTS[0]).as_bytes()
    read = [*detector.explain([content, TEXTS[0].encode()]), *detector.explain(io.BytesIO(content))]
    assert [each.read_text for each in read] == [TEXTS[0]] * 3


def test_a_list_of_one_label_is_a_class(model):
    lists = [[label] for label in LABELS]
    assert Detector(model=model()).fit(TEXTS, lists).classes == sorted(set(LABELS))
