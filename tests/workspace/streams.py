"""Workspaces at work, on vectors or on the tiny model's texts."""

import functools
import sqlite3
from contextlib import closing, contextmanager

import numpy as np

from noneof import Detector, Workspace
from noneof.workspace.ledger.database import Database
from tests.tiny import LABELS, TEXTS

NAMES = ["invoice", "letter", "order", "claim", "poem"]
CENTRES = 1.1 * np.random.default_rng(0).standard_normal((len(NAMES), 16))


def draw(count, seed, names=NAMES[:4]):
    rng = np.random.default_rng(seed)
    classes = rng.integers(len(names), size=count)
    return CENTRES[classes] + rng.standard_normal((count, 16)), [names[n] for n in classes]


@functools.cache
def vector_detector():
    return Detector().fit(*draw(240, 1000))


def day(workspace, seed, count=200, names=NAMES[:4], answering=True):
    """The items as they were judged, and the truth by id."""
    vectors, labels = draw(count, seed, names)
    items = workspace.add(vectors)
    truth = {item.id: label for item, label in zip(items, labels, strict=True)}
    while answering and (asked := [item for item in workspace.pending(10**6) if item.id in truth]):
        workspace.answer({item.id: truth[item.id] for item in asked})
    return items, truth


def on_vectors(path, **settings):
    """It has had its first day, and so files."""
    workspace = Workspace.create(path, detector=vector_detector(), **settings)
    day(workspace, 0)
    return workspace


def on_texts(path, detector, **settings):
    workspace = Workspace.create(
        path, detector=detector, **{"max_error": 0.5, "audit": 0.001} | settings
    )
    items = workspace.add([f"{text} now" for text in TEXTS[::4]])
    workspace.answer({item.id: label for item, label in zip(items, LABELS[::4], strict=True)})
    return workspace


def edit_settings(folder, **values):
    file = folder / "workspace.toml"
    kept = [line for line in file.read_text().splitlines() if line.split(" =")[0] not in values]
    file.write_text("\n".join([*(f"{key} = {value}" for key, value in values.items()), *kept]))


def holds(folder, text):
    """The files in which a text can be read."""
    return [f.name for f in folder.rglob("*") if f.is_file() and text.encode() in f.read_bytes()]


class Killed(BaseException):
    pass


def at_every_step(patch, die):
    """Calls `die` before and after each transaction, and wherever a file is made safe or moved."""
    writing = Database.writing

    @contextmanager
    def dying(database):
        connection = database._connection
        is_outermost, before = not connection.in_transaction, connection.total_changes
        with writing(database):
            yield
            if counts := is_outermost and database.path and connection.total_changes > before:
                die()
        if counts:
            die()

    patch.setattr(Database, "writing", dying)
    patch.setattr("noneof.connectors.folder.filed.sync", die)
    patch.setattr("noneof.support.output.sync", die)


def answers_in(folder):
    """The label and the person of every answer that the ledger has."""
    query = "SELECT c.name, d.name FROM decisions d JOIN classes c ON c.number = label WHERE kind = 'answer'"
    with closing(sqlite3.connect(folder / "ledger.sqlite")) as ledger:
        return ledger.execute(f"{query} ORDER BY d.number").fetchall()
