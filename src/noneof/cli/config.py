from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from noneof.cli import options as o
from noneof.errors import NoneofError


def config(
    folder: Annotated[Path | None, Argument(metavar="[DIR]", help="A saved detector.")] = None,
    preset: o.Preset = None,
    documents: Annotated[
        bool, Option("--documents", help="The preset's form for documents.")
    ] = False,
    assignments: o.Assignments = None,
) -> None:
    """Print the settings of a preset or a saved detector, as TOML for --config."""
    from noneof.detector.config.choices import Choices, to_toml
    from noneof.detector.config.presets import DOCUMENTS
    from noneof.detector.config.settings import Config
    from noneof.detector.storage.folder import read

    if folder is None:
        choices = Choices(None, o.settings_from({"preset": preset}, assignments))
        settings = choices.config(DOCUMENTS if documents else None)
    elif preset or assignments or documents:
        raise NoneofError(f"{folder} has its own settings. Give a detector or options, not both.")
    else:
        settings = Config.model_validate(read(folder)[1]["config"])
    print(to_toml(settings), end="")
