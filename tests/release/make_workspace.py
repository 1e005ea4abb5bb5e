"""Writes the tiny workspace that stands for this schema: python -m tests.release.make_workspace

Run it once for each new schema. The folders of released schemas are never written again.
"""

import json
import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from noneof import Detector, NoneofError, Workspace
from noneof.workspace.ledger.ledger import SCHEMA
from tests.release.make_detectors import FIELDS, SAVED
from tests.tiny import LABELS, TEXTS


def contents(workspace: Workspace) -> dict:
    items = [
        asdict(item) | {"path": item.path and "/".join(item.path.parts[-2:])}
        for item in workspace.items(1000)
    ]
    status = workspace.status()
    counts = "items", "filed", "pending", "answered", "audits", "version", "max_error"
    classes = [each["class"] for each in status["classes"]]
    # Times are shown in the machine's zone.
    items = [{key: value for key, value in item.items() if key != "time"} for item in items]
    return json.loads(
        json.dumps({"all": items, "classes": classes} | {k: status[k] for k in counts})
    )


def at_work(folder: Path) -> Workspace:
    detector = Detector.load(SAVED / "format-2/text")
    workspace = Workspace.create(
        folder, detector=detector, inbox=folder / "inbox", max_error=0.8, audit=0.3, move=True
    )
    settings = folder / "workspace.toml"
    settings.write_text(settings.read_text().replace("keep_versions = 5", "keep_versions = 1"))
    ids = [f"T-{number}" for number in range(len(TEXTS[::8]))]
    workspace.add([f"{text} now" for text in TEXTS[::8]], ids=ids, groups=ids[::-1])
    workspace.answer(dict(zip(ids, LABELS[::8], strict=True)) | {"T-0": None}, by="a clerk")
    workspace.learn()
    items = workspace.add([f"{text} again" for text in TEXTS[::5]])
    workspace.answer({i.id: own for i, own in zip(items, LABELS[::5], strict=True) if i.pending})
    for name, text in {"a.txt": TEXTS[1], "b.txt": TEXTS[-1], "odd.txt": "7 " * 60}.items():
        (folder / "inbox" / name).write_text(text)
    workspace.run(once=True)
    workspace.add([f"{text} today" for text in TEXTS[::20]])
    workspace.update(rename={LABELS[-1]: "renamed"}, forget=["T-1"])
    workspace.answer({"T-2": "a new class"})
    return workspace


def with_fields(folder: Path) -> Workspace:
    """It also has context, a rule, a key, and messages that the webhook has not taken."""
    workspace = Workspace.create(
        folder, detector=SAVED / "format-4/fields", max_error=0.8, audit=0.3
    )
    rules, hook = [{"contains": ["lawyer"], "hold": True}], {"url": "http://127.0.0.1:9/hook"}
    workspace.configure(rules=rules, webhook=hook, keep_versions=1)
    (folder.parent / "clerk").write_text(workspace.make_key("Ada"))
    items = workspace.add([f"{text} now" for text in TEXTS[::8]], context=[{"plan": "gold"}] * 15)
    values = zip(items, FIELDS[::8], strict=True)
    workspace.answer({item.id: own for item, own in values}, by="Ada")
    workspace.learn()
    workspace.add([*(f"{text} again" for text in TEXTS[::10]), "My lawyer will write"])
    with suppress(NoneofError):
        workspace.run(once=True)
    return workspace


def main() -> None:
    for name, make in {
        f"workspace-{SCHEMA}": at_work,
        f"workspace-{SCHEMA}-fields": with_fields,
    }.items():
        with tempfile.TemporaryDirectory() as work:
            os.environ["NONEOF_CACHE"] = work  # Forgetting empties it.
            workspace = make(folder := Path(work, "mailroom"))
            found = contents(workspace)
            if make is with_fields:
                (hook,) = workspace.status()["connectors"]
                found |= {
                    "key": Path(work, "clerk").read_text(),
                    "undelivered": hook["undelivered"],
                }
            (SAVED / f"{name}.json").write_text(json.dumps(found, indent=1) + "\n")
            workspace._site.ledger.close()
            for log in folder.glob("filed/log.csv"):
                log.write_bytes(log.read_bytes().replace(work.encode(), b""))
            shutil.copytree(folder, SAVED / name, ignore=shutil.ignore_patterns("inbox", "key"))


if __name__ == "__main__":
    main()
