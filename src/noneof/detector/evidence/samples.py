"""Fair samples of traffic: known rows to calibrate by, labelled rows for a cap, and unlabelled rows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from noneof.detector.calibration.conformal import check_share
from noneof.detector.calibration.error_cap import USUAL_GUARANTEE, rows_needed
from noneof.detector.evidence import dataset
from noneof.detector.evidence.copies import duplicates, first_alike
from noneof.detector.evidence.dataset import Dataset
from noneof.detector.evidence.evidence import Evidence, Sample
from noneof.detector.evidence.rows import Rows
from noneof.errors import NoneofError, listed, log
from noneof.inputs.example import Example, Label, readable
from noneof.inputs.labels import is_unknown, label_key

# One cap for all classes, or caps by class, in which None stands for all.
MaxError = float | Mapping[Label | None, float]
FEWEST_TRAFFIC_ROWS = 20
_MOST_TRAFFIC_ROWS = 3000


def with_calibration(
    evidence: Evidence, examples: Iterable[Example], unknown_label: str | None
) -> Evidence:
    loader = evidence.extractor.loader
    with loader.keeping():
        read = dataset.read(examples, loader, "calibration")
        index = evidence.class_index
        data = dataset.calibration_dataset(read, evidence.classes, index, unknown_label)
        given = data.encode(evidence.extractor, excerpts=False)
    fitted_on, corrected = evidence.learned_among(given)
    if fitted_on.any():
        log.warning(
            f"Left out {fitted_on.sum():,} calibration row(s) that repeat a training row or share "
            "its group."
        )
    # Leaving out rows that were learned for being strange would put the threshold too low.
    if count := np.sum(corrected & ~fitted_on):
        log.warning(
            f"{count:,} of the strangest calibration rows were learned earlier. They count with "
            "the scores that they would have had without that."
        )
    calibrated = replace(evidence, calibration=given.without(fitted_on), recalibrated=True)
    return calibrated.traced(data.examples, given)


def with_traffic(evidence: Evidence, examples: Iterable[Example]) -> Evidence:
    loader = evidence.extractor.loader
    read, given = _encoded(evidence, _fair_sample(loader.prepare(examples)), "traffic")
    evidence = replace(evidence, traffic=given.take(np.unique(first_alike(duplicates(given)))))
    if (count := len(evidence.unlabelled or ())) < FEWEST_TRAFFIC_ROWS:
        raise NoneofError(
            f"Adapting needs {FEWEST_TRAFFIC_ROWS} distinct inputs that the detector has no label "
            f"for, but got {count}. Give more traffic; a thousand inputs or more work best."
        )
    return evidence.traced(read, given)


def with_cap(
    evidence: Evidence,
    examples: Iterable[Example],
    max_error: MaxError,
    guarantee: float | None,
    unknown_label: str | None,
) -> Evidence:
    overall, by_class = _caps(evidence, max_error)
    check_share("guarantee", guarantee)
    guarantee = guarantee or USUAL_GUARANTEE
    given = _all_labelled(
        readable(list(evidence.extractor.loader.prepare(examples)), "calibration")
    )
    groups, level = capped_groups(evidence, overall, by_class, guarantee)
    for name, (_, share) in groups.items():
        check_count(len(given), name, share, level)  # Before the files are read.
    read, rows = _encoded(evidence, given, "calibration")
    others = {str(example.label) for example in read if not is_unknown(example, unknown_label)}
    if foreign := sorted(name for name in others if label_key(name) not in evidence.class_index):
        log.warning(f"Rows labelled {listed(foreign)} are of no known class, and count as unknown.")
    labels = [label_key(str(example.label)) for example in read]
    sample = Sample(rows, labels, overall, by_class, guarantee)
    return replace(evidence, sample=sample).traced(read, rows)


def capped_groups(
    evidence: Evidence, overall: float | None, by_class: dict[str, float], guarantee: float
) -> tuple[dict[str, tuple[list[int], float]], float]:
    """Each class with a cap of its own, and the others together; and the level of each one's test.

    No cap is above the overall one.
    """
    index = evidence.class_index
    own = {key: min(share, overall or 1) for key, share in by_class.items() if key in index}
    groups = {repr(key): ([index[key]], share) for key, share in own.items()}
    rest = sorted(set(range(len(evidence.classes))) - {index[key] for key in own})
    if overall and rest:
        groups["a known class"] = rest, overall
    return groups, (1 - guarantee) / max(len(groups), 1)


def check_count(count: int, group: str, share: float, level: float) -> None:
    if count < (needed := rows_needed(share, level)):
        raise NoneofError(
            f"A cap of {100 * share:g}% errors needs at least {needed:,} rows that are accepted as "
            f"{group}, but there are only {count:,}. Label more traffic, or raise the cap."
        )


def _encoded(evidence: Evidence, examples: list[Example], what: str) -> tuple[list[Example], Rows]:
    with evidence.extractor.loader.keeping():
        read = dataset.read(examples, evidence.extractor.loader, what)
        return read, Dataset.unlabelled(read).encode(evidence.extractor, excerpts=False)


def _fair_sample(examples: Iterable[Example]) -> list[Example]:
    """The inputs with the smallest hashes, whatever their order or number, and the unreadable."""
    kept: dict[str, list[Example]] = defaultdict(list)
    unreadable: list[Example] = []
    for example in examples:
        (unreadable if example.error else kept[example.fingerprint()]).append(example)
        if len(kept) == 2 * _MOST_TRAFFIC_ROWS:
            kept = defaultdict(list, sorted(kept.items())[:_MOST_TRAFFIC_ROWS])
    return [each for key in sorted(kept)[:_MOST_TRAFFIC_ROWS] for each in kept[key]] + unreadable


def _caps(evidence: Evidence, max_error: MaxError) -> tuple[float | None, dict[str, float]]:
    if not evidence.classes:
        raise NoneofError(
            "A cap on errors needs classes, and this detector was fitted without labels."
        )
    caps = dict(max_error) if isinstance(max_error, Mapping) else {None: max_error}
    for share in caps.values():
        check_share("cap on errors", share)
    overall = caps.pop(None, None)
    by_class = {label_key(str(name)): share for name, share in caps.items()}
    foreign = [key for key in by_class if key not in evidence.class_index]
    if foreign or not (overall or by_class):
        raise NoneofError(
            f"There is no class {listed(sorted(foreign))} to cap. Choose from {listed(evidence.classes)}."
        )
    return overall, by_class


def _all_labelled(examples: list[Example]) -> list[Example]:
    if any(example.picked for example in examples):
        raise NoneofError(
            "These rows were picked for being doubtful. Give a fair sample of all traffic."
        )
    if unlabelled := [example.id for example in examples if example.label is None]:
        raise NoneofError(
            f"{len(unlabelled):,} row(s) have no label, such as {listed(unlabelled[:3])}, and a cap on "
            'errors needs one on every row. Give those of no known class a label such as "other".'
        )
    return examples
