"""A real IMAP server on loopback, with a certificate of its own."""

import email
import grp
import os
import pwd
import socket
import ssl
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from imapclient import IMAPClient

from noneof.inputs.mail.imap import _quote_names_with_brackets
from tests.inputs.test_inbox import mail
from tests.tiny import TEXTS

CAPABILITIES = {
    "as it is": "",
    "no MOVE": "imap_capability = IMAP4rev1 NAMESPACE UIDPLUS",
    "no UIDPLUS either": "imap_capability = IMAP4rev1",
}
ODD = "7 " * 60
PROGRAM = Path("/usr/sbin/dovecot")
PASSWORD = "sesame"
# Any user exists, and the password serves as a token too.
_CONFIG = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <{root}/cert.pem
ssl_key = <{root}/key.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
mail_location = maildir:~/Maildir
mail_fsync = never
{more}
namespace inbox {{
  inbox = yes
  mailbox Trash {{
    special_use = \\Trash
    auto = create
  }}
}}
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={root}/home/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {ports[1]}
  }}
  inet_listener imaps {{
    port = {ports[0]}
  }}
}}
"""


@dataclass
class Server:
    root: Path
    #: With TLS from the start, and with STARTTLS.
    ports: list[int]

    def address(self, user):
        return f"imaps://{user}@127.0.0.1:{self.ports[0]}/INBOX"

    def client(self, user):
        context = ssl.create_default_context(cafile=self.root / "cert.pem")
        client = IMAPClient("127.0.0.1", self.ports[0], ssl_context=context)
        _quote_names_with_brackets(client)
        client.login(user, PASSWORD)
        return client

    def renumber(self, user):
        """As a server does that has lost its indexes."""
        for file in (self.root / "home" / user).rglob("dovecot*"):
            if "uidvalidity" not in file.name:
                file.unlink()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def dovecot(more=""):
    user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (root := Path(folder)).chmod(0o777)
        server = Server(root, [free_port(), free_port()])
        request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem"
        names = "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"
        subprocess.run([*request.split(), *names], cwd=root, check=True, capture_output=True)
        owner = {"user": user.pw_name, "group": grp.getgrgid(user.pw_gid).gr_name}
        config = _CONFIG.format(**vars(server), **owner, password=PASSWORD, more=more)
        (root / "dovecot.conf").write_text(config)
        with subprocess.Popen([PROGRAM, "-F", "-c", root / "dovecot.conf"]) as process:
            try:
                while process.poll() is None:
                    with suppress(ConnectionRefusedError), server.client("first"):
                        break
                    time.sleep(0.05)
                yield server
            finally:
                process.terminate()


class Person:
    """Has an account of their own, and a mail program."""

    def __init__(self, server, texts=(TEXTS[0], TEXTS[-1], ODD)):
        self.server, self.name = server, uuid.uuid4().hex
        self.address = server.address(self.name)
        self.receive(texts)

    def receive(self, texts, folder="INBOX"):
        with self.server.client(self.name) as client:
            if not client.folder_exists(folder):
                client.create_folder(folder)
            for text in texts:
                (message := mail(text))["Message-ID"] = f"<{uuid.uuid4()}@example.com>"
                client.append(folder, message.as_bytes())

    def _mails(self, client):
        for *_, folder in client.list_folders():
            client.select_folder(folder, readonly=True)
            for uid, parts in client.fetch(client.search(), ["BODY.PEEK[]", "FLAGS"]).items():
                assert not {rb"\Seen", rb"\Deleted"} & set(parts[b"FLAGS"])
                body = email.message_from_bytes(parts[b"BODY[]"]).get_payload(decode=True)
                yield body.decode().strip(), folder, uid

    def sees(self):
        places = {}
        with self.server.client(self.name) as client:
            for text, folder, _ in self._mails(client):
                places.setdefault(text, []).append(folder)
        return places

    def move(self, text, target):
        with self.server.client(self.name) as client:
            _, folder, uid = next(each for each in self._mails(client) if each[0] == text.strip())
            if not client.folder_exists(target):
                client.create_folder(target)
            client.select_folder(folder)
            client.move([uid], target)
