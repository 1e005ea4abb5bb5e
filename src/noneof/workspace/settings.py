"""workspace.toml, which a person may edit, also while the workspace runs."""

import re
import shutil
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Self

import tomlkit
from filelock import FileLock
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)

from noneof.connectors.folder.template import Template
from noneof.connectors.trackers.catalogue import TrackerSettings
from noneof.errors import NoneofError, log
from noneof.inputs.tables.names import plain_name
from noneof.support.output import replacing
from noneof.support.settings import Settings, Share, explain, read_toml
from noneof.workspace.ledger.classes import Classes
from noneof.workspace.rules import Rule

FILE = "workspace.toml"
_RULE_START = re.compile(r"\s*(\[\[\s*rules\s*\]\]|rules\s*=)")
_RULE_KEYS = f"A rule has {', '.join(Rule.model_fields)}"
_HEADING = """\
# Changes take effect at once. A relative path starts from this folder.
# With keep_days = 90, texts are erased after so many days.

"""


class WebhookSettings(Settings):
    url: str
    remind_after_hours: PositiveFloat = 24

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[\w\[][^\s/]*(/\S*)?", url):
            raise ValueError("it must be an address, such as https://helpdesk.example/routed")
        return url


class SignOn(Settings):
    """For a proxy that signs people in: the header that names them, and those who are managers."""

    header: str = "X-Forwarded-Email"
    managers: tuple[str, ...] = ()


class WorkspaceSettings(Settings):
    max_error: Share = 0.05
    audit: Annotated[float, Field(gt=0, le=1)] = 0.1
    max_open_audits: PositiveInt = 200
    inbox: Annotated[str, Field(min_length=1)] | None = None
    into: Annotated[str, Field(min_length=1)] = "filed"
    move: bool = False
    split: bool = False
    settle: NonNegativeFloat = 3.0
    keep_days: NonNegativeFloat | None = None
    keep_versions: PositiveInt = 5
    seed: NonNegativeInt = 0
    template: str | None = None
    max_error_by_class: dict[str, Share] = Field(default_factory=dict)
    max_error_by_field: dict[str, Share] = Field(default_factory=dict)
    sign_on: SignOn | None = None
    tracker: TrackerSettings | None = None
    webhook: WebhookSettings | None = None
    rules: list[Rule] = Field(default_factory=list)

    @classmethod
    def checked(cls, values: dict[str, Any], where: str = "") -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise NoneofError(explain(error, where)) from None

    def of_field(self, name: str) -> Self:
        """With that field's cap as `max_error`."""
        caps = {plain_name(field): share for field, share in self.max_error_by_field.items()}
        return self.model_copy(update={"max_error": caps.get(plain_name(name), self.max_error)})

    def check_fields(self, classes: Classes) -> None:
        """Refuses a field that the workspace lacks, in any setting but the rules."""
        for name in self.max_error_by_field:
            classes.field(name)
        if self.template is not None:
            Template.of(
                self.template, {name: n in classes.of_tags for n, name in classes.fields.items()}
            )

    def places(self) -> list[str]:
        """Where it reads or writes, as that is written here."""
        return [self.into, *filter(None, [self.inbox, self.webhook.url if self.webhook else None])]

    def to_toml(self) -> str:
        # An empty table would take in the lines that someone adds at the end.
        values = {k: v for k, v in self.model_dump(exclude_none=True).items() if v not in ([], {})}
        return _HEADING + tomlkit.dumps(values)


class SettingsFile:
    """Reads the settings again whenever their file changes.

    An edit that cannot be used leaves the earlier settings in force.
    """

    def __init__(self, workspace: Path, classes: Callable[[], Classes]) -> None:
        self.path, self._classes = workspace / FILE, classes
        self.fault: str | None = None
        self._seen, self._settings = self._content(), self._read()

    def current(self) -> WorkspaceSettings:
        if (content := self._content()) != self._seen:
            self._seen = content
            try:
                self._settings, self.fault = self._read(), None
            except NoneofError as error:
                self.fault = f"{error} The earlier settings stay in force."
                log.warning(self.fault)
        return self._settings

    def with_changes(self, changes: Mapping[str, Any]) -> WorkspaceSettings:
        """The settings as they would then be. A faulty change is refused."""
        values = self.current().model_dump() | dict(changes)
        rules = values["rules"] if isinstance(values["rules"], list) else [values["rules"]]
        for position, rule in enumerate(rules):
            try:
                checked_rule(rule, self._classes())
            except NoneofError as error:
                raise NoneofError(f"Rule {position + 1}: {error}") from None
        (settings := WorkspaceSettings.checked(values)).check_fields(self._classes())
        return settings

    def change(self, changes: Mapping[str, Any]) -> None:
        """Rewrites these settings in the file. Its other lines stay as they are, comments included."""
        with FileLock(self.path.with_name(f".{FILE}.lock")):
            values = self.with_changes(changes).model_dump(
                include=set(changes), exclude_defaults=True
            )
            if self.fault:
                raise NoneofError(f"Mend the file first. {self.fault}")
            document = tomlkit.parse(self.path.read_text("utf-8-sig"))
            for name in changes:
                if name in values or name == "max_error":
                    document[name] = values.get(name, changes[name])
                else:
                    document.pop(name, None)
            with replacing(self.path) as file:
                file.write_text(tomlkit.dumps(document), "utf-8")
                shutil.copymode(self.path, file)

    def _content(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except OSError:
            return None

    def _read(self) -> WorkspaceSettings:
        # An editor empties the file before it writes, and the defaults are not what was meant.
        if "max_error" not in (values := read_toml(self.path)):
            raise NoneofError(
                f"{self.path} has no `max_error`. Add a line such as max_error = 0.05."
            )
        if isinstance(rules := values.get("rules"), list):
            values["rules"] = list(map(self._rule, rules, count()))
        settings = WorkspaceSettings.checked(values, f" in {self.path}")
        try:
            settings.check_fields(self._classes())
        except NoneofError as error:
            raise NoneofError(f"{self.path}: {error}") from None
        return settings

    def _rule(self, values: object, position: int) -> Rule:
        try:
            return checked_rule(values, self._classes())
        except NoneofError as error:
            raise NoneofError(
                f"The rule on line {self.line_of(position)} of {self.path}: {error}"
            ) from None

    def line_of(self, position: int) -> int:
        """The line on which the rule in this position starts."""
        lines = (self._content() or b"").decode("utf-8-sig", "replace").split("\n")
        starts = [number for number, line in enumerate(lines, 1) if _RULE_START.match(line)]
        return starts[min(position, len(starts) - 1)] if starts else 1


def checked_rule(values: object, classes: Classes) -> Rule:
    try:
        rule = Rule.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        is_about_all = fault["type"] == "value_error" and not fault["loc"]
        why = (
            f"{fault['msg'].removeprefix('Value error, ')}." if is_about_all else explain(error, "")
        )
        raise NoneofError(why.replace("`noneof config` lists the settings", _RULE_KEYS)) from None
    for name, value in rule.values.items():
        if isinstance(value, list) and classes.field(name) not in classes.of_tags:
            raise NoneofError(
                f"{classes.fields[classes.field(name)]!r} takes one class. Give no list."
            )
        classes.field(name)
    return rule
