"""What people have done in a folder that noneof has filled, as corrections for a detector."""

from dataclasses import replace
from pathlib import Path

from noneof.connectors.folder.claim import read_claim
from noneof.connectors.folder.filed import FiledFolder
from noneof.connectors.places import NO_CLASSES, Naming
from noneof.errors import NoneofError, listed, log
from noneof.inputs.example import Example, Label
from noneof.inputs.folders import LEDGER, RECORDS, REVIEW
from noneof.inputs.sources import NOTHING_NEW, Corrections, file_example
from noneof.inputs.tables.columns import Columns
from noneof.support.cache import digest, file_digest
from noneof.workspace.answers import Answers
from noneof.workspace.ledger import journal
from noneof.workspace.ledger.ledger import Ledger


def corrections_in(folder: Path, columns: Columns) -> Corrections:
    """Reads the corrections.

    Only what people moved or added is labelled. It changes nothing, in the folder or its ledger.
    """
    ledger, filed = _opened(folder, columns)
    places, classes = filed.places(), ledger.classes.now()
    moved, unmoved, edited = list[Example](), list[Example](), []

    def example(path: Path, label: Label | None, filing: str | None = None) -> Example:
        return replace(file_example(path, columns), label=label, picked=True, filing=filing)

    links = {str(link.item): link for link in filed.store.find("item") if link.present}
    items = {item["number"]: links[item["id"]] for item in ledger.items.having("id", links)}
    for number, (own, *_) in ledger.decisions.standings(items).items():
        link, place = items[number], places.top(str(items[number].place))
        label = None if place in NO_CLASSES else places.label(place)
        was_moved = own.answer and (own.answer != own.closest or own.outcome != "filed")
        if not was_moved and not filed.holds(link):
            edited.append(f"{link.place}/{link.name}")
        elif not own.is_closed and (label is not None or place == REVIEW):
            label = (
                classes[own.answer].name if isinstance(own.answer, int) and link.wanted else label
            )
            filing = digest(link.digest, link.data.get("time"))
            (moved if was_moved else unmoved).append(example(filed.path(link), label, filing))
    for file in sorted(filed.watcher.strays):
        same = filed.store.find("digest", file_digest(folder / file))
        if (place := places.top(str(file.parent))) not in (
            *NO_CLASSES,
            *(places.top(str(e.place)) for e in same),
        ):
            moved.append(example(folder / file, places.label(place)))
    if edited:
        log.warning(
            f"{listed(edited, 3)} changed after being filed, which does not check a class. To teach "
            "with such a file, give it another name."
        )
    nothing_moved = (
        f"Nobody has moved a file in {folder}, and what the detector filed teaches it nothing. "
        f"Move wrongly filed ones, and those in {REVIEW}, to the right folders."
    )
    renamed = {str(old): str(new) for old, new, _ in filed.renamed()}
    former = {old: renamed.get(str(new), str(new)) for old, new in classes.former_names().items()}
    moved = [replace(each, label=renamed.get(str(each.label), each.label)) for each in moved]
    return Corrections(NOTHING_NEW if moved else nothing_moved, moved, unmoved, former | renamed)


def _opened(folder: Path, columns: Columns) -> tuple[Ledger, FiledFolder]:
    """Opens the folder with a copy of its ledger, and records there the moves that no run has seen yet."""
    workspace = Path(own) if (own := read_claim(folder).get("workspace")) else None
    ledger = Ledger.copy_of((workspace or folder / RECORDS) / LEDGER)
    if not ledger.classes.now().fields:
        ledger.classes.add_field("label", (), None)

    def naming() -> Naming:
        nested = bool(ledger.note("nested") or columns.nested)
        return Naming((), ledger.classes.now().names(), (), nested, ledger.note("unknown_label"))

    filed = FiledFolder(folder, ledger.store("filed"), naming, workspace)
    if journal.is_lost(filed):
        raise NoneofError(
            f"{folder} was filled by noneof, but has lost its hidden {RECORDS}/{LEDGER}, which tells "
            "what people moved. Restore that, or put checked files into a new folder."
        )
    journal.read(ledger, filed, is_workspace=bool(workspace))
    filed.report(Answers(ledger).follow)
    return ledger, filed
