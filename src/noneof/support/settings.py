"""What all settings share: how they are read from TOML, checked, and refused."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from noneof.errors import NoneofError

Share = Annotated[float, Field(gt=0, lt=1)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise NoneofError(f"{path} cannot be opened ({error.strerror}). Check the path.") from None
    except ValueError as error:
        raise NoneofError(f"{path} is not valid TOML: {error}. Correct it there.") from None


def explain(error: ValidationError, where: str) -> str:
    """One fault, in one sentence. A misspelt key comes first, since it may cause the others."""
    fault = max(error.errors(), key=lambda fault: fault["type"] == "extra_forbidden")
    names = [part for part in fault["loc"] if isinstance(part, str) and part.isidentifier()]
    name = ".".join(names[1:] if names[:1] == ["views"] and names[1:] else names)
    if fault["type"] == "extra_forbidden":
        close = difflib.get_close_matches(
            names[-1] if names else "", _keys(Settings) - set(names), n=1
        )
        hint = f"Did you mean `{close[0]}`?" if close else "`noneof config` lists the settings."
        return f"There is no setting `{name or fault['loc'][-1]}`{where}. {hint}"
    reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    value = "" if fault["type"] in ("value_error", "missing") else f" is {fault['input']!r}"
    return f"The setting `{name}`{where}{value}: {reason}."


def _keys(model: type[Settings]) -> set[str]:
    return set(model.model_fields).union(*map(_keys, model.__subclasses__()))
