"""Mending the cuts in a scanner's batch. The new documents are filed before the old ones are set aside."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from numbers import Integral
from pathlib import Path

from noneof.errors import NoneofError, UnreadableError
from noneof.inputs.example import Example
from noneof.inputs.loader import Loader
from noneof.workspace import tallies
from noneof.workspace.intake import Intake
from noneof.workspace.items import path_of
from noneof.workspace.ledger import Ledger, Record


def batch_of(ledger: Ledger, item: Record, into: Path) -> tuple[Example, list[int]]:
    """The whole file, and the first page of each of its documents."""
    if item["batch"] is None:
        raise NoneofError(
            f"The item {item['id']!r} was not cut from a batch, or has been cut anew."
        )
    whole = into / item["batch"] if item["batch"] else path_of(item, into)
    if not whole or not whole.is_file():
        raise NoneofError(f"The batch of {item['id']!r} is no longer in {into}. Put it back.")
    return Example(item["id"], path=whole), [part["first_page"] for part in _parts(ledger, item)]


def cut(
    ledger: Ledger, intake: Intake, loader: Loader, item: Record, first_pages: Sequence[int]
) -> list[int]:
    """The numbers of the batch's items from now on. A document whose pages stay keeps its item."""
    whole, _ = batch_of(ledger, item, intake.folder)
    count, path = loader.page_count(whole), Path(whole.path or "")
    if not all(isinstance(page, Integral) and 1 <= page <= count for page in first_pages):
        raise NoneofError(
            f"{path.name} has the pages 1 to {count}. Give those that start a document."
        )
    spans = [(a, b - 1) for a, b in pairwise([*sorted({1, *map(int, first_pages)}), count + 1])]
    old = {(part["first_page"], part["last_page"]): part for part in _parts(ledger, item)}
    if not (fresh := [span for span in spans if span not in old]):
        return [old[span]["number"] for span in spans]
    with tempfile.TemporaryDirectory(prefix="noneof-") as folder:
        files = [_excerpt(whole, span, loader, Path(folder), item) for span in fresh]
        new = dict(zip(fresh, intake.add_documents(files), strict=True))
    gone = [part for span, part in old.items() if span not in spans]
    kept_at = [intake.shelves.set_aside(part) for part in gone]
    with tallies.changing(ledger, [part["number"] for part in gone]):
        for part in gone:
            ledger.change("items", part["number"], pending=False, teaches=False, batch=None)
        for (first, last), number in new.items():
            batch = item["batch"] or kept_at[0]
            ledger.change("items", number, batch=batch, first_page=first, last_page=last)
    return [new.get(span) or old[span]["number"] for span in spans]


def _parts(ledger: Ledger, item: Record) -> list[Record]:
    query = "SELECT * FROM items WHERE batch = ? ORDER BY first_page"
    return ledger.run(query, item["batch"]) if item["batch"] else [item]


def _excerpt(
    whole: Example, span: tuple[int, int], loader: Loader, folder: Path, item: Record
) -> Example:
    """Its id follows from the item and the pages, so a cut that was killed can be repeated."""
    path, pages = Path(whole.path or ""), "p{}-{}".format(*span)
    if isinstance(content := loader.excerpt(replace(whole, pages=span)), UnreadableError):
        raise NoneofError(f"{path.name} cannot be cut: {content}.")
    (file := folder / f"{path.stem} {pages}{path.suffix}").write_bytes(content)
    return Example(f"{item['id']}#{pages}", path=file, group=item["group_name"])
