"""A real Gitea on loopback, and people who use it."""

import os
import pwd
import shutil
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.connectors.dovecot import free_port

PROGRAM = shutil.which(
    "gitea", path=f"{Path(__file__).parents[2] / '.tools/bin'}:{os.environ['PATH']}"
)
_CONFIG = """
RUN_USER = {user}
WORK_PATH = {root}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[indexer]
ISSUE_INDEXER_TYPE = db
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[oauth2]
ENABLED = false
[log]
LEVEL = Error
"""


@dataclass
class Gitea:
    url: str
    #: A token for each of noneof, kim, and triage-bot.
    tokens: dict

    def client(self, name):
        return httpx.Client(
            base_url=f"{self.url}/api/v1/",
            headers={"Authorization": f"token {self.tokens[name]}"},
            timeout=60,
        )


@contextmanager
def gitea():
    user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (root := Path(folder)).chmod(0o777)
        (root / "app.ini").write_text(
            _CONFIG.format(user=user.pw_name, root=root, port=(port := free_port()))
        )
        os.chown(root / "app.ini", user.pw_uid, -1)
        # Its own folder may be closed to that account.
        command = [shutil.copy(PROGRAM, root / "gitea"), "--config", root / "app.ini"]
        run = {
            "user": user.pw_uid,
            "cwd": root,
            "env": {"HOME": folder, "USER": user.pw_name, "PATH": "/usr/bin:/bin"},
        }
        subprocess.run([*command, "migrate"], check=True, capture_output=True, **run)
        server = Gitea(f"http://127.0.0.1:{port}", {})
        for name in ("noneof", "kim", "triage-bot"):
            made = f"admin user create --admin --username {name} --email {name}@example.org --random-password"
            flags = f"{made} --must-change-password=false --access-token".split()
            said = subprocess.run(
                [*command, *flags], check=True, capture_output=True, text=True, **run
            ).stdout
            server.tokens[name] = said.partition("created... ")[2].split()[0]
        with subprocess.Popen([*command, "web"], stdout=subprocess.DEVNULL, **run) as process:
            try:
                while process.poll() is None:
                    with suppress(httpx.TransportError):
                        server.client("kim").get("version")
                        break
                    time.sleep(0.1)
                yield server
            finally:
                process.kill()


class Repository:
    """A new one, whose labels go by their names."""

    def __init__(self, server):
        self._clients, name = (
            {each: server.client(each) for each in server.tokens},
            uuid.uuid4().hex,
        )
        self._clients["kim"].post("user/repos", json={"name": name}).raise_for_status()
        self._path, self._ids = f"repos/kim/{name}", {}
        self.address, self.token = f"gitea+{server.url}/kim/{name}", server.tokens["noneof"]

    def ask(self, method, path, by="kim", **json):
        response = self._clients[by].request(method, f"{self._path}/{path}", json=json or None)
        return response.raise_for_status().json() if response.content else None

    def id_of(self, label):
        if label not in self._ids:
            self._ids = {each["name"]: each["id"] for each in self.ask("GET", "labels?limit=50")}
        if label not in self._ids:
            self._ids[label] = self.ask("POST", "labels", name=label, color="ededed")["id"]
        return self._ids[label]

    def add(self, text, labels=()):
        title, _, body = text.partition("\n\n")
        made = self.ask(
            "POST", "issues", title=title, body=body, labels=list(map(self.id_of, labels))
        )
        return str(made["number"])

    def labels(self, key):
        return {each["name"] for each in self.ask("GET", f"issues/{key}/labels")}

    def edit(self, key, put=(), take=(), by="kim"):
        for label in take:
            self.ask("DELETE", f"issues/{key}/labels/{self.id_of(label)}", by)
        if put:
            self.ask("POST", f"issues/{key}/labels", by, labels=list(map(self.id_of, put)))

    def close(self, key, by="kim"):
        self.ask("PATCH", f"issues/{key}", by, state="closed")

    def delete(self, key):
        self.ask("DELETE", f"issues/{key}")

    def rename_label(self, old, new):
        self.ask("PATCH", f"labels/{self.id_of(old)}", name=new)
        self._ids = {}

    def delete_label(self, label):
        self.ask("DELETE", f"labels/{self.id_of(label)}")
