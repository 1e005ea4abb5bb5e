"""The answer for one input."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

from noneof.errors import NoneofError, require

# An audit is filed, and also put before a person. A replaced item was a wrong cut of a batch.
Outcome = Literal["filed", "audit", "review", "unreadable", "replaced"]
Status = Literal["known", "unknown", "unreadable"]


@dataclass(frozen=True, slots=True)
class Candidate:
    """One of the likeliest classes."""

    label: str | int | float
    probability: float


@dataclass(frozen=True, slots=True)
class FieldVerdict:
    """The verdict on one field. `Verdict` describes the names. For tags, `label` and `closest` are lists."""

    status: Status
    label: Any = None
    closest: Any = None
    confidence: float | None = None
    p_value: float | None = None
    review: bool = True
    top: tuple[Candidate, ...] = ()
    #: For tags: the share of `closest` that is expected to be wrong.
    risk: float | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    """What a detector says of one input. With several fields, all but `fields` is about the first."""

    #: The table's id column, else the row number, or the file's path.
    id: str
    status: Status
    #: The class when the input is known.
    label: str | int | float | None = None
    #: The best class and its probability, whatever the status.
    closest: str | int | float | None = None
    confidence: float | None = None
    #: Higher is stranger.
    score: float | None = None
    #: The share of held-out known inputs that are at least as strange.
    p_value: float | None = None
    #: Why the input is unreadable.
    error: str | None = None
    #: The file that the input came from.
    source: str | None = None
    #: Whether some of the input was left unread.
    truncated: bool = False
    #: For documents: "text layer", "ocr", "supplied", "text file", "mixed" or "none".
    text_source: str | None = None
    pages_read: int | None = None
    #: The strangest page, counted from 1; when the page is the unit, this row's.
    page: int | None = None
    #: Whether a person should look: it is unknown, unreadable, or too unsure for the cap on errors.
    review: bool = False
    #: With `split`: where this document lies in its file, counted from 1.
    first_page: int | None = None
    last_page: int | None = None
    #: With `top`: the likeliest classes, best first.
    top: tuple[Candidate, ...] = ()
    #: The chance that filing it under `closest` is wrong, as it is of another class or of none.
    risk: float | None = None
    #: With several fields, or with tags: the verdict on each. Otherwise it is empty.
    fields: dict[str, FieldVerdict] = field(default_factory=dict, hash=False, repr=False)

    @property
    def labels(self) -> dict[str, Any]:
        """The `label` of each of the `fields`."""
        return {name: own.label for name, own in self.fields.items()}

    def of(self, name: str) -> FieldVerdict:
        """The verdict on a field, also if that is the only one."""
        own = (getattr(self, each.name) for each in fields(FieldVerdict))
        return self.fields.get(name) or FieldVerdict(*own)

    def for_review(self) -> "Verdict":
        """The same, but left to a person in every field."""
        each = {name: replace(own, review=True) for name, own in self.fields.items()}
        return replace(self, review=True, fields=each)


FIELDS = tuple(each.name for each in fields(Verdict))[:-1]
PAGE_FIELDS = ("text_source", "pages_read", "page")


def fields_of(
    kind: str, explain: bool = False, top: bool = False, split: bool = False, several: bool = False
) -> list[str]:
    """The fields that are written for a detector of this kind, in their order."""
    names = [
        *FIELDS[: FIELDS.index("review")],
        *["neighbours", "strange_words", "modality"] * explain,
        "review",
        *["first_page", "last_page"] * split,
        *["read_text"] * explain,
        *["top"] * top,
        "risk",
        *["labels", "fields"] * several,
    ]
    return [name for name in names if kind == "documents" or name not in (*PAGE_FIELDS, "modality")]


@dataclass(frozen=True, slots=True)
class Neighbour:
    """A training example. `id` and `text` are None if the detector keeps no examples."""

    label: str | int | float | None
    similarity: float
    id: str | None
    text: str | None


@dataclass(frozen=True, slots=True)
class StrangeWords:
    """Leaving `words` out lowers the score by `effect`."""

    words: str
    effect: float


@dataclass(frozen=True, slots=True)
class Explanation:
    verdict: Verdict
    neighbours: tuple[Neighbour, ...] = ()
    strange_words: tuple[StrangeWords, ...] = ()
    #: For documents: "text", "image" or "layout", whichever is strangest on `verdict.page`.
    modality: str | None = None
    #: The start of the text that the model read, after cleaning or OCR.
    read_text: str | None = None


@dataclass(frozen=True, slots=True)
class Question:
    """The classes to offer first, and the class or the list of tags to mark. A blind one marks nothing."""

    choices: tuple[str | int | float, ...] = ()
    suggested: Any = None


@dataclass(frozen=True, slots=True)
class Item:
    """An input of a workspace, and what became of it.

    With several fields, `outcome`, `label`, `answered`, `choices` and `suggested` are the first one's.
    """

    id: str
    #: When it came, in ISO 8601.
    time: str
    #: None for a document, and once the text is no longer kept.
    text: str | None
    #: Where its file lies now, if it has one.
    path: Path | None
    #: What the workspace did with it. An answer does not change that.
    outcome: Outcome
    #: The class under which it is filed: a person's answer, or else the detector's class.
    label: Any
    verdict: Verdict
    #: Whether it waits for a person, and whether one has answered.
    pending: bool
    answered: bool
    #: For each field its class or its list of tags, or None while that is undecided.
    labels: dict[str, Any] = field(default_factory=dict)
    #: While it waits: the classes to offer first, and the one to mark. A blind question has none to mark.
    choices: tuple[str | int | float, ...] = ()
    suggested: Any = None
    #: The id of an earlier item with the very same content.
    copy_of: str | None = None
    #: What is known of it besides its text.
    context: dict[str, str] = field(default_factory=dict)
    #: The fields that have no label yet, and what to show a person for each field that waits.
    undecided: list[str] = field(default_factory=list)
    questions: dict[str, Question] = field(default_factory=dict)
    #: Who gave its latest answer, and the name of the rule that held or labelled it.
    by: str | None = None
    rule: str | None = None


@dataclass(frozen=True, slots=True)
class Change:
    """An item's labels as they were after one decision. Changes are numbered in their order."""

    number: int
    #: The item's.
    id: str
    label: Any
    labels: dict[str, Any]
    pending: bool
    #: The name of whoever answered, or else "person", "detector", "rule", "copy" or "system".
    by: str
    time: str
    outcome: Outcome
    answered: bool
    undecided: list[str] = field(default_factory=list)


