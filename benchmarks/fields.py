"""Several fields, tags and context, beside the plain peer and the recipe of paperless-ngx 3.0.

python -m benchmarks.fields [accuracy | tags | streams | speed] [--seeds 0 1 2 3 4]
"""

import argparse
import gzip
import json
import logging
import random
import tempfile
import time
from contextlib import nullcontext
from statistics import median

import numpy as np
import pandas
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.cached import always_cached
from benchmarks.suites import DATA
from benchmarks.tickets import filed, plain_peer
from noneof import Detector, Workspace

CONTEXT = ["reporter", "hardware", "os"]


def table(name: str) -> pandas.DataFrame:
    with gzip.open(DATA / f"{name}.jsonl.gz") as file:
        return pandas.DataFrame(map(json.loads, file))


def bugs() -> pandas.DataFrame:
    rows = table("bugs/xamarin").merge(table("bugs/context"), on="id")
    texts = (rows["title"].str.strip() + "\n\n" + rows["body"].str.strip()).str.strip()
    return rows.assign(text=texts)[["text", "label", "component", *CONTEXT]]


def complaints() -> pandas.DataFrame:
    rows = table("complaints/cfpb")
    return rows[rows["date"].between("2017-05", "2023-08")][["text", "label", "issue"]]


def archives_recipe():
    """Without its stemming."""
    words = CountVectorizer(ngram_range=(1, 2), min_df=0.01)
    return make_pipeline(words, MLPClassifier(tol=0.01, random_state=0))


def scores(peer, texts) -> np.ndarray:
    is_linear = hasattr(peer, "decision_function")
    return peer.decision_function(texts) if is_linear else peer.predict_proba(texts) - 0.5


def show(name: str, answers, risks, truth) -> None:
    wrong = np.array(answers) != np.array(truth)
    print(
        f"{name}: accuracy {1 - wrong.mean():.1%}, filed {filed(wrong, np.array(risks), 0.1):.1%}",
        flush=True,
    )


def accuracy(_) -> None:
    for suite, rows, count, asked, second in (
        ("bugs", bugs(), 3000, 1500, "component"),
        ("complaints", complaints(), 1500, 900, "issue"),
    ):
        train, test, fields = rows[:count], rows[count : count + asked], ["label", second]
        ways = {"one field": {"label_column": "label"}, "two fields": {"label_column": fields}}
        ways |= (
            {"with context": {"label_column": fields, "context_column": CONTEXT}}
            if suite == "bugs"
            else {}
        )
        for way, columns in ways.items():
            verdicts = Detector().fit(train, text_column="text", **columns).predict(test)
            for field in fields[: 1 + (way != "one field")]:
                own = [each.of(field) for each in verdicts]
                show(
                    f"{suite}, {field}, {way}",
                    [v.closest for v in own],
                    [v.risk for v in own],
                    test[field],
                )
            if suite == "bugs":
                is_new = ~test["reporter"].isin(train["reporter"])
                flagged = np.array([each.status == "unknown" for each in verdicts])[is_new]
                print(
                    f"  false alarms for the {len(flagged)} of new reporters: {flagged.mean():.1%}"
                )
        for field in fields:
            for name, peer in (
                ("the plain peer", plain_peer()),
                ("the archive's recipe", archives_recipe()),
            ):
                outputs = scores(peer.fit(train["text"], train[field]), test["text"])
                margins = np.diff(np.sort(outputs, axis=1))[:, -1]
                show(
                    f"{suite}, {field}, {name}",
                    peer.classes_[outputs.argmax(axis=1)],
                    -margins,
                    test[field],
                )


def tags(_) -> None:
    rows = table("nlupp/banking")
    train, test = (
        rows[side][["text", "labels"]] for side in (rows["fold"] < 16, rows["fold"] >= 16)
    )
    print("noneof:", Detector().fit(train, tags_column="labels").evaluate(test)["fields"]["labels"])
    marking = MultiLabelBinarizer().fit(rows["labels"])
    (words, svm), truth = plain_peer(), marking.transform(test["labels"]) > 0
    peers = {
        "the plain peer": make_pipeline(words, OneVsRestClassifier(svm)),
        "the archive's recipe": archives_recipe(),
    }
    for name, peer in peers.items():
        outputs = scores(peer.fit(train["text"], marking.transform(train["labels"])), test["text"])
        put, found = outputs > 0, np.cumsum(truth.ravel()[np.argsort(-outputs.ravel())])
        within = found[found >= 0.95 * np.arange(1, len(found) + 1)].max() / truth.sum()
        print(
            f"{name}: micro-F1 {2 * (put & truth).sum() / (put.sum() + truth.sum()):.1%}, found at 5% "
            f"wrong {within:.1%}, whole sets {(put == truth).all(axis=1).mean():.1%}"
        )


