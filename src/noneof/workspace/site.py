"""An open workspace: its ledger, settings and versions, and the pipeline that the settings call for."""

import os
import secrets
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from noneof.connectors.contract import Connector, Renaming
from noneof.connectors.folder.filed import FiledFolder
from noneof.connectors.places import Naming
from noneof.connectors.trackers.address import is_tracker
from noneof.connectors.trackers.catalogue import TrackerSettings
from noneof.connectors.webhook import Webhook
from noneof.errors import AwayError, NoneofError
from noneof.inputs.folders import LEDGER, is_workspace
from noneof.inputs.mail.imap import is_mailbox
from noneof.workspace import edits, forgetting
from noneof.workspace.connecting import filed_folder, inbox_at, tracker_at
from noneof.workspace.learning import start
from noneof.workspace.learning.learner import Learner
from noneof.workspace.learning.versions import Versions
from noneof.workspace.ledger.classes import FIRST_FIELD
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.location import Location
from noneof.workspace.pipeline import Pipeline
from noneof.workspace.policy.live import LivePolicy
from noneof.workspace.policy.questions import Questions
from noneof.workspace.settings import SettingsFile, WorkspaceSettings

_KEY = "key"
_OF_THE_PIPELINE = "inbox", "into", "move", "split", "settle", "tracker", "webhook"
_FOR_TAGS = "tagged/{name}"


class Site:
    """What `Workspace`, the loop and `status` work on."""

    def __init__(self, folder: Path, opening: dict[str, Any]) -> None:
        """`opening` has the keywords for loading a detector."""
        if not is_workspace(folder):
            raise NoneofError(
                f"{folder} is not a workspace: it has no {LEDGER}. `noneof init` makes one."
            )
        self.folder = folder = folder.absolute()
        _keep_private(folder)
        self.ledger = Ledger.at(folder / LEDGER)
        self.settings = SettingsFile(folder, self.ledger.classes.now)
        self.versions = Versions(folder, self.ledger, opening)
        self.policy = LivePolicy(self.ledger, self.settings, self.versions.at_work)
        self.location = Location(folder, self.ledger, self.settings.current().places())
        self._questions = Questions(self.ledger)
        self.alike = self._questions.alike
        self._pipeline: tuple[object, Pipeline] | None = None
        if self.ledger.note(forgetting.UNFINISHED):
            self.tidy()

    @property
    def pipeline(self) -> Pipeline:
        """The pipeline, which is made anew when the settings name other folders or another way to file."""
        settings = self.settings.current()
        key = [getattr(settings, name) for name in _OF_THE_PIPELINE]
        if not (known := self._pipeline) or known[0] != key:
            self._pipeline = known = key, self._connected(settings)
        return known[1]

    @property
    def learner(self) -> Learner:
        return Learner(self.pipeline, self.versions, self.settings.current().keep_versions)

    def questions(self, count: int, person: str | None) -> list[int]:
        """The numbers of the items that a person should answer next."""
        return self._questions.next(
            count, start.needs_random_answers(self.ledger, self.policy.cap().lacking()), person
        )

    def learn(self) -> int:
        try:
            return self.learner.learn()
        finally:
            self.tidy()

    def edit(self, asked: edits.EditRequest) -> None:
        with self.versions.lock:
            try:
                edits.edit(self.pipeline, self.versions, asked)
            finally:
                self.versions.prune(self.settings.current().keep_versions)
        self.tidy()
        if asked.retire:
            self.learner.judge_again()
        self.pipeline.catch_up()

    def tidy(self) -> None:
        """Erases the texts that are too old, and what is left of forgotten ones."""
        settings = self.settings.current()
        forgetting.erase_old_texts(self.ledger, settings.keep_days)
        with suppress(AwayError):
            forgetting.finish(self.pipeline, self.versions, settings.keep_versions)

    def key(self) -> str:
        """What the page and the API ask for. Only the workspace's owner can read its file."""
        with (
            suppress(FileExistsError),
            open(self.folder / _KEY, "x", opener=partial(os.open, mode=0o600)) as file,
        ):
            file.write(f"{secrets.token_urlsafe()}\n")
        if not (key := (self.folder / _KEY).read_text("utf-8-sig").strip()):
            raise NoneofError(f"{self.folder / _KEY} is empty. Delete it, and a new key is made.")
        return key

    def _connected(self, settings: WorkspaceSettings) -> Pipeline:
        into = self.location.path(settings.into)
        filed = filed_folder(into, self.ledger, self._naming, Path(os.path.realpath(self.folder)))
        filed.guard = partial(self.location.check, settings.into)
        inboxes = [self._inbox(settings.inbox, filed, settings)] if settings.inbox else []
        pipeline = Pipeline(self.ledger, self.policy, filed, inboxes, settings.split)
        if settings.webhook:
            url, lock = settings.webhook.url, self.folder / ".webhook.lock"
            pipeline.webhook = Webhook(url, self.ledger.store("webhook"), lock)
            pipeline.webhook.guard = partial(self.location.check, url)
            pipeline.start_cursor(pipeline.webhook)
        pipeline.on_coming = lambda inputs: self.learner.expect(inputs)
        pipeline.on_renamed = self._rename
        pipeline.on_table = partial(forgetting.check_table, self.ledger, filed)
        pipeline.on_taken = partial(forgetting.redact_tables, pipeline, self.versions)
        return pipeline

    def _inbox(self, written: str, filed: FiledFolder, settings: WorkspaceSettings) -> Connector:
        if is_tracker(written):
            inbox = tracker_at(
                written, settings.tracker or TrackerSettings(), self.ledger, self.folder
            )
        else:
            place = written if is_mailbox(written) else self.location.path(written)
            inbox = inbox_at(
                place, filed, self.ledger, [self.folder], settings.settle, settings.move
            )
        inbox.guard = partial(self.location.check, written)
        return inbox

    def _rename(self, renaming: Renaming) -> None:
        old, new, field = renaming
        asked = edits.EditRequest(retire=[old]) if new is None else edits.EditRequest({old: new})
        self.edit(replace(asked, field=field or self.ledger.classes.now().fields[FIRST_FIELD]))

    def _naming(self) -> Naming:
        classes, note = self.ledger.classes.now(), self.ledger.note
        common = bool(note("nested")), note("unknown_label")
        template = self.settings.current().template or (
            _FOR_TAGS if FIRST_FIELD in classes.of_tags else None
        )
        fields = {
            name: Naming(
                classes.names(n),
                (),
                [c.name for c in classes.retired(n)],
                *common,
                is_tags=n in classes.of_tags,
            )
            for n, name in classes.fields.items()
            if template or n == FIRST_FIELD
        }
        return replace(fields[classes.fields[FIRST_FIELD]], template=template, fields=fields)


def _keep_private(folder: Path) -> None:
    """Closes the files that hold texts to other accounts.

    An older release left them readable by every account.
    """
    files = *folder.glob(f"{LEDGER}*"), *folder.glob("versions/*/examples.json")
    for path, mode in (*((file, 0o600) for file in files), (folder / "versions", 0o700)):
        with suppress(OSError):  # Only its owner may, and a group's rights were given on purpose.
            if path.stat().st_mode & 0o007:
                path.chmod(mode)
