"""A study's TOML file, checked and spread into cells."""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, ValidationError, model_validator

from noneof.detector.config.choices import Choices, check_config, merged, plain
from noneof.detector.config.settings import Config, Passes, View
from noneof.errors import NoneofError, listed
from noneof.support.settings import Settings, Share, explain, read_toml

SHIPPED = Path(__file__).with_name("configs")

Measure = Literal[
    "auroc",
    "aupr_in",
    "aupr_out",
    "unknown_accepted_at_95",
    "known_flagged_at_95",
    "accuracy",
    "false_alarms",
    "unknowns_caught",
    "macro_f1",
    "margin",
    "known_similarity",
    "unknown_similarity",
    "known_variance",
    "unknown_variance",
    "words_share",
    "boxes_share",
    "pixels_share",
]


class RowFilter(Settings):
    """Caps on the rows of each part. Each seed draws its own sample."""

    train: PositiveInt | None = None
    known: PositiveInt | None = None
    unknown: PositiveInt | None = None


class Data(Settings):
    """`train` and `test` are paths, or with `dataset` the names of its splits.

    Without `test`, a fifth of `train` is set aside. `settings` and `rows` apply wherever this
    data is known.
    """

    train: str = "train"
    test: str | None = None
    dataset: str | None = None
    subset: str | None = None
    text_column: str | None = None
    label_column: str | None = None
    rows: RowFilter | None = None
    settings: dict[str, Any] = Field(default_factory=dict)


class Task(Settings):
    """Unknown inputs are other data sets, or classes held out of the known one: by name, or at random."""

    known: str
    unknown: tuple[str, ...] = ()
    held_out: tuple[str, ...] = ()
    known_share: Share | None = None
    length_matched: bool = False

    @model_validator(mode="after")
    def _check_protocol(self) -> Self:
        if bool(self.unknown or self.known_share) == bool(self.held_out):
            raise ValueError("give either `unknown` or `held_out`, or `known_share`")
        return self


class Study(Settings):
    title: str = "Study"
    root: str = "."
    seeds: tuple[NonNegativeInt, ...] = Field(default=(0,), min_length=1)
    measures: tuple[Measure, ...] = Field(default=("auroc", "unknown_accepted_at_95"), min_length=1)
    rows: RowFilter = RowFilter()
    settings: dict[str, Any] = Field(default_factory=dict)
    #: Options for stage 1 that reach only the methods whose passes take them.
    passes: dict[str, Any] = Field(default_factory=dict)
    data: dict[str, Data] = Field(min_length=1)
    tasks: dict[str, Task] = Field(min_length=1)
    #: The tasks to run, by name. Empty means all.
    run: tuple[str, ...] = ()
    methods: dict[str, dict[str, Any]] = Field(min_length=1)


@dataclass(frozen=True)
class Method:
    """One row of the tables. In a sweep, `series` names its line and `x` is its place on it."""

    name: str
    settings: dict[str, Any]
    series: str
    axis: str | None = None
    x: float | None = None


@dataclass(frozen=True)
class Cell:
    task: str
    seed: int
    method: Method
    settings: dict[str, Any]
    config: Config


def read_study(path: Path, profile: str | None) -> Study:
    """`path` is a file, or the name of a study that comes with noneof."""
    content = _with_includes(path.parent, path.name, ())
    profiles = content.pop("profiles", {})
    if not isinstance(profiles, dict) or not all(isinstance(p, dict) for p in profiles.values()):
        raise NoneofError(f"{path}: each profile must be a table. Write [profiles.NAME].")
    if profile in profiles:
        content = merged(content, profiles[profile])
    elif profile is not None:
        raise NoneofError(
            f"{path} has no profile {profile!r}. It has {listed(profiles) or 'none'}."
        )
    try:
        study = Study.model_validate(content)
    except ValidationError as error:
        raise NoneofError(explain(error, f" in {path}")) from None
    if missing := set(study.run) - study.tasks.keys():
        raise NoneofError(f"{path} has no task {listed(missing)}. It has {listed(study.tasks)}.")
    tasks = {name: study.tasks[name] for name in study.run or study.tasks}
    used = {name for task in tasks.values() for name in (task.known, *task.unknown)}
    if missing := used - study.data.keys():
        raise NoneofError(f"{path} has no data {listed(missing)}. It has {listed(study.data)}.")
    data = {name: source for name, source in study.data.items() if name in used}
    root = str(path.parent / study.root)
    return study.model_copy(update={"tasks": tasks, "data": data, "root": root})


