"""A detector without labelled rows. It goes by the classes' names, and by a pile of unlabelled inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from noneof.detector.config.choices import Choices
from noneof.detector.config.settings import Config, Pooling
from noneof.detector.evidence.dataset import Dataset
from noneof.detector.evidence.evidence import Evidence
from noneof.detector.evidence.rows import Rows
from noneof.detector.fitting.language import for_language, languages_among
from noneof.detector.fitting.learn import learn
from noneof.detector.fitting.relearn import relearn
from noneof.detector.fitting.scans import for_scans
from noneof.detector.fitting.setup import open_views, settle
from noneof.detector.model.state import State
from noneof.detector.pooling.extractor import Extractor
from noneof.detector.storage.state import Runtime
from noneof.inputs.example import ColumnNames, Example, Label

_MOST_TEXTS = 5000
_MOST_FILES = 600
# It gives the features their shapes, where there is neither a name nor an input yet.
_STAND_IN = Example("", "nothing yet")


def start(
    names: Mapping[Label, str], pile: Sequence[Example], choices: Choices, runtime: Runtime
) -> State:
    """Makes a detector from class names and unlabelled inputs.

    The pile settles the kind of input and the models. Names count where words are read.
    """
    kind, config, inputs = settle(choices, pile or [_STAND_IN], runtime.device, labelled=False)
    if names and kind == "documents":
        config = _with_a_view_of_the_topic(config)
    extractor = Extractor.of(
        open_views(config, kind, runtime.device), kind, config, runtime.cache, runtime.password
    )
    with extractor.loader.keeping():
        examples = _sample(inputs, extractor)
        if not examples:
            return start(names, [], choices, runtime)
        other = for_language(choices, examples, extractor)
        if other is choices:
            other = for_scans(choices, config, examples, extractor.loader)
        if other is not choices:
            return start(names, pile, other, runtime)
        extractor.fix_passes(examples[0])
        rows = Dataset.unlabelled(examples).encode(extractor, excerpts=False)
        languages = languages_among(examples, extractor)
    names = names if kind in ("text", "documents") else {}
    evidence = Evidence(
        extractor,
        config.seed,
        list(names),
        len(names),
        rows.take(np.arange(0)),
        languages=languages if pile else (),
        names=_name_rows(names, extractor),
        pile=rows if pile else None,
    )
    columns = examples[0].columns._replace(label=None) if pile else ColumnNames()
    evidence = evidence.traced(examples, rows) if pile else evidence
    return State(config, evidence, learn(evidence, config), columns)


def with_pile(state: State, pile: Sequence[Example]) -> State:
    """Replaces the unlabelled rows. Gives the same state if they are enough, or are no longer used."""
    evidence, extractor = state.evidence, state.extractor
    if not evidence.pile or len(evidence.pile) > _most(extractor) / 2:
        return state
    if len(examples := _sample(pile, extractor)) <= len(evidence.pile):
        return state
    rows = Dataset.unlabelled(examples).encode(extractor, excerpts=False)
    evidence = replace(evidence, pile=rows).traced(examples, rows)
    return relearn(state, evidence, state.config)


def _with_a_view_of_the_topic(config: Config) -> Config:
    """Adds a view in which class names can be compared with pages.

    A name is like a page only in the text model's last layer. The view has next to no say in the score.
    """
    changes = {
        "pooling": Pooling(name="mean"),
        "modalities": ("text",),
        "weight": 0.01,
        "fixed_weight": True,
    }
    return config.model_copy(
        update={"views": (*config.views, config.views[0].model_copy(update=changes))}
    )


def _most(extractor: Extractor) -> int:
    return _MOST_FILES if extractor.loader.reads_files else _MOST_TEXTS


def _sample(pile: Sequence[Example], extractor: Extractor) -> list[Example]:
    """Picks the unlabelled rows.

    Readable inputs, evenly spaced and without copies. They may have no ids yet, so go by their content.
    """
    inputs = [each for each in extractor.loader.prepare(pile) if not each.error]
    by_content = {each.fingerprint(): each for each in inputs}
    distinct = [replace(each, id=content, source=None) for content, each in by_content.items()]
    count = min(len(distinct), _most(extractor))
    spaced = [distinct[number * len(distinct) // count] for number in range(count)]
    return [each for each in extractor.loader.verified(spaced) if not each.error]


def _name_rows(names: Mapping[Label, str], extractor: Extractor) -> Rows | None:
    examples = [Example(str(name), words) for name, words in names.items()]
    if extractor.loader.reads_files:
        as_files = ((each.id, str(each.text).encode()) for each in examples)
        examples = [Example(id, path=Path("name.txt"), content=text) for id, text in as_files]
    data = Dataset(examples, np.arange(len(names)), list(names))
    return data.encode(extractor, excerpts=False) if names else None