Row = dict[str, Any]


class IndexedList(list[Any]):
    """Verdicts or explanations, with the index of the pandas frame or column that they are for."""

    def __init__(self, answers: Iterable[Any], inputs: object) -> None:
        super().__init__(answers)
        index = getattr(inputs, "index", None)
        self.frame_index = None if callable(index) else index


def as_row(answer: Verdict | Explanation) -> Row:
    """One flat dictionary, ready for JSON."""
    if isinstance(answer, Verdict):
        row = {name: getattr(answer, name) for name in FIELDS}
        row["top"] = [asdict(candidate) for candidate in answer.top]
        each = {name: asdict(own) for name, own in answer.fields.items()}
        return row | ({"labels": answer.labels, "fields": each} if each else {})
    return as_row(answer.verdict) | {
        "neighbours": [asdict(neighbour) for neighbour in answer.neighbours],
        "strange_words": [asdict(words) for words in answer.strange_words],
        "modality": answer.modality,
        "read_text": answer.read_text,
    }


def from_row(row: Row) -> Verdict:
    """The verdict that `as_row` gave this for."""

    def with_candidates(own: Row) -> Row:
        return own | {"top": tuple(Candidate(**each) for each in own.get("top", ()))}

    each = {k: FieldVerdict(**with_candidates(v)) for k, v in row.get("fields", {}).items()}
    return Verdict(**with_candidates({k: row[k] for k in FIELDS if k in row}), fields=each)


def with_a_column_each(row: Row) -> Row:
    """For a table: in place of `labels` and `fields`, columns such as "labels.product" and "risk.product"."""
    flat = {name: value for name, value in row.items() if name not in ("labels", "fields")}
    for name, label in row.get("labels", {}).items():
        flat[f"labels.{name}"] = "; ".join(map(str, label)) if isinstance(label, list) else label
    for name, own in row.get("fields", {}).items():
        flat |= {f"{key}.{name}": own[key] for key in ("review", "risk")}
    return flat


def to_frame(answers: Iterable[Verdict | Explanation], index: Any = None) -> Any:
    """Verdicts, or explanations, as a pandas DataFrame with a row for each.

    It has the index of the frame that was judged, so that `df.assign` and `df.join` match their rows.
    Give that `index` yourself if you judged a plain list, or used `stream`.
    """
    require("frames", "pandas")
    import pandas

    rows = [with_a_column_each(as_row(answer)) for answer in answers]
    index = getattr(answers, "frame_index", None) if index is None else index
    if index is not None and len(index) != len(rows):
        raise NoneofError(
            f"There are {len(rows):,} verdicts, but the index has {len(index):,} rows. Where a file "
            "gets several verdicts, match them by `source`."
        )
    return pandas.DataFrame(rows, index=index, columns=None if rows else FIELDS)
