"""Rules, which hold an item for a person or label it, by its words and its context."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from noneof.inputs.context import parts_of
from noneof.inputs.decoding import UNSPACED
from noneof.inputs.example import Label
from noneof.inputs.tables.names import plain_name
from noneof.support.settings import Settings

# In scripts without spaces each character is a word, and so is each punctuation mark.
_WORD = rf"[{UNSPACED}]|(?:[^\W{UNSPACED}]{{wildcards}})+|[^\w\s]"
_IN_A_TEXT, _IN_A_PHRASE = (re.compile(_WORD.replace("{wildcards}", w)) for w in ("", "|[*?]"))
_REGULAR_EXPRESSION = re.compile(r"\\[bdsw.]|\w\|\w|^\^|\(\?|[)\]][+*{]")


def _as_list(given: Any) -> Any:
    each = given if isinstance(given, list) else [given]
    return [str(one) if type(one) is int else one for one in each]


Patterns = Annotated[list[str], BeforeValidator(_as_list), Field(min_length=1)]


class Text:
    """All the words of an item. They are found only if a rule asks for them."""

    def __init__(self, *texts: str | None) -> None:
        self._texts = texts

    @cached_property
    def words(self) -> list[str]:
        return _IN_A_TEXT.findall(_folded("\n".join(filter(None, self._texts))))

    def has(self, phrase: Sequence[str]) -> bool:
        """Whether words that fit these patterns follow each other."""
        distinct, words = self._distinct, self.words
        first, *rest = (
            {w for w in distinct if _fits(w, pattern)}
            if {"*", "?"} & set(pattern)
            else {pattern} & distinct
            for pattern in phrase
        )
        if not (first and all(rest)):
            return False
        starts = (at for at, word in enumerate(words[: len(words) - len(rest)]) if word in first)
        return any(all(words[at + n] in own for n, own in enumerate(rest, 1)) for at in starts)

    @cached_property
    def _distinct(self) -> set[str]:
        return set(self.words)


class Rule(Settings):
    """It fits an item that has any of the words, and whose context fits in every entry."""

    name: Annotated[str, Field(min_length=1)] | None = None
    contains: Patterns | None = None
    context: dict[str, Patterns] = Field(default_factory=dict)
    hold: StrictBool = False
    #: For the first field, or for those that are named.
    label: Label | list[Label] | None = None
    labels: dict[str, Label | list[Label]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.contains or self.context):
            raise ValueError("it would fit every item. Add `contains` or `context`")
        if self.hold == bool(self.values):
            raise ValueError("it needs either `hold = true` or a `label`")
        if any(not str(value).strip() for value in self.values.values()):
            raise ValueError("its label is empty. Name a class")
        for pattern in (*(self.contains or ()), *(p for own in self.context.values() for p in own)):
            if _REGULAR_EXPRESSION.search(pattern):
                raise ValueError(
                    f"{pattern!r} is a regular expression. List words, with * and ? in them"
                )
        if any(not phrase.strip("*? \t\n") for phrase in self.contains or ()):
            raise ValueError("`contains` has an entry without a word. Remove that")
        return self

    @property
    def values(self) -> dict[str | None, Label | list[Label]]:
        """What it labels each field with. None stands for the first."""
        given = (None, self.label), *self.labels.items()
        return {field: value for field, value in given if value is not None}

    @cached_property
    def title(self) -> str:
        """Its name, or else what it does. Its figures go by this."""
        tests = [f"contains {' or '.join(self.contains)}"] if self.contains else []
        tests += [f"{name} is {' or '.join(own)}" for name, own in self.context.items()]
        values = (
            ", ".join(map(str, v)) if isinstance(v, list) else str(v) for v in self.values.values()
        )
        return self.name or f"{' and '.join(tests)}: {'hold' if self.hold else ' / '.join(values)}"

    def context_besides(self, names: Collection[str]) -> list[str]:
        """The entries of the context that it asks for, and that are not among these."""
        known = set(map(plain_name, names))
        return [name for name in self.context if plain_name(name) not in known]

    def fits(self, text: Text, context: Mapping[str, str]) -> bool:
        known = {plain_name(name): _folded(value) for name, value in context.items()}
        for name, patterns in self.context.items():
            values = [own, *parts_of(own)] if (own := known.get(plain_name(name))) else []
            if not any(_fits(value, _folded(each)) for value in values for each in patterns):
                return False
        return not self.contains or any(map(text.has, self._phrases))

    @cached_property
    def _phrases(self) -> list[list[str]]:
        return [_IN_A_PHRASE.findall(_folded(phrase)) for phrase in self.contains or ()]


def _fits(value: str, pattern: str) -> bool:
    return fnmatchcase(value, pattern.replace("[", "[[]"))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()
