"""Bug reports in a real Gitea: from `init` to labelled issues, and then with failing requests and kills.

python -m benchmarks.trackers
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from benchmarks import suites
from noneof import Workspace
from tests.connectors.gitea import Repository, gitea

HISTORY, NEW, TROUBLED, KILLS = 2000, 200, 100, 20


class Proxy(BaseHTTPRequestHandler):
    """Passes requests on to Gitea, and takes the webhook. A share fail: half before, and half after."""

    target, failing, requests, received, client = "", 0.0, 0, {}, httpx.Client(timeout=60)

    def answer(self):
        body, luck = self.rfile.read(int(self.headers.get("content-length", 0))), random.random()
        Proxy.requests += 1
        if luck < self.failing / 2:
            return self.send_error(503)
        if self.path == "/hook":
            self.received[self.headers["webhook-id"]], answer = (
                json.loads(body),
                httpx.Response(204),
            )
        else:
            headers = {
                name: self.headers.get(name, "") for name in ("authorization", "content-type")
            }
            answer = self.client.request(
                self.command, self.target + self.path, content=body, headers=headers
            )
        if luck >= self.failing:
            self.send_response(answer.status_code)
            self.send_header("link", answer.headers.get("link", ""))
            self.end_headers()
            self.wfile.write(answer.content)
        return None

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


def noneof(*arguments) -> list:
    return [sys.executable, "-m", "noneof", *map(str, arguments)]


def product(repository: Repository, key: str) -> list[str]:
    return [each.removeprefix("product/") for each in repository.labels(key) if "/" in each]


def from_init_to_labels(repository: Repository, address: str, folder: Path, rows: list) -> None:
    for row in rows[:HISTORY]:
        repository.add(row.text, [f"product/{row.label}"])
    subprocess.run(
        noneof(
            "init", folder, "--inbox", address, "--label-column", "product/*", "--max-error", 0.1
        ),
        check=True,
    )
    truth = {repository.add(row.text): row.label for row in rows[HISTORY:][:NEW]}
    subprocess.run(noneof("run", folder, "--once"), check=True)
    wrong = [own != [label] for key, label in truth.items() if (own := product(repository, key))]
    marked = sum("needs review" in repository.labels(key) for key in truth)
    print(
        f"Of {NEW} new issues {len(wrong)} got a label, {sum(wrong)} wrongly, and {marked} are marked."
    )


def with_trouble(repository: Repository, folder: Path, rows: list) -> None:
    """A person relabels issues while noneof is killed at random moments of its talk with the systems."""
    rng, keys, edits, workspace = random.Random(0), [], {}, Workspace(folder)
    workspace.use_version(workspace.status()["version"])
    before, Proxy.failing = workspace.changes(count=10**6)[-1].number, 0.1
    for turn in range(KILLS):
        keys += [repository.add(row.text) for row in rows[turn:TROUBLED:KILLS]]
        last = Proxy.requests + rng.randrange(5, 90)
        with subprocess.Popen(
            noneof("run", folder, "--once"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            for moment in (last - 4, last):
                while Proxy.requests < moment and process.poll() is None:
                    time.sleep(0.002)
                for key in rng.sample(keys, 2) * (moment < last):
                    edits[key], old = rng.choice(rows).label, product(repository, key)
                    repository.edit(
                        key, [f"product/{edits[key]}"], [f"product/{each}" for each in old]
                    )
            was_killed = process.poll() is None
            process.kill()
        print("killed" if was_killed else "ended", end=" ", flush=True)
    # A write that fails ends a visit, and the next one goes on from there.
    ends: list[int] = []
    while ends[-2:] != [0, 0]:
        command = noneof("run", folder, "--once")
        ends.append(subprocess.run(command, capture_output=True, check=False).returncode)
    print(f"and then {len(ends)} visits until two had no failure", end="")
    changes, arrived = (
        workspace.changes(before, 10**6),
        [each["data"] for each in Proxy.received.values()],
    )
    labels = {key: workspace.item(key).label for key in keys}
    for key in (key for key, own in edits.items() if labels[key] != own):
        print(
            f"\n{key} was given {edits[key]}, and has {labels[key]}: {repository.labels(key)}",
            end="",
        )
    agreeing = sum(product(repository, key) == [own] * bool(own) for key, own in labels.items())
    print(
        f"\n{sum(asdict(change) in arrived for change in changes)} of {len(changes)} changes arrived; "
        f"{agreeing} of {len(keys)} issues agree with the ledger; "
        f"{sum(labels[key] == own for key, own in edits.items())} of {len(edits)} edits are its labels; "
        f"{sum(workspace.item(key).answered for key in keys if key not in edits)} others count as answered."
    )


def main() -> None:
    rows, proxy = suites.bugs(), ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
    proxy.handle_error = lambda *_: None
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    with gitea() as server, tempfile.TemporaryDirectory() as scratch:
        repository, Proxy.target, url = (
            Repository(server),
            server.url,
            f"http://127.0.0.1:{proxy.server_port}",
        )
        os.environ |= {
            "NONEOF_GITEA_TOKEN": repository.token,
            "NONEOF_WEBHOOK_SECRET": "whsec_YSBiZW5jaG1hcms=",
        }
        folder = Path(scratch, "workspace")
        from_init_to_labels(repository, repository.address.replace(server.url, url), folder, rows)
        with (folder / "workspace.toml").open("a") as file:
            file.write(f'[webhook]\nurl = "{url}/hook"\n')
        with_trouble(repository, folder, rows[HISTORY + NEW :])


if __name__ == "__main__":
    main()
