"""The command line: a thin file for each command. Heavy imports wait until a command runs."""

import importlib
import io
import logging
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from noneof import __version__
from noneof.cli.adapt import adapt
from noneof.cli.calibrate import calibrate
from noneof.cli.config import config
from noneof.cli.demo import demo
from noneof.cli.evaluate import evaluate
from noneof.cli.fit import fit
from noneof.cli.init import init
from noneof.cli.key import key
from noneof.cli.monitor import monitor
from noneof.cli.predict import predict
from noneof.cli.review import review
from noneof.cli.run import run
from noneof.cli.serve import serve
from noneof.cli.sort import sort
from noneof.cli.status import status
from noneof.cli.study import study
from noneof.cli.terminal import Notices
from noneof.cli.update import update
from noneof.errors import NoneofError, log
from noneof.support.output import printable

_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Start here: a workspace files, asks and learns by itself": [init, run, status, key],
    "A detector on its own": [fit, predict, sort, serve],
    "Check and teach a detector": [evaluate, monitor, review, update, calibrate, adapt],
    "Explore": [demo, config, study],
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for heading, commands in _COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=heading)(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"noneof {__version__}")
        raise typer.Exit


@app.callback()
def _start(
    plugin: Annotated[
        list[str] | None, typer.Option(help="Import this module first, for a scorer of your own.")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Show no progress or notices.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Classify text and documents, and say when an input is none of your classes."""
    log.setLevel(logging.ERROR if quiet else logging.INFO)
    for module in plugin or ():
        sys.path.append(os.getcwd())
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise NoneofError(f"The plugin {module!r} cannot be imported: {error}.") from None


def main() -> None:
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    log.addHandler(notices := Notices())
    try:
        # On Windows, Typer would expand $ and * in a password or a text too.
        app(prog_name="noneof", windows_expand_args=False)
    except (NoneofError, OSError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    finally:
        log.removeHandler(notices)
        log.setLevel(logging.NOTSET)
