"""What `Tracker` needs of a system. Documents and issues are both *things*, with a set of labels."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from noneof.connectors.http import Client
from noneof.connectors.trackers.address import Address
from noneof.errors import AwayError
from noneof.inputs.example import Context
from noneof.support.secrets import secret


@dataclass(frozen=True)
class SystemLabel:
    """A label, a tag, a document type or a correspondent."""

    id: str
    #: What the system calls it, and the class that it is in its field.
    title: str
    field: str
    name: str
    #: Whether a thing has at most one of its field.
    is_exclusive: bool = False
    #: Whether noneof must neither learn nor put it, and whether it marks what nobody has looked at.
    is_reserved: bool = False
    is_inbox: bool = False
    #: Whether the system's own classifier may put it.
    is_guessed: bool = False
    #: A label that comes along with it.
    parent: str | None = None


@dataclass(frozen=True)
class Thing:
    key: str
    labels: frozenset[str]
    created: float
    is_closed: bool = False
    #: A listing may leave the text out.
    text: str | None = None
    context: Context = ()


@dataclass(frozen=True)
class Edit:
    """An entry of a thing's history. Its numbers rise."""

    number: int
    #: None where the system itself acted.
    by: str | None
    #: An author's labels on a new issue are "initial".
    kind: Literal["labels", "initial", "guess", "close"]
    is_program: bool
    #: The field that it changed, if that is known without the label; and the label that it put or took.
    field: str | None = None
    label: str | None = None
    is_put: bool = False


Labels = Mapping[str, SystemLabel]


class System(ABC):
    #: What its things are called, and the field of its plain labels.
    things: str
    tags: str

    def __init__(self, address: Address, api: str, scheme: str, accept: str) -> None:
        def headers() -> dict[str, str]:
            if not (token := (secret(variable := address.token_variable) or "").strip()):
                raise AwayError(
                    f"{address} needs a token. Set {variable}, or {variable}_COMMAND to a "
                    "command that prints it."
                )
            return {
                "Authorization": f"{scheme} {token.encode('ascii', 'replace').decode()}",
                "Accept": accept,
            }

        self.address, self.client = address, Client(str(address), api, headers)

    @abstractmethod
    def account(self) -> str | None:
        """The name under which noneof acts. It refuses an account that lacks a right."""

    @abstractmethod
    def labels(self) -> list[SystemLabel]: ...

    @abstractmethod
    def latest(self) -> Iterator[Thing]:
        """All things with their texts, the newest first."""

    @abstractmethod
    def changed(self, since: float | None) -> Iterator[Thing]:
        """Those that have changed since then, or else all that are open. Paging must skip none."""

    @abstractmethod
    def thing(self, key: str) -> Thing | None:
        """With its text. None if it is gone."""

    @abstractmethod
    def present(self, keys: Collection[str]) -> set[str]:
        """Those of these that a listing shows to be still there."""

    @abstractmethod
    def edits(self, thing: Thing, labels: Labels) -> list[Edit]:
        """The oldest first."""

    @abstractmethod
    def write(self, key: str, put: Collection[SystemLabel], taken: Collection[SystemLabel]) -> None:
        """Leaves all other labels as they are, and sends each request once."""

    @abstractmethod
    def create(self, field: str, name: str) -> None: ...


def seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()
