"""What all HTML reports share: their frame, and plots as data URIs. Templates escape what they are given."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from noneof.support.output import interval, percent, replacing
from noneof.support.web import style

KNOWN = "#2563a8"
UNKNOWN = "#d9541e"
_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "text.parse_math": False,
}
_TEMPLATES = Environment(
    loader=PackageLoader("noneof", ""), autoescape=True, undefined=StrictUndefined
)
_TEMPLATES.filters |= {"percent": percent, "interval": interval}


class Panels(dict[str, str]):
    """Plots by their titles."""

    @contextmanager
    def panel(self, title: str, across: str, up: str) -> Iterator[Any]:
        with rc_context(_STYLE):  # type: ignore[arg-type]
            figure = Figure(figsize=(4.4, 3.1), layout="constrained")
            yield figure.add_subplot(xlabel=across, ylabel=up)
            figure.savefig(file := io.BytesIO(), format="png", dpi=160)
        self[title] = data_uri(file)


def data_uri(png: io.BytesIO) -> str:
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def write_report(template: str, path: Path, **content: Any) -> None:
    """`template` is a path inside the package."""
    with replacing(path) as partial:
        page = _TEMPLATES.get_template(template).render(content, date=date.today(), style=style())
        partial.write_text(page, "utf-8", "replace")
