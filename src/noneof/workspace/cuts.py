"""Mends the cuts in a scanner's batch. The new documents replace the old ones in one transaction."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import pairwise
from numbers import Integral
from pathlib import Path

from noneof.connectors.contract import Arrival
from noneof.errors import NoneofError, UnreadableError
from noneof.inputs.example import Example
from noneof.inputs.loader import Loader
from noneof.workspace.filing import Filing
from noneof.workspace.ledger.database import Record
from noneof.workspace.ledger.items import context_of
from noneof.workspace.pipeline import Pipeline

Span = tuple[int, int]


def batch_of(pipeline: Pipeline, item: Record) -> tuple[Example, dict[Span, int]]:
    """The whole file, and the item of each of its documents by their first and last page."""
    if item["batch"] is None:
        raise NoneofError(
            f"The item {item['id']!r} was not cut from a batch, or has been cut anew."
        )
    filed, parts = pipeline.filed, pipeline.ledger.items.having("batch", [item["batch"]])
    paths = (filed.path(link) for link in filed.store.find("key", item["batch"]))
    if not (whole := next(filter(Path.is_file, paths), None)):
        raise NoneofError(
            f"The batch of {item['id']!r} is no longer in {filed.folder}. Put it back."
        )
    spans = {(part["first_page"], part["last_page"]): part["number"] for part in parts}
    return Example(item["id"], path=whole), dict(sorted(spans.items()))


def cut(pipeline: Pipeline, item: Record, first_pages: Sequence[int]) -> list[int]:
    """Cuts a batch anew.

    The numbers of the batch's items from now on. A document whose pages stay keeps its item.
    """
    ledger, filed, loader = (
        pipeline.ledger,
        pipeline.filed,
        pipeline.policy.at_work().backend.loader,
    )
    filing = Filing(ledger, pipeline.policy, pipeline.records, filed)
    with filed.taking():
        whole, old = batch_of(pipeline, ledger.items.get([item["number"]])[0])
        count, name = loader.page_count(whole), Path(whole.path or "").name
        if not all(isinstance(page, Integral) and 1 <= page <= count for page in first_pages):
            raise NoneofError(
                f"{name} has the pages 1 to {count}. Give those that start a document."
            )
        spans = [(a, b - 1) for a, b in pairwise([*sorted({1, *map(int, first_pages)}), count + 1])]
        fresh = [span for span in spans if span not in old]
        arrivals = [_excerpt(whole, span, loader, item, pipeline) for span in fresh]
        files = [file for file in map(filing.stage, arrivals) if file]
        judged, version = filing.judge(files, split=False)
        gone = [number for span, number in old.items() if span not in spans]
        with filed.turn(), ledger.writing():
            for span, file, parts in zip(fresh, files, judged, strict=True):
                (old[span],) = filing.enter(file, parts, version)
                ledger.items.change(
                    old[span], batch=item["batch"], first_page=span[0], last_page=span[1]
                )
            for number in gone:
                ledger.items.change(number, batch=None)
            ledger.decisions.close(gone, "replace")
    return [old[span] for span in spans]


def _excerpt(
    whole: Example, span: Span, loader: Loader, item: Record, pipeline: Pipeline
) -> Arrival:
    """Some pages of a batch, as a file. It is a new item even if the batch had been cut so before."""
    path, pages = Path(whole.path or ""), "p{}-{}".format(*span)
    if isinstance(content := loader.excerpt(replace(whole, pages=span)), UnreadableError):
        raise NoneofError(f"{path.name} cannot be cut: {content}.")
    key, name = (
        pipeline.ledger.items.free_id(f"{item['id']}#{pages}"),
        f"{path.stem} {pages}{path.suffix}",
    )
    example = Example(
        key,
        path=Path(name),
        content=content,
        group=item["group_name"],
        context=tuple(context_of(item).items()),
    )
    return Arrival(example, key, sha256(content).hexdigest(), str(path), key)
