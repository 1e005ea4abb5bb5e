"""What is known of an input besides its text, such as its sender."""

from collections.abc import Mapping
from typing import Any

from noneof.errors import NoneofError
from noneof.inputs.example import Context, as_text

_MOST_ENTRIES = 50
_LONGEST = 2000


def as_context(given: Any) -> Context:
    """From a dictionary. Empty values are left out, and a list becomes its members with commas between."""
    if given is None:
        return ()
    if not isinstance(given, Mapping) or any(isinstance(each, Mapping) for each in given.values()):
        raise NoneofError(
            f"The context {str(given)[:60]!r} is no flat dictionary. Give one for each input, such as "
            "{'sender': 'kim@example.org'}."
        )
    if len(given) > _MOST_ENTRIES:
        raise NoneofError(f"A context has {len(given):,} entries. Give at most {_MOST_ENTRIES}.")
    pairs = ((as_text(name), _as_one_text(value)) for name, value in given.items())
    return tuple((name[:_LONGEST], value[:_LONGEST]) for name, value in pairs if name and value)


def parts_of(value: str) -> list[str]:
    """A value, or each of several addresses."""
    parts = [part.strip() for part in value.replace(";", ",").split(",")]
    return parts if all("@" in part for part in parts) else [value]


def _as_one_text(value: object) -> str | None:
    if isinstance(value, list | tuple):
        return ", ".join(filter(None, map(as_text, value)))
    return as_text(value)