def replay(rows: pandas.DataFrame, first: int, a_day: int, seed: int, **settings) -> str:
    """A careful clerk answers what is asked, and the workspace learns each evening."""
    with tempfile.TemporaryDirectory() as folder:
        workspace, came = (
            Workspace.create(folder, data=rows[:first], text_column="text", seed=seed, **settings),
            [],
        )
        for start in range(first, len(rows), a_day):
            today = rows[start : start + a_day]
            items = workspace.add(list(today["text"]))
            truth = {
                item.id: row for item, row in zip(items, today.to_dict("records"), strict=True)
            }
            while asked := workspace.pending(a_day):
                workspace.answer(
                    {e.id: {field: truth[e.id][field] for field in e.questions} for e in asked}
                )
            came += [(item.labels, truth[item.id]) for item in items if not item.copy_of]
            workspace.learn()
        said = []
        for field, own in workspace.status()["fields"].items():
            done = [
                (np.ravel(put[field]), np.ravel(row[field]))
                for put, row in came
                if put[field] is not None
            ]
            wrong = [each not in right for put, right in done for each in put]
            said.append(
                f"{field}: filed {len(done) / len(came):.1%}, {np.mean(wrong or [0]):.2%} wrong "
                f"(status: {own['misfiled']['low']:.1%} to {own['misfiled']['high']:.1%})"
            )
            if "missed" in own:
                missed = np.mean([each not in put for put, right in done for each in right])
                said.append(
                    f"missed {missed:.1%} (status: {own['missed']['low']:.1%} to {own['missed']['high']:.1%})"
                )
    return "; ".join(said)


def streams(seeds) -> None:
    for seed in seeds:
        requests = table("nlupp/banking").sample(frac=1, random_state=seed)
        print(
            f"nlupp, seed {seed}:",
            replay(requests, 500, 100, seed, tags_column="labels"),
            flush=True,
        )
        settings = {"label_column": ["label", "component"], "max_error": 0.1}
        print(
            f"bugs-stream, seed {seed}:",
            replay(bugs()[3000:10_000], 1000, 200, seed, **settings),
            flush=True,
        )


def speed(_) -> None:
    """The two workspaces take turns. Each round adds 200 new bug reports, and learns all their answers."""
    rows, times = bugs()[:3000], {}
    with tempfile.TemporaryDirectory() as folder:
        ways = {"one field": ["label"], "three fields": ["label", "component", "os"]}
        workspaces = {
            way: Workspace.create(
                f"{folder}/{way}", data=rows[:2000], text_column="text", label_column=fields
            )
            for way, fields in ways.items()
        }
        for start in range(2000, len(rows), 200):
            today = rows[start : start + 200]
            for way in random.Random(start).sample(list(ways), 2):
                # Another word before each text keeps it out of the cache.
                texts, began = (
                    [f"{len(way)}{time.time_ns()} {text}" for text in today["text"]],
                    time.perf_counter(),
                )
                items = workspaces[way].add(texts)
                times.setdefault((way, "add"), []).append(time.perf_counter() - began)
                answers = today[ways[way]].to_dict("records")
                workspaces[way].answer(
                    {item.id: own for item, own in zip(items, answers, strict=True)}
                )
                began = time.perf_counter()
                workspaces[way].learn()
                times.setdefault((way, "learn"), []).append(time.perf_counter() - began)
    for step in ("add", "learn"):
        one, three = (median(times[way, step]) for way in ways)
        print(
            f"{step}: {one:.2f} s with one field, {three:.2f} s with three, {three / one:.2f} times"
        )


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, tags, streams, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    arguments = parser.parse_args()
    logging.getLogger("noneof").setLevel(logging.ERROR)
    for name in arguments.parts:
        with nullcontext() if name == "speed" else always_cached():
            parts[name](arguments.seeds)


if __name__ == "__main__":
    main()
