"""Every setting of a detector, under the names that Python, TOML and `--set` share."""

from typing import Any, ClassVar, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from noneof.detector.config.models import TEXT_MODEL, VISION_MODEL
from noneof.inputs.documents.settings import PageSettings
from noneof.scorers import Scorer, registry
from noneof.support.settings import Settings, Share

Habit = Literal["courtesy", "typos", "case", "punctuation"]
Wrapping = Literal["markup", "unicode", "history", "notices", "footers", "signatures", "references"]
Modality = Literal["text", "image", "layout", "ngrams"]


class Choice(Settings):
    """A named method with options. A bare name will do, and another method's option is refused."""

    OPTIONS: ClassVar[dict[str, set[str]]]
    name: str

    @model_validator(mode="before")
    @classmethod
    def _accept_name(cls, value: object) -> object:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.name not in self.OPTIONS:
            raise ValueError(f"{self.name!r} is not one of {', '.join(self.OPTIONS)}")
        for option in self.model_fields_set - {"name"} - self.OPTIONS[self.name]:
            users = [name for name, options in self.OPTIONS.items() if option in options]
            raise ValueError(
                f"{option!r} does not apply to {self.name!r}; drop it or use {' or '.join(users)}"
            )
        return self

    @model_serializer(mode="wrap")
    def _dump_own_options(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {k: v for k, v in dump(self).items() if k == "name" or k in self.OPTIONS[self.name]}


class Passes(Choice):
    """Stage 1: the forward passes whose features are averaged."""

    OPTIONS: ClassVar = {
        "plain": set(),
        "ahm": {"count", "rates", "trials", "neighbours", "search", "fold"},
        "random-ahm": {"count", "rates", "fold"},
        "learned-gates": {"steps"},
        "dropout": {"count", "dropout"},
        "dropout-ahm": {"count", "rates", "trials", "neighbours", "search", "dropout"},
        "input-mask": {"count", "input_rate"},
    }
    name: str = "plain"
    count: PositiveInt = 5
    rates: tuple[Share, ...] = Field(default=(0.1, 0.2), min_length=1)
    trials: PositiveInt = 25
    neighbours: PositiveInt = 10
    search: Literal["fast", "exact"] = "fast"
    fold: bool | None = None
    steps: PositiveInt = 60
    dropout: Share = 0.1
    input_rate: Share = 0.15

    @property
    def masks_heads(self) -> bool:
        return "rates" in self.OPTIONS[self.name]

    @property
    def searches(self) -> bool:
        return "trials" in self.OPTIONS[self.name]

    @property
    def learns(self) -> bool:
        return "steps" in self.OPTIONS[self.name]

    @model_validator(mode="after")
    def _check_count(self) -> Self:
        if self.searches and self.count > self.trials:
            raise ValueError(f"cannot keep {self.count} masks of {self.trials}; raise `trials`")
        return self


class Pooling(Choice):
    """Stage 2: how the vectors of the layers become one."""

    OPTIONS: ClassVar = {
        "cls": set(),
        "mean": set(),
        "avg-avg": set(),
        "layer-mean": set(),
        "last-k": {"k", "token"},
        "weighted": {"weights", "token"},
    }
    name: str = "mean"
    k: PositiveInt = 4
    weights: Literal["linear", "exponential"] | tuple[NonNegativeFloat, ...] = "linear"
    token: Literal["cls", "mean"] = "cls"

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if isinstance(self.weights, tuple) and not any(self.weights):
            raise ValueError("`weights` needs at least one weight above zero")
        return self


class ScorerChoice(Settings):
    """Stage 3: a scorer's name. The other keys are its parameters, which it checks itself."""

    model_config = ConfigDict(extra="allow")
    name: str = "mahalanobis"

    @model_validator(mode="before")
    @classmethod
    def _accept_name(cls, value: object) -> object:
        return {"name": value} if isinstance(value, str) else value

    def create(self) -> Scorer:
        return registry.create(**self.model_dump())


class View(Settings):
    """An encoder and one choice at each stage. A detector fuses the scores of its views."""

    model: str = Field(default=TEXT_MODEL, min_length=1)
    finetune: bool = False
    own_head: bool = True
    passes: Passes = Passes()
    pooling: Pooling = Pooling()
    scorer: ScorerChoice = ScorerChoice()
    modalities: tuple[Modality, ...] | None = Field(default=None, min_length=1)
    weight: PositiveFloat = 1.0
    fixed_weight: bool = False


class Text(Settings):
    """A long text is read in windows. `window` is in tokens, and defaults to the model's own.

    So does `prompt`, which goes before the text in every window.
    """

    window: int | None = Field(default=None, ge=8)
    max_windows: PositiveInt = 4
    prompt: str | None = None
    ignore: tuple[Literal[Habit, Wrapping, "boilerplate"], ...] = ()
    #: Hashes of the sentences to leave out. `fit` finds them, if it is to ignore "boilerplate".
    boilerplate: tuple[str, ...] = ()
    #: Hashes of the words that are no typos, since the user's rows use them. `fit` finds them.
    own_words: tuple[str, ...] = ()

    @property
    def cautious(self) -> bool:
        """Whether cleaning spares pasted errors, links and tags. Only older detectors differ."""
        return True

    @property
    def raw_mail(self) -> bool:
        """Whether an .eml file is judged as it is stored. Only older detectors do so."""
        return False


class Documents(PageSettings):
    """How a document is read, and then how its pages are encoded."""

    vision_model: str = Field(default=VISION_MODEL, min_length=1)
    layout: Literal["words", "ink", "none"] = "words"
    layout_grid: int = Field(default=12, ge=1, le=64)
    ngrams: bool = False
    boxes: Literal["word", "line"] = "word"


class Training(Settings):
    epochs: int = Field(default=15, ge=1, le=15)
    patience: PositiveInt = 2
    learning_rate: PositiveFloat = 5e-5
    head_learning_rate: PositiveFloat = 1e-3
    batch_size: PositiveInt = 32
    accumulation: PositiveInt = 1
    weight_decay: NonNegativeFloat = 0.0
    contrastive: NonNegativeFloat = 0.0
    temperature: PositiveFloat = 0.1
    accuracy_margin: float = Field(default=0.01, ge=0, le=1)


class Config(Settings):
    false_alarm: Share = 0.05
    guarantee: Share | None = None
    seed: NonNegativeInt = 0
    unknown_label: str | None = None
    learn_from_unknown: bool = True
    examples: bool = True
    families: bool = True
    #: That a user's own classifier was trained on none of the rows, so that they may calibrate.
    unseen: bool = False
    #: Whether the class is told from the words themselves too, beside the model's vectors.
    words: bool = True
    #: Whether a folder inside a class's folder is a class of its own, such as "Finance/Invoices".
    #: Unless it is set, `fit` makes it true where it finds such folders.
    nested: bool | None = None
    fusion: Literal["mean", "chosen", "max"] = "mean"
    runtime: Literal["onnx", "pytorch"] = "onnx"
    #: `fit` settles "auto".
    precision: Literal["auto", "float32", "int8", "int8-text", "half"] = "auto"
    #: For embeddings that were made elsewhere. `fit` takes it from them.
    vector_width: PositiveInt | None = None
    text: Text = Text()
    documents: Documents = Documents()
    training: Training = Training()
    views: tuple[View, ...] = Field(min_length=1)

    def is_int8(self, modality: str) -> bool:
        return self.precision == "int8" or (self.precision, modality) == ("int8-text", "text")

    @property
    def learns_encoder(self) -> bool:
        """Whether `fit` trains a model or chooses its masks, which ties the rows to their split."""
        return any(v.finetune or v.passes.searches or v.passes.learns for v in self.views)

    @property
    def is_plain(self) -> bool:
        """Whether every model runs once, as it was published."""
        return all(view.passes.name == "plain" and not view.finetune for view in self.views)
