"""Passwords and tokens, which come from the environment or from a command, and are never saved."""

import os
import subprocess

from noneof.errors import AwayError


def secret(name: str) -> str | None:
    """The value of this variable, or what the command in NAME_COMMAND prints."""
    if not (command := os.environ.get(f"{name}_COMMAND")):
        return os.environ.get(name)
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, text=True)
    if done.returncode or not done.stdout.strip():
        raise AwayError(f"{name}_COMMAND failed, or printed nothing. Run it by hand to see why.")
    return done.stdout.splitlines()[0]
