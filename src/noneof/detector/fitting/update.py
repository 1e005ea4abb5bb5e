"""`update`: further labelled rows, and edits to the classes and rows that the detector has."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from noneof.detector.config.settings import Config
from noneof.detector.evidence import additions, edits
from noneof.detector.evidence.evidence import Evidence
from noneof.detector.evidence.rows import NO_CLASS, EarlierVerdicts, Rows
from noneof.detector.evidence.splits import past_cv
from noneof.detector.fitting.language import languages_among
from noneof.detector.fitting.relearn import relearn
from noneof.detector.model.state import State
from noneof.errors import NothingNewError, log
from noneof.inputs.example import Example, Label
from noneof.inputs.labels import label_key, means_unknown
from noneof.inputs.sources import Corrections
from noneof.support.arrays import Array

# Fewer rows cannot show whether they are a fair sample.
_FEWEST_FAIR_ROWS = 20
# Rows with alarms so unlikely are no fair sample.
_UNLIKELY = 0.001


@dataclass(frozen=True)
class Edits:
    """What `update` is to change, besides adding rows."""

    unknown_label: str | None = None
    rename: Mapping[Label, Label] = dataclasses.field(default_factory=dict)
    retire: Sequence[Label] = ()
    forget: Sequence[str] = ()
    forget_group: Sequence[str] = ()
    remove_cap: bool = False
    #: The fingerprints of inputs whose labels no longer count.
    withdraw: Sequence[str] = ()
    #: The field that `rename`, `retire` and `withdraw` are about, if it is not whichever fits.
    field: str | None = None
    #: The contents of the rows to forget, once their ids have been looked up.
    erase: Collection[int] = ()


def update(state: State, given: Corrections, asked: Edits, known: Sequence[Rows] = ()) -> State:
    """Applies new rows and edits to one field, and learns again.

    Classes are renamed before the new rows are read, and retired after. Rows that are `known` from
    other fields are not encoded again.
    """
    config, evidence = state.config, state.evidence
    if asked.unknown_label is not None:
        config = config.model_copy(update={"unknown_label": str(asked.unknown_label)})
    rename = _renamed_folders(evidence, given.renamed, asked.rename) | dict(asked.rename)
    fates = edits.fates(evidence, rename)
    evidence = _renamed(evidence, fates, config)

    moved_back, withdrawn = _undone(evidence, given.unmoved)
    withdrawn |= edits.contents_held(evidence, [*asked.withdraw, *map("{:x}".format, asked.erase)])
    examples = edits.under_present_names([*given.examples, *moved_back], evidence, rename)
    if examples:
        evidence = _added(state, evidence, examples, fates, config, known)
    retired = edits.fates(evidence, dict.fromkeys(asked.retire))
    evidence = edits.reclassed(evidence, retired, None)
    unwanted = edits.contents_named(evidence.origins, asked.forget, asked.forget_group)
    evidence = edits.without_empty_classes(edits.forgotten(evidence, unwanted | withdrawn))
    if asked.remove_cap and evidence.sample:
        evidence = replace(evidence, sample=None).pruned()

    if evidence is state.evidence:
        raise NothingNewError(given.why_nothing_is_new)
    if evidence.rows is not state.evidence.rows and not config.learns_encoder:
        evidence = replace(evidence, rows=past_cv(evidence.rows, config))
    new = relearn(state, evidence, config)
    if unwanted:
        forget_elsewhere(new)
    return new


def _renamed_folders(
    evidence: Evidence, folders: Mapping[str, str], asked: Mapping[Label, Label]
) -> dict[Label, Label]:
    """The renamings that folders ask for.

    A merge cannot be undone, so a folder that was emptied into another only brings advice.
    """
    index, renamed = evidence.class_index, dict[Label, Label]()
    for old, new in folders.items():
        if (key := label_key(old)) not in index or key in map(label_key, asked):
            continue
        taken = (index.keys() - {key}) | set(map(label_key, renamed.values()))
        if label_key(new) in taken:
            log.warning(
                f"The folder of {old!r} was emptied into that of {new!r}, so its files teach "
                f'nothing. To merge the two classes, add --rename "{old}={new}".'
            )
        elif str(evidence.classes[index[key]]) != new:
            log.warning(f"The class {old!r} is now {new!r}, as its folder was renamed.")
            renamed[old] = new
    return renamed


def _renamed(evidence: Evidence, fates: edits.Fates, config: Config) -> Evidence:
    # A model's own head keeps a class that is named as the unknown label.
    unknown_label = None if evidence.extractor.has_classifier else config.unknown_label
    for number, fate in enumerate(fates):
        if fate is not None and means_unknown(fate, unknown_label):
            log.warning(
                f"The class {evidence.classes[number]!r} is now the unknown label, with its "
                f"{np.sum(evidence.rows.classes == number):,} row(s)."
            )
    return edits.reclassed(evidence, fates, unknown_label)


def _undone(evidence: Evidence, unmoved: Sequence[Example]) -> tuple[list[Example], set[int]]:
    """Finds the learned files that people have moved back.

    A file that was learned elsewhere has been moved back: to its class, or to be reviewed.
    """
    learned = [(each, evidence.origins.contents(each.filing, "filing")) for each in unmoved]
    moved_back = [each for each, rows in learned if rows and each.label is not None]
    return moved_back, {row for each, rows in learned if each.label is None for row in rows}


def _added(
    state: State,
    evidence: Evidence,
    examples: list[Example],
    fates: edits.Fates,
    config: Config,
    known: Sequence[Rows],
) -> Evidence:
    with evidence.extractor.loader.keeping():
        data = additions.read(evidence, examples, config.unknown_label, known)
        given = data.encode(evidence.extractor, excerpts=config.examples, known=known)
        is_enough = evidence.languages and len(given) >= _FEWEST_FAIR_ROWS
        further = languages_among(data.examples, evidence.extractor) if is_enough else []
    # The rows of a detector that was fitted without labels are all of one class.
    unnamed = np.array([0 if evidence.sets_a_rate else NO_CLASS])
    numbers = edits.numbers_of(fates, evidence.classes) if fates else unnamed
    marked = _marked(state, given, numbers)
    drawn = np.array([example.drawn for example in data.examples])
    more = additions.added(evidence, data, replace(marked, picked=marked.picked & ~drawn), config)
    languages = list(dict.fromkeys([*evidence.languages, *further]))
    return evidence if more is evidence else replace(more, languages=languages)


def _marked(state: State, rows: Rows, numbers: Array) -> Rows:
    """Marks new rows with the detector's verdicts, its mistakes, and whether they were picked as strange.
    `numbers` has each of the detector's classes as the rows number it.
    """
    from scipy.special import bdtrc

    found = state.model.score(rows.features)
    closest, flagged = numbers[found.closest], found.p_values <= state.cutoff()
    known = (rows.classes >= 0) & np.isin(rows.classes, numbers)
    picked, count = rows.picked, int(np.sum(known & ~rows.picked))
    alarms = int(np.sum(flagged & known & ~rows.picked))
    if count < _FEWEST_FAIR_ROWS:
        picked = picked | known
    elif bdtrc(alarms - 1, count, min(2 * state.cutoff(), 1)) < _UNLIKELY:
        log.warning(
            f"{alarms:,} of {count:,} rows of known classes were flagged, so these rows are no fair "
            "sample. They teach, but do not set the threshold."
        )
        picked = np.ones(len(rows), dtype=bool)
    return replace(
        rows,
        earlier=EarlierVerdicts(closest, found.p_values, found.risks),
        picked=picked,
        corrected=rows.corrected | flagged | (closest != rows.classes),
    )


def forget_elsewhere(state: State) -> None:
    """Empties the cache, and says what cannot forget."""
    # Its entries are under hashes of content and settings, which cannot all be told from a row.
    state.extractor.loader.cache.clear()
    if any(view.finetune or view.passes.learns for view in state.config.views):
        log.warning(
            "The model was trained on the rows of `fit`, and its weights cannot forget one. Refit "
            f"without those rows, and delete {state.extractor.loader.cache.folder / 'training'}."
        )
