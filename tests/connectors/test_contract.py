"""What every connector must survive: a kill at any step, an outage, a repeat, and a person meanwhile."""

import itertools
import shutil
from contextlib import suppress

import pytest

from noneof import NoneofError, Workspace
from noneof.connectors.folder.filed import FiledFolder
from tests.connectors.systems import KINDS
from tests.connectors.worlds import WORLDS, FolderWorld
from tests.tiny import LABELS, TEXTS
from tests.workspace.streams import Killed, answers_in, at_every_step, edit_settings, on_texts

SURE, ODD = TEXTS[1], ("7 " * 60).strip()
FIRST, LAST = LABELS[1], LABELS[-1]


@pytest.fixture(params=WORLDS)
def connected(request, detector, tmp_path):
    """Makes a system with two new inputs, and a workspace on it that has stopped learning."""
    numbers = itertools.count()

    def make():
        (folder := tmp_path / str(next(numbers))).mkdir()
        world = WORLDS[request.param](folder, request)
        on_texts(folder / "w", getattr(world, "detector", detector), **world.settings).use_version(
            1
        )
        edit_settings(folder / "w", settle=0)
        for text in (SURE, ODD):
            world.receive(text)
        return world, folder / "w"

    return make


def visit(folder):
    (workspace := Workspace(folder)).run(once=True)
    return workspace


def labels(workspace):
    """Of the items that came through the connector."""
    return sorted(((item.label, item.answered) for item in workspace.items()[:-30]), key=str)


def test_a_repeat_changes_nothing(connected):
    world, folder = connected()
    changes = visit(folder).changes()
    assert world.sees() == {SURE: [FIRST], ODD: ["waits"]}
    assert visit(folder).changes() == changes
    for connector in (site := Workspace(folder)._site).pipeline.others:
        connector.store.set_note("cursor", 0)
    site.pipeline.home.store.set_note("cursor", 0)
    assert visit(folder).changes() == changes
    assert world.sees() == {SURE: [FIRST], ODD: ["waits"]}


def test_a_new_connector_is_spared_the_changes_before_it(detector, tmp_path, monkeypatch):
    workspace, given = on_texts(tmp_path / "w", detector), []
    (tmp_path / "in").mkdir()
    edit_settings(tmp_path / "w", inbox='"../in"')
    monkeypatch.setattr(FiledFolder, "apply", lambda _, changes: given.extend(changes))
    workspace.run(once=True)
    assert (len(workspace.changes()) >= 30, given) == (True, [])
    (item,) = workspace.add([ODD])
    workspace.run(once=True)
    assert {change.id for change in given} == {item.id}


def test_an_outage_loses_no_input_and_no_answer(connected, monkeypatch):
    world, folder = connected()
    workspace = visit(folder)
    world.receive(TEXTS[2])
    with world.away(monkeypatch):
        workspace.answer({workspace.pending()[0].id: LAST})
        with pytest.raises(NoneofError) as fault:
            visit(folder)
        assert str(fault.value) in workspace.status()["warnings"]
    assert str(fault.value) not in visit(folder).status()["warnings"]
    assert world.sees() == {SURE: [FIRST], ODD: [LAST], TEXTS[2]: [LABELS[2]]}


def test_what_a_person_sets_is_an_answer_and_is_never_overwritten(connected):
    """They act after noneof has looked, and before it writes another label."""
    world, folder = connected()
    workspace = visit(folder)
    pipeline, (odd,) = workspace._site.pipeline, workspace.pending()
    pipeline.answers.answer(
        {pipeline.records.find([odd.id])[0]["number"]: {1: [FIRST]}}, "on the page"
    )
    connector = pipeline.home if isinstance(world, FolderWorld) else pipeline.others[0]
    usual = connector.apply

    def too_late(changes):
        world.relabel(ODD, LAST)
        connector.apply = usual
        usual(changes)

    connector.apply = too_late
    workspace.run(once=True)
    assert labels(visit(folder)) == sorted([(FIRST, False), (LAST, True)], key=str)
    assert world.sees() == {SURE: [FIRST], ODD: [LAST]}


def test_a_kill_at_any_step_loses_and_repeats_nothing(connected, monkeypatch, request, stride):
    """The three trackers share their steps, so each takes a third."""
    kind = request.node.callspec.id

    def work(folder):
        workspace = visit(folder)
        workspace.answer({item.id: LAST for item in workspace.pending()})
        workspace.run(once=True)
        return workspace

    first, turns = (KINDS.index(kind), len(KINDS)) if kind in KINDS else (0, 1)
    for last in itertools.count(first * stride, turns * stride):
        (world, folder), steps = connected(), itertools.count()

        def die(*_, steps=steps, last=last):
            if next(steps) == last:
                raise Killed

        def dying(usual, die=die):
            return lambda *given, **named: (die(), usual(*given, **named), die())[1]

        with monkeypatch.context() as patch, suppress(Killed):
            at_every_step(patch, die)
            for owner, name in world.calls():
                patch.setattr(owner, name, dying(getattr(owner, name)))
            work(folder)
        is_past_the_end = next(steps) <= last
        assert labels(work(folder)) == sorted([(FIRST, False), (LAST, True)], key=str), last
        assert (world.sees(), len(answers_in(folder))) == ({SURE: [FIRST], ODD: [LAST]}, 31), last
        shutil.rmtree(folder.parent)
        if is_past_the_end:
            assert last > 15
            break
