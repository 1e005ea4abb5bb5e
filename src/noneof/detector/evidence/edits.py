"""Classes that are renamed, merged or retired, and rows that are forgotten. None needs the data."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from noneof.detector.evidence.copies import repeats
from noneof.detector.evidence.evidence import Evidence, Sample
from noneof.detector.evidence.origins import Origins
from noneof.detector.evidence.rows import NO_CLASS, OTHER, Rows
from noneof.detector.evidence.tags import TaggedRows
from noneof.errors import NoneofError, listed, log
from noneof.inputs.example import Example, Label, as_text
from noneof.inputs.labels import class_index, label_key, means_unknown
from noneof.support.arrays import Array

#: What becomes of each class: its name from now on, or None if it is retired.
Fates = Sequence[Label | None]


def fates(evidence: Evidence, changes: Mapping[Label, Label | None]) -> Fates:
    index = evidence.class_index
    if foreign := [old for old in changes if label_key(old) not in index]:
        raise NoneofError(
            f"The detector has no class {listed(foreign)}. Choose from {listed(evidence.classes)}."
        )
    if blank := [old for old, new in changes.items() if new is not None and not as_text(new)]:
        raise NoneofError(f"The new name of {listed(blank)} is empty. Give one, or retire it.")
    changed = {index[label_key(old)]: new for old, new in changes.items()}
    staying = {label_key(name): name for n, name in enumerate(evidence.classes) if n not in changed}
    # A merged class keeps the spelling that it has.
    changed |= {n: staying.get(label_key(new), new) for n, new in changed.items() if new}
    return [changed.get(number, name) for number, name in enumerate(evidence.classes)]


def reclassed(evidence: Evidence, fates: Fates, unknown_label: str | None) -> Evidence:
    """Classes of one name merge. One that is named as the unknown label becomes "other" rows."""
    if list(fates) == evidence.classes and not any(_is_other(f, unknown_label) for f in fates):
        return evidence
    known = [fate for fate in fates if fate is not None and not _is_other(fate, unknown_label)]
    classes = list({label_key(name): name for name in known}.values())
    if not classes and evidence.sets_a_rate:
        raise NoneofError("This would leave no row of a known class. Check the labels.")
    if evidence.extractor.has_classifier and len(classes) < len(fates):
        raise NoneofError(
            "The model's head has fixed classes, which can be renamed but not merged or retired. "
            "Refit: noneof fit DATA --out DIR --finetune"
        )
    numbers = numbers_of(fates, classes)
    is_other = np.array([_is_other(fate, unknown_label) for fate in fates])
    rows = _renumbered(evidence.rows, np.where(is_other, OTHER, numbers))
    earlier = replace(rows.earlier, closest=_mapped(rows.earlier.closest, numbers))
    former = {label_key(old): new for old, new in zip(evidence.classes, fates, strict=True)}
    return replace(
        evidence,
        classes=classes,
        first_classes=len(set(numbers[: evidence.first_classes].tolist()) - {NO_CLASS}),
        rows=replace(rows, earlier=earlier),
        calibration=evidence.calibration and _renumbered(evidence.calibration, numbers),
        sample=evidence.sample and _resampled(evidence.sample, former, class_index(classes)),
        names=evidence.names and _renumbered(evidence.names, numbers),
        former_names=_followed(evidence.former_names, former),
    ).pruned()


def numbers_of(fates: Fates, classes: Sequence[Label]) -> Array:
    """For each old class, its position among the new ones, or `NO_CLASS`."""
    index = class_index(classes)
    return np.array([NO_CLASS if f is None else index.get(label_key(f), NO_CLASS) for f in fates])


def without_empty_classes(evidence: Evidence) -> Evidence:
    present = set(evidence.rows.classes.tolist()) - {OTHER}
    present |= set(evidence.names.classes.tolist() if evidence.names else ())
    if not present and evidence.sets_a_rate:
        raise NoneofError("This would leave no row of a known class. Check the labels.")
    if evidence.extractor.has_classifier:
        return evidence
    kept = [name if number in present else None for number, name in enumerate(evidence.classes)]
    # A class that has only run out of rows may get some again.
    smaller = reclassed(evidence, kept, None)
    return smaller if smaller is evidence else replace(smaller, former_names=evidence.former_names)


def under_present_names(
    examples: Iterable[Example], evidence: Evidence, renamed_now: Collection[Label]
) -> list[Example]:
    """A sorted folder goes on holding files under the former names of classes."""
    index, now = evidence.class_index, set(map(label_key, renamed_now))
    former = {key: name for key, name in evidence.former_names.items() if key not in index}
    kept, retired = [], 0
    for example in examples:
        key = "" if example.label is None else label_key(example.label)
        if key not in former or not (example.filing or key in now):
            kept.append(example)
        elif former[key] is None:
            retired += 1
        else:
            kept.append(replace(example, label=former[key]))
    if retired:
        log.warning(f"Left out {retired:,} file(s) in the folder of a retired class.")
    return kept


def contents_named(origins: Origins, ids: Sequence[str], groups: Sequence[str]) -> set[int]:
    by_id = {name: origins.contents(name, "id", "source") for name in ids}
    by_group = {name: origins.contents(name, "group") for name in groups}
    for what, found in {"id": by_id, "group": by_group}.items():
        if absent := [name for name, contents in found.items() if not contents]:
            log.warning(f"The detector holds no row with the {what} {listed(absent)}.")
    if shared := [name for name in ids if len(origins.contents(name, "id")) > 1]:
        log.warning(f"Several rows came with the id {listed(shared)}, and all are forgotten.")
    return set().union(*by_id.values(), *by_group.values())


def contents_held(evidence: Evidence | TaggedRows, fingerprints: Sequence[str]) -> set[int]:
    """Those of these inputs that are among the rows."""
    held = {content for rows in evidence.tables for content in rows.hashes.content.tolist()}
    # The pages of a file are rows of their own, which name its fingerprint as their source.
    pages = (evidence.origins.contents(each, "source") for each in fingerprints)
    return (held & {int(each, 16) for each in fingerprints}).union(*pages)


def forgotten(evidence: Evidence, contents: Collection[int]) -> Evidence:
    """Without these rows, and whatever reads the same, in any of the tables."""
    if not contents:
        return evidence
    hashes = np.array(list(contents), dtype=np.uint64)
    gone = [rows.without(~np.isin(rows.hashes.content, hashes)) for rows in evidence.tables]
    left = evidence.without(lambda rows: np.any([repeats(rows, each) for each in gone], axis=0))
    log.warning(f"Forgot {sum(map(len, evidence.tables)) - sum(map(len, left.tables)):,} row(s).")
    return without_empty_classes(left).pruned()


def _is_other(fate: Label | None, unknown_label: str | None) -> bool:
    return fate is not None and means_unknown(fate, unknown_label)


def _mapped(classes: Array, numbers: Array) -> Array:
    return np.where(classes >= 0, numbers[np.maximum(classes, 0)], classes)


def _renumbered(rows: Rows, numbers: Array) -> Rows:
    """The rows of a class that has no number go."""
    classes = _mapped(rows.classes, numbers)
    return rows.labelled(classes).without((classes == NO_CLASS) & (rows.classes != NO_CLASS))


def _resampled(
    sample: Sample, former: Mapping[str, Label | None], index: Mapping[str, int]
) -> Sample | None:
    """Rows of a retired class stay, since such inputs are now errors wherever they are filed."""
    keys = {old: label_key(new) for old, new in former.items() if new is not None}
    by_class: dict[str, float] = {}
    for old, share in sample.by_class.items():
        if (key := keys.get(old)) is not None and key in index:
            by_class[key] = min(share, by_class.get(key, 1))
    if not (sample.overall or by_class):
        log.warning("The cap on errors is gone with the classes that it was for.")
        return None
    return replace(sample, labels=[keys.get(key, key) for key in sample.labels], by_class=by_class)


def _followed(
    earlier: Mapping[str, Label | None], latest: Mapping[str, Label | None]
) -> dict[str, Label | None]:
    changed = {key: new for key, new in latest.items() if new is None or label_key(new) != key}
    onward = {key: new and latest.get(label_key(new), new) for key, new in earlier.items()}
    return onward | changed
