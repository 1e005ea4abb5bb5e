"""fastText or SetFit on real tickets. It runs in the peers' environment, for `benchmarks.tickets`.

python benchmarks/classifiers.py fasttext|setfit TASK.json ANSWERS.json
"""

import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1"}
# SetFit's own default is every pair of rows, which takes weeks on two cores.
SETFIT_STEPS = 100
SETFIT_TOKENS = 128


def fasttext(task: dict, folder: Path):
    """With the epochs, rate and pairs of words that its tutorial arrives at."""
    import fasttext

    def line(text: str) -> str:
        return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))

    classes = sorted(set(task["labels"]))
    rows = zip(task["labels"], task["texts"], strict=True)
    (file := folder / "train.txt").write_text(
        "".join(f"__label__{classes.index(label)} {line(text)}\n" for label, text in rows)
    )
    model = fasttext.train_supervised(
        str(file), epoch=25, lr=1.0, wordNgrams=2, thread=os.cpu_count(), verbose=0
    )

    def predict(texts: list[str]):
        names, chances = model.predict([line(text) for text in texts])
        labels = [classes[int(name.removeprefix("__label__"))] for (name,) in names]
        return labels, [float(chance) for (chance,) in chances]

    return predict


def setfit(task: dict, folder: Path):
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    classes = sorted(set(task["labels"]))
    model = SetFitModel.from_pretrained(task["model"])
    model.model_body.max_seq_length = SETFIT_TOKENS
    arguments = TrainingArguments(
        str(folder), max_steps=SETFIT_STEPS, num_iterations=1, save_strategy="no", report_to="none"
    )
    rows = {"text": task["texts"], "label": [classes.index(label) for label in task["labels"]]}
    Trainer(model, arguments, Dataset.from_dict(rows)).train()

    def predict(texts: list[str]):
        chances = model.predict_proba(texts, as_numpy=True)
        return [classes[n] for n in chances.argmax(axis=1)], chances.max(axis=1).tolist()

    return predict


if __name__ == "__main__":
    name, question, answer = sys.argv[1:]
    task, start = json.loads(Path(question).read_text()), time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        predict = {"fasttext": fasttext, "setfit": setfit}[name](task, Path(folder))
    fitted = time.perf_counter()
    labels, sureness = predict(task["asked"])
    seconds = [fitted - start, time.perf_counter() - fitted]
    Path(answer).write_text(json.dumps([labels, sureness, *seconds]))
