"""Real tickets and articles: fitted on the first rows, and judged on the next, beside a plain peer.

python -m benchmarks.tickets [accuracy | peers | languages] [--suite NAME] [--validation] [--set K=V]

With --validation, none of the rows that are otherwise judged is used.
"""

import argparse
import json
import logging
import random
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from benchmarks import suites
from benchmarks.cached import judged
from noneof import Detector
from noneof.cli.options import settings_from
from noneof.detector.config.models import GRANITE_MODEL, TEXT_MODEL

# Each suite's rows, and how many of them are fitted on and judged.
TICKETS = {
    "bugs": (suites.bugs, 3000, 1500),
    "complaints": (suites.complaints, 1500, 900),
    "gnad": (lambda: suites.rows("gnad/articles"), 600, 428),
}


def parted(suite: str, validation: bool) -> tuple[list, list]:
    rows, fitted, asked = TICKETS[suite]
    if validation:
        fitted, asked = fitted * 2 // 3, fitted // 3
    return rows()[:fitted], rows()[fitted : fitted + asked]


def filed(wrong: np.ndarray, risks: np.ndarray, cap: float) -> float:
    """The largest share that any threshold files with at most so many of them wrong."""
    errors = np.cumsum(wrong[np.argsort(risks, kind="stable")]) / np.arange(1, len(wrong) + 1)
    return (np.flatnonzero(errors <= cap).max(initial=-1) + 1) / len(wrong)


def calibration_error(wrong: np.ndarray, risks: np.ndarray) -> float:
    """The mean gap between stated and true shares of errors, over ten equal bins."""
    bins = np.array_split(np.argsort(risks), 10)
    return float(np.mean([abs(wrong[rows].mean() - risks[rows].mean()) for rows in bins]))


def mistakes(detector, found) -> np.ndarray:
    labels = [row.label for row in found.examples]
    return np.array(detector.classes)[found.closest] != np.array(labels)


def plain_peer():
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True)
    return make_pipeline(make_union(words, letters), LinearSVC(C=0.5))


def accuracy(suite: str, validation: bool, settings: dict) -> None:
    train, test = parted(suite, validation)
    detector = Detector(**settings).fit(train)
    found = judged(detector, test)
    wrong, doubts = mistakes(detector, found), 1 - found.probabilities.max(axis=1)
    print(
        f"{suite}: accuracy {1 - wrong.mean():.1%} (fit expected {detector.summary()['accuracy']:.1%}), "
        f"filed {filed(wrong, doubts, 0.1):.1%} by confidence and {filed(wrong, found.risks, 0.1):.1%} "
        f"by risk, calibration error {calibration_error(wrong, doubts):.1%}",
        flush=True,
    )


def peers(suite: str, validation: bool, settings: dict) -> None:
    """Each is timed from the texts to a fitted model, with nothing cached."""
    train, test = parted(suite, validation)
    texts, labels = [row.text for row in train], [row.label for row in train]
    asked, truth = [row.text for row in test], np.array([row.label for row in test])

    def show(name: str, answers: list, sureness: list, fitting: float, asking: float) -> None:
        wrong = np.array(answers) != truth
        print(
            f"{suite}, {name}: accuracy {1 - wrong.mean():.1%}, "
            f"filed {filed(wrong, -np.array(sureness), 0.1):.1%}, "
            f"fit {fitting:.0f} s, {len(asked) / asking:.0f} texts a second",
            flush=True,
        )

    detector, fitting = timed(Detector(**settings, cache=False).fit, train)
    verdicts, asking = timed(detector.predict, asked)
    show("noneof", [v.closest for v in verdicts], [v.confidence for v in verdicts], fitting, asking)
    peer, fitting = timed(plain_peer().fit, texts, labels)
    outputs, asking = timed(peer.decision_function, asked)
    margins = np.diff(np.sort(outputs, axis=1))[:, -1]
    show("the plain peer", peer.classes_[outputs.argmax(axis=1)], margins, fitting, asking)
    model = detector.summary()["views"][0]["model"]
    with tempfile.TemporaryDirectory() as folder:
        task, answers = Path(folder, "task.json"), Path(folder, "answers.json")
        task.write_text(
            json.dumps({"texts": texts, "labels": labels, "asked": asked, "model": model})
        )
        for name in ("fasttext", "setfit"):
            program = ".venv-classifiers/bin/python", "-P", "benchmarks/classifiers.py", name
            subprocess.run([*program, task, answers], check=True, stdout=subprocess.DEVNULL)
            show(name, *json.loads(answers.read_text()))


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def languages(suite: str, validation: bool, settings: dict) -> None:
    """The requests are translations of each other, so each language gives other rows."""
    names = suite.split("+")
    pool = [
        row for n, name in enumerate(names) for row in suites.rows(f"xsid/{name}")[n :: len(names)]
    ]
    pool, labels = random.Random(0).sample(pool, len(pool)), sorted({row.label for row in pool})
    topics, figures = (
        sorted({row.label.partition("/")[0] for row in pool}),
        ("accuracy", "auroc", "unknowns_caught", "false_alarms"),
    )
    models = {
        "default": {},
        **{name: {"model": name} for name in (GRANITE_MODEL, TEXT_MODEL)},
    }
    for name, model in models.items():
        results = []
        for draw in range(3):
            out = {label for label in labels if label.partition("/")[0] in topics[draw::3]}
            parts = (pool[:330], pool[330:500]) if validation else (pool[:500], pool[500:])
            task = suites.held_out(suite, *parts, out, whole=True)
            detector = Detector(**settings | model).fit(task.train)
            results.append(detector.evaluate(task.known, unknown=task.unknown))
        means = (f"{key} {np.mean([each[key] for each in results]):.1%}" for key in figures)
        print(f"{suite}, {name}:", ", ".join(means), flush=True)


PARTS = {
    accuracy: list(TICKETS),
    peers: list(TICKETS),
    languages: ["de+it+en", "zh"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[part.__name__ for part in PARTS])
    parser.add_argument("--suite", nargs="+")
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--set", action="append", help="a detector setting, as KEY=VALUE")
    arguments = parser.parse_args()
    logging.getLogger("noneof").setLevel(logging.ERROR)
    for part, names in PARTS.items():
        for name in names if part.__name__ in arguments.parts else ():
            if name in (arguments.suite or names):
                part(name, arguments.validation, settings_from({}, arguments.set))


if __name__ == "__main__":
    main()
