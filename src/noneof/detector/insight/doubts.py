"""Lists the training rows whose label seems wrong, as a table for `review`."""

from collections.abc import Sequence
from pathlib import Path

from noneof.detector.fitting.doubts import doubted_rows
from noneof.detector.model.state import State
from noneof.errors import log
from noneof.inputs.example import Example
from noneof.inputs.tables.writing import review_cells, write_table


def write_doubts(state: State, examples: Sequence[Example], path: Path) -> None:
    """`examples` are those behind the state's rows."""
    doubted = doubted_rows(state.evidence)
    rows = (
        {**review_cells(examples[row], path), "seems": state.classes[likeliest], "probability": own}
        for row, likeliest, own in doubted
    )
    write_table(path, rows)
    log.warning(
        f"{len(doubted):,} label(s) may be wrong. Check them with `noneof review DIR {path}`."
    )
