"""Which column of a table holds what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypedDict

from noneof.errors import NoneofError, listed, log
from noneof.inputs.decoding import check_encoding
from noneof.inputs.example import ColumnNames
from noneof.inputs.tables.names import (
    OWNERS,
    SUBJECTS,
    UNNAMED,
    USUAL,
    plain_name,
    rank,
    repeated,
    wordiness,
)
from noneof.inputs.vectors import is_vector

LabelUse = Literal["expected", "optional", "ignored"]
# Each column's name, with some of its cells.
Sample = Mapping[str, Sequence[object]]
_INPUTS = ("text", "path", "vector")
# The roles that take several columns, each with the word in its option.
_SEVERAL = {"more_text": "text", "more_labels": "label", "tags": "tags", "context": "context"}
# Mean words in a cell: under the first a column holds codes or numbers, and over the second prose.
_CODES = 1.2
_PROSE = 2.5


class ReadOptions(TypedDict, total=False):
    """The keywords that say how to read tables and text files. `Detector` describes them."""

    text_column: str | Sequence[str] | None
    vector_column: str | None
    sheet: str | None
    label_column: str | Sequence[str] | None
    tags_column: str | Sequence[str] | None
    context_column: str | Sequence[str] | None
    id_column: str | None
    group_column: str | None
    path_column: str | None
    no_labels: bool
    whole_file: bool
    encoding: str | None


@dataclass(frozen=True)
class Columns:
    """The columns that the user named, and how much the job needs of the rest."""

    text: str | None = None
    label: str | None = None
    id: str | None = None
    group: str | None = None
    path: str | None = None
    labels: LabelUse = "optional"
    prefer_files: bool = False
    whole_file: bool = False
    encoding: str | None = None
    #: The columns that `fit` read. They win over the usual names.
    remembered: ColumnNames = ColumnNames()
    #: Whether advice should name Python's keywords, not the command's flags.
    in_python: bool = False

    vector: str | None = None
    more_text: tuple[str, ...] = ()
    more_labels: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    sheet: str | None = None
    #: The width of the detector's vectors, if it reads those.
    vector_width: int | None = None
    #: Whether each example carries all the cells of its row.
    keep: bool = False
    #: Whether a folder inside a class's folder is a class of its own.
    nested: bool = True

    @classmethod
    def of(cls, options: ReadOptions, labels: LabelUse) -> Self:
        if wrong := options.keys() - ReadOptions.__annotations__.keys():
            raise TypeError(f"got an unexpected keyword argument {min(wrong)!r}")
        check_encoding(options.get("encoding"))
        texts, tags = _several(options.get("text_column")), _several(options.get("tags_column"))
        classes = [name for name in _several(options.get("label_column")) if name not in tags]
        context = _several(options.get("context_column"))
        if both := [name for name in context if name in (*classes, *tags)]:
            raise NoneofError(f"{listed(both)} is named as a label and as context. Drop one.")
        if texts and options.get("vector_column"):
            raise NoneofError("Both a text column and a vector column are named. Drop one.")
        return cls(
            texts[0] if texts else None,
            classes[0] if classes else None,
            options.get("id_column"),
            options.get("group_column"),
            options.get("path_column"),
            "ignored" if options.get("no_labels") else labels,
            whole_file=options.get("whole_file", False),
            encoding=options.get("encoding"),
            vector=options.get("vector_column"),
            more_text=texts[1:],
            more_labels=tuple(classes[1:]),
            tags=tags,
            context=context,
            sheet=options.get("sheet"),
        )

    @property
    def named(self) -> list[str]:
        single = self.text, self.label, self.id, self.group, self.path, self.vector
        return [
            *filter(None, single),
            *self.more_text,
            *self.more_labels,
            *self.tags,
            *self.context,
        ]

    @property
    def _names_fields(self) -> bool:
        return bool(self.label or self.more_labels or self.tags)

    def recognised(self, cells: Sequence[object]) -> int:
        """How many roles a row would fill as a header. Without an input column it is none."""
        short = [cell for cell in cells if isinstance(cell, str) and len(cell) < 200]
        names = set(map(plain_name, short))
        roles = {role for role in USUAL if names & set(self._names(role))}
        for role, name in self.remembered._asdict().items():
            roles |= {role} if isinstance(name, str) and plain_name(name) in names else set()
        for role in ("text", "label"):
            # Alone in its row, "Send a message" is a text, and "Customer message" a header.
            likely = [cell for cell in short if len(short) > 1 or _reads_as_a_header(cell)]
            if not getattr(self, role) and any(rank(cell, role) for cell in likely):
                roles.add(role)
        return len(roles) if roles & {*_INPUTS, "label"} else 0

    def find(
        self, header: Sequence[str], table: str, sample: Sample | None = None
    ) -> tuple[dict[str, str], dict[str, tuple[str, ...]]]:
        """The header's name for each role that it fills, and its names for the roles that take several.

        Exactly one of text, path and vector is there.
        """
        columns = self._as_at_fit(header)._with_all_texts(header, sample or {})
        several = {
            key: tuple(columns._named(name, role, header, table) for name in getattr(columns, key))
            for key, role in _SEVERAL.items()
        }
        free = [name for name in header if not any(name in own for own in several.values())]
        found = columns._find(free, header, table, sample or {})
        usual, read = self.remembered, found.get("text")
        if read and not self.text and len(header) > 1 and "picked" not in found:
            for name in filter(None, (usual.text, *usual.more_text, *usual.context)):
                if plain_name(name) not in ("text", *map(plain_name, header)):
                    log.warning(
                        f"{table} has no column {name!r}, which `fit` read; reading {read!r}."
                    )
        if read and not columns.text and (title := _title_beside(found, free, sample or {})):
            return found | {"text": title}, several | {"more_text": (read,)}
        return found, several

    def _named(self, name: str, role: str, header: Sequence[str], table: str) -> str:
        return str(self._match(role, header, table, name))

    def _as_at_fit(self, header: Sequence[str]) -> Self:
        """The roles that the user left open go to the columns that `fit` read, where they are there."""
        free = set(map(plain_name, header)) - set(map(plain_name, self.named))
        usual = self.remembered
        chosen: dict[str, Any] = {}
        roles = ["label", "id", "group"]
        if not (self.text or self.path or self.vector):
            roles += ["path", "vector"]
            if texts := [t for t in (usual.text, *usual.more_text) if t and plain_name(t) in free]:
                chosen = {"text": texts[0], "more_text": tuple(texts[1:])}
        further = ["more_labels", "tags"] * (self.labels != "ignored" and not self._names_fields)
        for role in (*further, *["context"] * (not self.context)):
            chosen[role] = tuple(name for name in getattr(usual, role) if plain_name(name) in free)
        for role in roles[self._names_fields :]:
            name = getattr(usual, role)
            if name and plain_name(name) in free and not getattr(self, role):
                chosen[role] = name
        return replace(self, **chosen)

    def _with_all_texts(self, header: Sequence[str], sample: Sample) -> Self:
        """A data frame that holds nothing but texts is read whole."""
        if not self.in_python or self.text or self.path or self.vector or self.prefer_files:
            return self
        others = [*self._names("id"), *self._names("label"), *map(plain_name, self.named)]
        texts = [column for column in header if plain_name(column) not in others]
        ranks = [rank(column, "text") for column in texts]
        all_named = all(r or plain_name(c) in SUBJECTS for c, r in zip(texts, ranks, strict=True))
        all_prose = not any(ranks) and all(wordiness(sample.get(c, ())) > _CODES for c in texts)
        if len(texts) < 2 or "text" in map(plain_name, texts) or not (all_named or all_prose):
            return self
        return replace(self, text=texts[0], more_text=tuple(texts[1:]))

    def _find(
        self, free: Sequence[str], header: Sequence[str], table: str, sample: Sample
    ) -> dict[str, str]:
        found: dict[str, str] = {}
        of_tags = {repeated(name, n) for name in self.tags for n in range(len(header) + 1)}

        def spare() -> list[str]:
            return [c for c in free if c and c not in found.values() and c not in of_tags]

        for role in sorted(USUAL, key=lambda role: getattr(self, role, None) is None):
            if getattr(self, role, None):
                column = self._match(role, header, table)
            elif role == "text":
                column = None if self.path or self.vector else self._text(spare(), table, sample)
            elif role == "label":
                # A table that noneof wrote for a person keeps its labels for that person to see.
                is_ours = "pickedforreview" in map(plain_name, header)
                is_open = not (self._names_fields and any(self.remembered))
                wanted = is_ours or (self.labels != "ignored" and is_open)
                column = self._best(role, spare(), table) if wanted else None
            else:
                column = self._match(role, spare(), table)
            found |= {role: column} if column else {}
        if "path" in found and (self.text or self.vector):
            del found["path"]
        elif "path" in found and "text" in found:
            del found["text" if self.prefer_files or "words" in found else "path"]
        if not self.text and not self.path and not self.vector:
            self._find_vectors(found, spare(), sample)
        repeats = {repeated(column, n) for column in found.values() for n in range(len(header) + 1)}
        named = [c for c in spare() if not c.startswith(UNNAMED) and c not in repeats]
        if not found.keys() & set(_INPUTS):
            inputs = [column for column in named if not rank(column, "label")]
            if len(inputs) != 1:
                raise NoneofError(
                    f"{table}: cannot tell which column holds the text. Its columns are "
                    f"{listed(header)}. Name one with {self._option('text')}, or "
                    f"{self._option('path')} for files."
                )
            found["path" if self.prefer_files else "text"] = inputs[0]
            named = []
        if "label" not in found and self.labels == "expected" and named and not self.tags:
            no_labels = "labels, or no_labels=True" if self.in_python else "--no-labels"
            raise NoneofError(
                f"{table}: cannot tell which column holds the label. Its columns are "
                f"{listed(header)}. Name one with {self._option('label')}, or pass {no_labels}."
            )
        return found

    def _text(self, spare: list[str], table: str, sample: Sample) -> str | None:
        """By its name, but a column of codes or stars gives way to one of prose."""
        others = [*self._names("id"), *self._names("path")]
        words = {column: wordiness(sample.get(column, ())) for column in spare}
        unclaimed = [c for c in spare if not rank(c, "label") and plain_name(c) not in others]
        prose = [column for column in unclaimed if words[column] >= _PROSE]
        named = [column for column in spare if rank(column, "text")]
        fitting = [c for c in named if words[c] >= _CODES or rank(c, "text") == 5 or not prose]
        if "description" in map(plain_name, fitting):  # Beside that, a comment is someone's reply.
            fitting = [column for column in fitting if plain_name(column) != "comment"]
        if fitting or not named:
            return self._best("text", fitting, table) or _title_beside({}, spare, sample)
        if len(prose) > 1:
            raise NoneofError(
                f"{table}: {named[0]!r} holds no sentences, and {listed(prose)} could each hold the "
                f"text. Name one with {self._option('text')}."
            )
        log.warning(
            f"{table}: {named[0]!r} holds no sentences, so {prose[0]!r} is taken as the text."
        )
        return prose[0]

    def _best(self, role: str, spare: list[str], table: str) -> str | None:
        ranks = {column: own for column in spare if (own := rank(column, role))}
        best = [column for column in spare if ranks.get(column) == max(ranks.values(), default=0)]
        if len(best) > 1 and (role, self.prefer_files) != ("text", True):
            self._refuse_tie(role, best, table)
        if best and (rivals := [c for c in ranks if c != best[0]]) and ranks[best[0]] < 5:
            log.warning(
                f"{table}: taking {best[0]!r} as the {role}, and not {listed(rivals)}. "
                f"{self._option(role)} names another."
            )
        return best[0] if best else None

    def _find_vectors(self, found: dict[str, str], spare: list[str], sample: Sample) -> None:
        """Lists of numbers are never prose. They are read if nothing else is, or the detector wants them."""
        given = [found[role] for role in ("text", "path") if role in found]
        columns = [*given, *spare] if self.vector_width or not given else given
        for column in columns:
            if 2 * sum(map(is_vector, cells := sample.get(column, ()))) > len(cells):
                found.pop("text", None)
                found.pop("path", None)
                found["vector"] = column
                return

    def _option(self, role: str) -> str:
        return f"{role}_column=" if self.in_python else f"--{role}-column"

    def _names(self, role: str) -> list[str]:
        given = getattr(self, role, None)
        return [plain_name(given)] if given else USUAL[role].split()

    def _match(
        self, role: str, header: Sequence[str], table: str, given: str | None = None
    ) -> str | None:
        given = given or getattr(self, role, None)
        names = [plain_name(given)] if given else self._names(role)
        matches = [column for column in header if plain_name(column) in names]
        exact = [column for column in matches if column == given]
        matches = exact or [c for c in matches if plain_name(c) == names[0]] or matches
        if len(matches) > 1:
            self._refuse_tie(role, matches, table)
        if given and not matches:
            raise NoneofError(
                f"{table} has no column {given!r}. Give {self._option(role)} one of {listed(header)}."
            )
        return matches[0] if matches else None

    def _refuse_tie(self, role: str, columns: list[str], table: str) -> None:
        fix = f"Name one with {self._option(role)}"
        raise NoneofError(f"{table}: {listed(columns)} could each hold the {role}. {fix}.")


def _several(given: str | Sequence[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) and given else tuple(dict.fromkeys(given or ()))


def _title_beside(found: dict[str, str], header: Sequence[str], sample: Sample) -> str | None:
    """The column of titles that go before the texts. One of codes, or of a few topics, is none."""
    for column in header:
        cells = [cell for cell in sample.get(column, ()) if isinstance(cell, str) and cell.strip()]
        is_prose = wordiness(cells) > _CODES and 2 * len(set(cells)) > len(cells)
        is_free = column not in found.values() and "picked" not in found
        if plain_name(column.rpartition(".")[2]) in SUBJECTS and is_prose and is_free:
            return column
    return None


def _reads_as_a_header(cell: str) -> bool:
    words = cell.split()
    return len(words) == 1 or (len(words) == 2 and words[0].casefold() in OWNERS)
