"""Fits and updates a detector field by field. An input is encoded for the first field that has it."""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import reduce

from noneof.detector.config.choices import Choices
from noneof.detector.evidence import dataset, edits, grouping
from noneof.detector.evidence.dataset import Dataset
from noneof.detector.evidence.evidence import Evidence
from noneof.detector.evidence.origins import Origins
from noneof.detector.evidence.rows import Rows
from noneof.detector.evidence.tags import TaggedRows
from noneof.detector.fitting import fit as first_field
from noneof.detector.fitting import update as one_field
from noneof.detector.fitting.learn import learn
from noneof.detector.fitting.relearn import with_first_split
from noneof.detector.fitting.tagger import learn_tagger
from noneof.detector.fitting.update import Edits
from noneof.detector.model.state import State, Tags
from noneof.detector.storage.state import Runtime
from noneof.errors import NoneofError, NothingNewError, listed, log, without_notices
from noneof.inputs.example import Example, Label
from noneof.inputs.fields import Field, fields_in, is_labelled, of_field
from noneof.inputs.labels import class_index, find_classes, is_unknown, label_key
from noneof.inputs.sources import Corrections
from noneof.support.machine import blas_threads_for


def fit(
    examples: Sequence[Example],
    calibration: Sequence[Example] | None,
    choices: Choices,
    runtime: Runtime,
) -> tuple[State, list[Example]]:
    """Fits a detector. Gives its state, and the example behind each of the first field's rows."""
    first, *others = fields = fields_in(examples)
    if (others or first.is_tags) and not choices.config().is_plain:
        raise NoneofError(
            "Several fields, or tags, need a model that stays as it is. Drop --finetune and --passes."
        )
    own = _as_the_first_sees(examples, fields)
    own = _having(own, first) if others and not first.is_tags else own
    state, learned = first_field.fit(
        own, calibration and _as_the_first_sees(calibration, fields), choices, runtime
    )
    names = {is_tags: [f.name for f in fields if f.is_tags == is_tags] for is_tags in (False, True)}
    state = replace(state, field=next(iter(names[False]), None))
    if not (others or first.is_tags):
        return state, learned
    if state.extractor.has_classifier:
        raise NoneofError(
            "A model's own head names one field. Add --no-own-head, or give one column."
        )
    if state.columns.label or state.columns.tags:
        columns = {
            "label": state.field,
            "more_labels": tuple(names[False][1:]),
            "tags": tuple(names[True]),
        }
        state = replace(state, columns=state.columns._replace(**columns))  # type: ignore[arg-type]
    for field in fields[not first.is_tags :]:
        rows = _having(of_field(examples, field, fields), field)
        with without_notices():  # They were given for the first field.
            state = (_with_tags if field.is_tags else _with_classes)(state, field.name, rows)
    for each in state.further:
        if not each.evidence.sets_a_rate:
            log.warning(
                f"{each.field!r} has too few rows to tell what is unknown, so it needs review."
            )
    return state, learned


def update(state: State, given: Corrections, asked: Edits) -> State:
    """Applies the rows and the edits to each field that they concern."""
    fields = state.fields
    if not state.has_fields and asked.field in (None, state.field):
        return one_field.update(
            state, replace(given, examples=of_field(given.examples, fields[0], fields)), asked
        )
    asked, new = _with_contents_to_forget(state, asked), state
    by_field = {
        field: _having(of_field(given.examples, field, fields), field, False) for field in fields
    }
    if given.examples and not any(by_field.values()):
        raise NoneofError("No new row has a label. Fill in the columns of the rows to add.")
    for position, field in enumerate(fields):
        own, rows = _edits_of(field, state, asked), by_field[field]
        if position == 0:
            unnamed = replace(own, rename={}, retire=()) if field.is_tags else own
            first = replace(given, examples=_as_the_first_sees(rows, fields))
            new = _updated(new, first, unnamed, new.all_rows[1:])
        if field.is_tags:
            tags = (_retagged(new, e, rows, own) if e.field == field.name else e for e in new.tags)
            new = replace(new, tags=tuple(tags))
        elif position:
            known, before = new.all_rows, new.further[position - 1]
            after = _updated(before, Corrections("", rows), own, known)
            new = replace(new, further=tuple(after if e is before else e for e in new.further))
    if all(map(operator.is_, state.all_evidence, new.all_evidence)):
        raise NothingNewError(given.why_nothing_is_new)
    if asked.erase:
        one_field.forget_elsewhere(new)
    return new


def in_each_field(
    state: State, examples: Iterable[Example], step: Callable[[State, Iterable[Example]], State]
) -> State:
    """Takes a step, such as `calibrate`, for each field of classes that has a rate."""
    fields, further = state.fields, []
    if not state.has_fields:  # Then the inputs need not all be in memory.
        return step(state, (of_field([each], fields[0], fields)[0] for each in examples))
    examples = list(examples)
    for own in state.further:
        with without_notices():
            rows = of_field(examples, Field(str(own.field)), fields)
            further.append(step(own, rows) if own.evidence.sets_a_rate else own)
    return replace(step(state, _as_the_first_sees(examples, fields)), further=tuple(further))


