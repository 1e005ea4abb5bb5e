"""The quality below which the defaults must not fall. These runs are too long for `make test`.

make floors
"""

from benchmarks import suites
from benchmarks.false_alarms import trials
from noneof import Detector


def test_clinc():
    (task,) = suites.clinc()
    detector = Detector().fit(task.train)
    result = detector.evaluate(task.known, unknown=task.unknown)
    assert result["auroc"] >= 0.975
    assert result["unknown_accepted_at_95"] <= 0.12
    assert result["accuracy"] >= 0.945
    assert [v.status for v in detector.predict(["qzxv kkpw", "???"])] == ["unknown"] * 2


def test_five_rows_a_class_keep_the_promise_and_catch_unknowns():
    (outcomes,) = trials(6, [(5, None)]).values()
    alarms, caught = outcomes.mean(axis=0)
    assert 0.025 <= alarms <= 0.06
    assert caught >= 0.7
