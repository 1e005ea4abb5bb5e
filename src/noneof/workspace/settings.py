"""workspace.toml, which a person may edit, also while the workspace runs."""

from pathlib import Path
from typing import Annotated, Any, Self

import tomli_w
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, ValidationError

from noneof.errors import NoneofError, log
from noneof.support.settings import Settings, Share, explain, read_toml

FILE = "workspace.toml"
_HEADING = """\
# Changes take effect at once. A relative path starts from this folder.
# With keep_days = 90, texts are erased after so many days.

"""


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
    max_error_by_class: dict[str, Share] = Field(default_factory=dict)

    @classmethod
    def checked(cls, values: dict[str, Any], where: str = "") -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise NoneofError(explain(error, where)) from None

    def places(self) -> list[str]:
        """Where it reads or writes, as that is written here."""
        return [self.into, *filter(None, [self.inbox])]

    def to_toml(self) -> str:
        return _HEADING + tomli_w.dumps(self.model_dump(exclude_none=True))


class SettingsFile:
    """Reads the settings again whenever their file changes.

    An edit that cannot be used leaves the earlier settings in force.
    """

    def __init__(self, workspace: Path) -> None:
        self.path = workspace / FILE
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
        return WorkspaceSettings.checked(values, f" in {self.path}")
