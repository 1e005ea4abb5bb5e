"""Progress bars on standard error, for work that turns out to be long."""

import logging
import sys
from typing import Any

from tqdm import tqdm

from noneof.errors import log


def progress(description: str, total: int | None, unit: str = "inputs") -> "tqdm[Any]":
    live = sys.stderr is not None and sys.stderr.isatty()
    return tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        delay=2,
        mininterval=0.2 if live else 15,
        maxinterval=60,
        leave=not live,
        disable=not log.isEnabledFor(logging.WARNING),
    )
