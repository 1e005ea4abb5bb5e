"""The bodies of requests and answers."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from noneof.verdict import Change, Item, Neighbour, StrangeWords, Verdict

FalseAlarm = Annotated[float, Field(gt=0, lt=1, description="Instead of the detector's own rate.")]
Top = Annotated[int, Field(ge=0, description="How many of the likeliest classes to list.")]
Name = str | int | float
Contexts = Annotated[
    list[dict[str, Name | bool | list[Name] | None] | None] | None,
    Field(description="For each text, what else is known of it, such as its sender."),
]


class Texts(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    texts: list[str | None] = Field(description="Always text, never a path or a URL to open.")
    context: Contexts = None
    false_alarm: FalseAlarm | None = None
    explain: bool = False
    top: Top = 0


@dataclass(frozen=True)
class ExplainedVerdict(Verdict):
    """A verdict. The last four fields are there when an explanation was asked for."""

    neighbours: tuple[Neighbour, ...] = ()
    strange_words: tuple[StrangeWords, ...] = ()
    modality: str | None = None
    read_text: str | None = None


class Verdicts(BaseModel):
    verdicts: list[ExplainedVerdict]


class NewItems(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    texts: list[str | None] = Field(description="Always text, never a path or a URL to open.")
    ids: list[str | int] | None = Field(default=None, description="Your own key for each text.")
    groups: list[str | int | None] | None = Field(default=None, description="To forget them by.")
    context: Contexts = None


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)
    label: Name | list[Name] | None = Field(
        None, description="A class, null for none of them, or tags."
    )
    labels: dict[str, Name | list[Name] | None] | None = Field(
        None, description="The same, by field."
    )
    by: str | None = Field(default=None, description="Who answers.")

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if ("label" in self.model_fields_set) == (self.labels is not None):
            raise ValueError("give either `label` or `labels`")
        return self


class Items(BaseModel):
    items: list[Item]


class Undoing(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    by: str | None = Field(default=None, description="Who undoes it.")


class Changes(BaseModel):
    changes: list[Change]


class Fault(BaseModel):
    detail: str


FAULTS: dict[int | str, dict[str, Any]] = {
    status: {"model": Fault} for status in (400, 401, 403, 404, 413, 422, 429, 503, 507)
}
RESPONSES = FAULTS | {200: {"model": Verdicts}}