def _as_the_first_sees(examples: Sequence[Example], fields: Sequence[Field]) -> list[Example]:
    seen = of_field(examples, fields[0], fields)
    return [replace(each, labels=()) for each in seen] if fields[0].is_tags else seen


def _having(examples: list[Example], field: Field, is_needed: bool = True) -> list[Example]:
    """Those that have a value in the field."""
    own = [each for each in examples if is_labelled(each)]
    if is_needed and not any(
        each.label is not None or (each.labels and each.labels[0][1]) for each in own
    ):
        raise NoneofError(
            f"No row has a value for {field.name!r}. Fill it in, or drop that column."
        )
    return own


def _with_classes(state: State, name: str, examples: list[Example]) -> State:
    config, extractor, known = state.config, state.extractor, state.all_rows
    with extractor.loader.keeping():
        read = dataset.read(examples, extractor.loader, "training", known)
        usual = (each for each in read if not is_unknown(each, config.unknown_label))
        classes = find_classes(each.label for each in usual if each.label is not None)
        if not classes:
            raise NoneofError(f"No row has a class in {name!r}. Fill it in, or drop that column.")
        data = Dataset.of(read, classes, class_index(classes), config.unknown_label)
        given = data.encode(extractor, excerpts=False, known=known)
    kept, groups = grouping.distinct_rows(given, None)
    rows = replace(given.take(kept), groups=groups)
    rows = grouping.with_families(rows, state.kind) if config.families else rows
    evidence = Evidence(extractor, config.seed, classes, len(classes), rows).traced(read, given)
    evidence = with_first_split(evidence, config)
    own = State(config, evidence, learn(evidence, config), state.columns, name)
    return replace(state, further=(*state.further, own))


def _with_tags(state: State, name: str, examples: list[Example]) -> State:
    return replace(
        state, tags=(*state.tags, _learned(state, name, TaggedRows.of(*_encoded(state, examples))))
    )


def _retagged(state: State, own: Tags, examples: list[Example], asked: Edits) -> Tags:
    evidence = own.evidence.renamed(asked.rename)
    evidence = evidence.added(*_encoded(state, examples)) if examples else evidence
    evidence = evidence.renamed(dict.fromkeys(asked.retire))
    evidence = evidence.without({*asked.erase, *edits.contents_held(evidence, asked.withdraw)})
    return own if evidence is own.evidence else _learned(state, own.field, evidence)


def _encoded(state: State, examples: list[Example]) -> tuple[list[Example], Rows]:
    with state.extractor.loader.keeping():
        read = dataset.read(examples, state.extractor.loader, "new", state.all_rows)
        return read, Dataset.unlabelled(read).encode(
            state.extractor, excerpts=False, known=state.all_rows
        )


def _learned(state: State, name: str, evidence: TaggedRows) -> Tags:
    with blas_threads_for(state.evidence.rows.features.vectors):
        return Tags(name, evidence, learn_tagger(evidence, state.extractor, state.config.seed))


def _updated(own: State, given: Corrections, asked: Edits, known: Sequence[Rows]) -> State:
    try:
        return one_field.update(own, given, asked, known)
    except NothingNewError:
        return own


def _with_contents_to_forget(state: State, asked: Edits) -> Edits:
    """A row goes from every field, whichever of them knows its id."""
    origins = reduce(Origins.followed_by, (each.origins for each in state.all_evidence))
    contents = edits.contents_named(origins, asked.forget, asked.forget_group)
    return replace(asked, forget=(), forget_group=(), erase=contents)


def _edits_of(field: Field, state: State, asked: Edits) -> Edits:
    """Unless the edits name a field, a class is that of the first field that has it."""
    names = [each.name for each in state.fields]
    if asked.field not in (None, *names):
        raise NoneofError(f"There is no field {asked.field!r}. Choose from {listed(names)}.")
    among = {
        name: class_index(state.classes_of(name)) for name in names if asked.field in (None, name)
    }
    renamed = {label_key(new): old for old, new in asked.rename.items()}

    def is_ours(label: Label) -> bool:
        keys = label_key(label), label_key(renamed.get(label_key(label), label))
        if not (having := [name for key in keys for name, own in among.items() if key in own]):
            classes = [each for name in among for each in state.classes_of(name)]
            raise NoneofError(
                f"The detector has no class {label!r}. Choose from {listed(classes)}."
            )
        return having[0] == field.name

    return replace(
        asked,
        rename={old: new for old, new in asked.rename.items() if is_ours(old)},
        retire=list(filter(is_ours, asked.retire)),
        withdraw=asked.withdraw if field.name in among else (),
    )
