"""The labels that a thing should have. Only a person's later answer overrules what others have set."""

from noneof.connectors.trackers.catalogue import Catalogue
from noneof.connectors.trackers.known import Known


def planned(known: Known, catalogue: Catalogue) -> set[str]:
    """Their ids, without that of the mark for review."""
    ids = set(known.labels) - {getattr(catalogue.review, "id", "")}
    for field in catalogue.fields:
        there = catalogue.of_field(known.labels, field)
        ids = (ids - there) | _of_field(known, catalogue, field, there)
    # A tag brings its parents, and taking off a parent would take its children along.
    kept = {parent for id in ids for parent in catalogue.lineage(id)}
    return {
        id
        for id in kept
        if id in known.labels or any(id in catalogue.lineage(new) for new in ids - known.labels)
    }


def needs_review(known: Known, catalogue: Catalogue) -> bool:
    """Whether a field waits for a person, and nobody but a classifier has filled it."""
    if known.is_closed or (catalogue.review and catalogue.review.id in known.refused):
        return False
    for field, is_tags in catalogue.fields.items():
        others = catalogue.of_field(known.labels - known.ours - known.guessed, field)
        if field not in known.wanted and known.asks and (known.is_held or is_tags or not others):
            return True
    return False


def _of_field(known: Known, catalogue: Catalogue, field: str, there: set[str]) -> set[str]:
    is_tags, others = catalogue.fields[field], there - known.ours - known.guessed
    if field not in known.wanted:
        return there if known.is_closed else there - known.ours
    labels = catalogue.labels_for(field, known.wanted[field])
    wanted = {each.id for each in labels if each and each.id in catalogue.managed}
    if field in known.answered:
        if is_tags:
            return wanted | (there - catalogue.managed.keys()) | (there & known.foreign)
        return wanted | (others if wanted & there else others - catalogue.managed.keys())
    if not is_tags and others:
        return others
    if field in known.theirs or known.is_closed:
        return there
    return (wanted - known.refused) | others
