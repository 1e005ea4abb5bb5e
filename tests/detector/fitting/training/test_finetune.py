import numpy as np
import pytest
import torch
import transformers as hf

from noneof import Detector
from noneof.detector.fitting.training import finetune
from noneof.detector.fitting.training.checkpoints import best_epoch, contenders, has_stalled
from noneof.detector.fitting.training.contrastive import contrastive_loss
from tests.samples import same_verdicts, write_pdf
from tests.tiny import LABELS, TEXTS

QUICK = {"epochs": 4, "patience": 4, "learning_rate": 2e-3, "batch_size": 8}


def history(*epochs):
    return [
        {"epoch": n, "accuracy": a, "loss": 1, "silhouette": s}
        for n, (a, s) in enumerate(epochs, 1)
    ]


def test_the_result_learns_and_is_an_ordinary_model_folder(model, tmp_path):
    training = QUICK | {"epochs": 12, "patience": 12, "learning_rate": 1e-3}
    detector = Detector(model=model(), finetune=True, training=training).fit(TEXTS, LABELS)
    detector.save(tmp_path / "d")
    predicted = [
        row["label"]
        for row in hf.pipeline("text-classification", str(tmp_path / "d" / "model"))(TEXTS)
    ]
    assert predicted == [verdict.closest for verdict in detector.predict(TEXTS)]
    assert np.mean(np.array(predicted) == LABELS) > 0.6


def test_a_documents_parts_train_together_and_are_saved(model, tmp_path):
    files = [write_pdf(tmp_path / f"{n}.pdf", [[text]]) for n, text in enumerate(TEXTS[::2])]
    parts = {"text": model(), "image": model("vit")}
    detector = Detector(
        model=parts["text"],
        documents={"vision_model": parts["image"]},
        finetune=True,
        training={"epochs": 1, "batch_size": len(files), "learning_rate": 1e-3},
    ).fit(files, LABELS[::2])
    transformers = detector._state.extractor.views[0].encoder.transformers

    def moved(part):
        before = hf.AutoModel.from_pretrained(parts[part]).embeddings.parameters()
        after = (
            p for name, p in transformers[part].network.named_parameters() if "embeddings" in name
        )
        return max((a - b).abs().max().item() for a, b in zip(after, before, strict=True))

    # Adam's first step moves a weight by its learning rate.
    assert [moved("text"), moved("image")] == pytest.approx([1e-3, 1e-3], rel=0.02)
    detector.save(tmp_path / "d")
    same_verdicts(Detector.load(tmp_path / "d").predict(files), detector.predict(files))


def test_the_contrastive_loss_takes_part_in_training_on_batches_of_classmates(model, monkeypatch):
    lonely = []

    def watched(embeddings, classes, temperature):
        lonely.append((classes.bincount() == 1).sum().item())
        return contrastive_loss(embeddings, classes, temperature)

    def scores(weight):
        training = QUICK | {"epochs": 1, "contrastive": weight}
        detector = Detector(model=model(), finetune=True, scorer="knn", training=training)
        return np.array(
            [v.score for v in detector.fit(TEXTS, LABELS).predict(["where is it", "my"])]
        )

    monkeypatch.setattr(finetune, "contrastive_loss", watched)
    assert np.abs(scores(1e-9) / scores(2.0) - 1).max() > 0.05
    assert np.mean(lonely) < 1


def test_a_killed_run_resumes_to_the_same_model(model, monkeypatch, caplog):
    def fit(**options):
        return Detector(model=model(), finetune=True, training=QUICK, seed=3, **options).fit(
            TEXTS, LABELS
        )

    unbroken, trained, usual = fit(cache=False), [], finetune._Trainer._train

    def train(self, rows, number):
        trained.append(number)
        if trained == [1, 2, 3]:
            raise KeyboardInterrupt
        usual(self, rows, number)

    monkeypatch.setattr(finetune._Trainer, "_train", train)
    with pytest.raises(KeyboardInterrupt):
        fit()
    for detector in (fit(), fit()):
        same_verdicts(detector.predict(TEXTS), unbroken.predict(TEXTS))
    assert trained == [1, 2, 3, 3, 4]
    assert "Resuming fine-tuning after epoch 2" in caplog.text


def test_calibration_rows_take_no_part_in_training_or_the_mask_search(model):
    def scores(calibration):
        passes = {"name": "ahm", "trials": 4, "count": 2}
        detector = Detector(
            model=model(), finetune=True, training={"epochs": 1}, passes=passes, cache=False
        )
        return [
            v.score for v in detector.fit(TEXTS, LABELS, calibration=calibration).predict(TEXTS[:9])
        ]

    assert scores([f"my order {n}" for n in range(20)]) == pytest.approx(
        scores([f"%{n}" for n in range(20)]), abs=1e-3
    )


def test_the_silhouette_picks_among_accurate_epochs():
    epochs = history((0.5, 0.9), (0.92, 0.3), (0.915, 0.5), (0.915, 0.4), (0.9, 0.8))
    assert best_epoch(epochs, 0.01)["epoch"] == 3
    assert contenders(epochs, 0.01) == {2, 3}
    assert [has_stalled(epochs[:count], 2) for count in range(1, 6)] == [
        False,
        False,
        False,
        True,
        True,
    ]


def test_the_contrastive_loss_matches_its_formula():
    rows, classes = np.random.default_rng(0).standard_normal((6, 5)), [0, 0, 0, 1, 1, 2]
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    odds = np.exp(unit @ unit.T / 0.2) * (1 - np.eye(6))
    terms = [
        -np.mean(
            [
                np.log(odds[i, j] / odds[i].sum())
                for j in range(6)
                if j != i and classes[j] == classes[i]
            ]
        )
        for i in range(5)
    ]
    assert contrastive_loss(torch.tensor(rows), torch.tensor(classes), 0.2).item() == pytest.approx(
        np.mean(terms)
    )