def cells_of(study: Study) -> list[Cell]:
    """Ordered so that the cells which share encodings follow one another."""
    methods = [m for name, table in study.methods.items() for m in _spread(name, dict(table))]
    if wrong := study.passes.keys() - Passes.model_fields.keys():
        raise NoneofError(f"The study's `passes` has no option {listed(wrong)}. Correct it.")
    cells = []
    for (name, task), seed, method in itertools.product(study.tasks.items(), study.seeds, methods):
        settings = merged(plain(study.settings), plain(study.data[task.known].settings))
        # Each method would find other families in its own vectors, and so train on other rows.
        settings = {"families": False} | merged(settings, method.settings) | {"seed": seed}
        if isinstance(views := settings.get("views"), list):
            # A method's own views outrank what the study sets for all.
            shared = {key: settings.pop(key) for key in View.model_fields if key in settings}
            settings["views"] = [merged(shared, v) if isinstance(v, dict) else v for v in views]
        if isinstance(passes := settings.get("passes"), dict):
            options = Passes.OPTIONS.get(passes.get("name", "plain"), set())
            settings["passes"] = {k: v for k, v in study.passes.items() if k in options} | passes
        try:
            check_config(config := Choices(None, settings).config())
        except NoneofError as error:
            raise NoneofError(f"Method {method.name!r}: {error}") from None
        cells.append(Cell(name, seed, method, settings, config))
    return cells


def _with_includes(folder: Path, name: str, above: tuple[Path, ...]) -> dict[str, Any]:
    path = _find(folder, name)
    if path.resolve() in above:
        raise NoneofError(f"{path} includes itself. Remove that `include`.")
    content = read_toml(path)
    if "include" not in content:
        return content
    base = _with_includes(path.parent, str(content.pop("include")), (*above, path.resolve()))
    return merged(base, content)


def _find(folder: Path, name: str) -> Path:
    if (path := folder / name).is_file() or path.suffix or path.is_fifo():
        return path
    shipped = {config.stem: config for config in sorted(SHIPPED.glob("*.toml"))}
    if name not in shipped:
        raise NoneofError(
            f"{path} is no file, and no study that comes with noneof. "
            f"Those are {listed(shipped, len(shipped))}."
        )
    return shipped[name]


def _spread(name: str, table: dict[str, Any]) -> list[Method]:
    """A method's `grid` maps dotted settings to lists. Every combination becomes a method."""
    grid = table.pop("grid", {})
    if not isinstance(grid, dict) or not all(isinstance(v, list) and v for v in grid.values()):
        raise NoneofError(
            f'Method {name!r}: write `grid` as {{"pooling.k" = [1, 2]}}, with quotes.'
        )
    methods = []
    for values in itertools.product(*grid.values()):
        settings, labels = plain(table), [name] if name else []
        for key, value in zip(grid, values, strict=True):
            *parents, last = key.split(".")
            nested = plain({last: value})
            for parent in reversed(parents):
                nested = {parent: nested}
            settings = merged(settings, nested)
            shown = re.sub(r"[\[\]']", "", str(value))
            labels.append(shown if isinstance(value, str) else f"{last} {shown}")
        x = values[-1] if values else None
        x = x[0] if isinstance(x, list) and len(x) == 1 else x
        if isinstance(x, int | float):
            methods.append(Method(", ".join(labels), settings, ", ".join(labels[:-1]), key, x))
        else:
            methods.append(Method(", ".join(labels), settings, ", ".join(labels)))
    return methods
