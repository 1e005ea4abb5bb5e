"""A user's choices, from a preset, a TOML file and keywords, to one checked configuration."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError

from noneof.detector.config.models import TEXT_MODEL
from noneof.detector.config.presets import Facts, preset
from noneof.detector.config.settings import Config, Training, View
from noneof.errors import NoneofError
from noneof.scorers import Scorer, registry
from noneof.support.settings import explain, read_toml

_STAGES = ("passes", "pooling", "scorer")


class Choices:
    """Keywords override the file, which overrides the preset.

    A view's setting given at the top applies to every view. Naming a pooling or a scorer, with no
    preset and no list of views, describes a single view. The default views depend on the data.
    """

    def __init__(self, file: str | Path | None, keywords: Mapping[str, Any]) -> None:
        given = {key: value for key, value in keywords.items() if value is not None}
        self._choices = merged(plain(read_toml(Path(file)) if file else {}), plain(given))
        self._where = f" in {file}" if file else ""
        if "preset" in self._choices and "views" in self._choices:
            raise NoneofError("A preset is a list of views. Give `preset` or `views`, not both.")

    @property
    def names_a_model(self) -> bool:
        views = self._choices.get("views") or ()
        return any("model" in table for table in (self._choices, *views))

    @property
    def settles_how_pages_are_seen(self) -> bool:
        named = {"views", "pooling", "scorer"} & self._choices.keys()
        is_default = self._choices.get("preset", "default") == "default" and not named
        return "vision_model" in self._choices.get("documents", {}) or not is_default

    def with_settings(self, **settings: Any) -> "Choices":
        return Choices(None, merged(self._choices, settings))

    def config(self, facts: Facts | None = None) -> Config:
        choices = dict(self._choices)
        shared = {key: choices.pop(key) for key in View.model_fields if key in choices}
        name = choices.pop("preset", None)
        if name is None and "views" not in choices and {"pooling", "scorer"} & shared.keys():
            choices["views"] = [{}]
        if "views" not in choices:
            facts = facts or Facts()
            usual = facts.default_model or shared.get("model", TEXT_MODEL) == TEXT_MODEL
            own = not usual or bool(shared.get("finetune"))
            named = preset(name or "default", facts, own_encoder=own)
            choices = merged(plain(named), choices)
        if isinstance(views := choices["views"], list):
            choices["views"] = [merged(v, shared) if isinstance(v, dict) else v for v in views]
        try:
            return Config.model_validate(choices)
        except ValidationError as error:
            raise NoneofError(explain(error, self._where)) from None


def to_toml(config: Config) -> str:
    return tomlkit.dumps(config.model_dump(mode="json", exclude_none=True))


def plain(value: Any, key: str | None = None) -> Any:
    """Dictionaries and lists only, with every stage as a table that holds its name."""
    if isinstance(value, Scorer):
        return registry.describe(value)
    if isinstance(value, Mapping):
        return {name: plain(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if key in _STAGES and isinstance(value, str):
        return {"name": value}
    if key == "unknown_label":
        return str(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """`over` on top of `base`, table by table."""
    result = dict(base)
    for key, value in over.items():
        old = base.get(key)
        both = isinstance(old, dict) and isinstance(value, dict)
        # Another method starts afresh, since the old one's options would not apply to it.
        same = both and value.get("name", old.get("name")) == old.get("name")  # type: ignore[union-attr]
        result[key] = merged(base[key], value) if same else value
    return result


def check_config(config: Config) -> None:
    """What can be told from the settings alone."""
    for view in config.views:
        passes = view.passes
        single = passes.name == "plain" or passes.learns or passes.count < 2 or passes.fold
        if view.scorer.create().reads == "passes" and single:
            raise NoneofError(
                f"The scorer {view.scorer.name!r} measures how passes differ, so it needs two or "
                "more of them, unfolded. Use --passes ahm, random-ahm or dropout, without --fold."
            )
    if config.is_int8("text") and config.runtime != "onnx":
        raise NoneofError("int8 runs on ONNX Runtime only. Drop `runtime`, or use float32.")
    if config.training != Training() and not any(view.finetune for view in config.views):
        raise NoneofError("The `training` settings apply to fine-tuning only. Add --finetune.")
