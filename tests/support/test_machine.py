"""Machines and devices that the tests do not run on, by what they would report."""

import sys

import pytest
import torch
from threadpoolctl import threadpool_limits

from noneof import Detector, NoneofError
from noneof.batch.on_ray import placement
from noneof.detector.encoding.torch import network, pretrained
from noneof.detector.storage import arrays
from noneof.support import machine
from tests.samples import same_verdicts
from tests.tiny import TEXTS


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
    ],
)
def test_threads_follow_a_containers_quota(files, cores, monkeypatch, tmp_path):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "_CGROUP", tmp_path)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: range(8))
    monkeypatch.setattr(machine, "_usable_cores", machine._usable_cores.__wrapped__)
    assert machine.cores() == cores


def test_each_ray_task_gets_a_gpu_of_its_own_and_keeps_its_model():
    assert placement("auto", {"GPU": 4}) == ("cuda", {"num_cpus": 1, "num_gpus": 1, "max_calls": 0})
    assert placement("auto", {"CPU": 4}) == ("cpu", {"num_cpus": 1})
    with pytest.raises(NoneofError, match="no GPU"):
        placement("cuda", {"CPU": 4})


def test_emulated_bfloat16_is_not_used(monkeypatch):
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation=True: including_emulation
    )
    assert network.half_type("cuda") is torch.float16


def test_a_model_that_cannot_move_to_its_device_says_so():
    class Stuck(torch.nn.Module):
        def to(self, device):
            raise TypeError("no float64 here")

    with pytest.raises(NoneofError, match="cannot be moved to mps"):
        pretrained._placed(Stuck(), "mps", "mine")


def test_where_mapped_files_cannot_be_replaced_none_is_mapped(saved, detector, monkeypatch):
    monkeypatch.setattr(arrays, "CAN_REPLACE_MAPPED_FILES", False)
    monkeypatch.setattr(arrays.np, "memmap", None)
    same_verdicts(Detector.load(saved).predict(TEXTS), detector.predict(TEXTS))


def test_without_pytorch_a_machine_with_a_gpu_serves_on_its_cpu(monkeypatch):
    monkeypatch.setattr(machine.os.path, "exists", lambda path: True)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert machine.serves_on_cpu("auto")


def test_overlapping_limits_on_blas_leave_its_threads_as_they_were():
    def threads():
        return [pool.num_threads for pool in machine._blas().lib_controllers]

    with threadpool_limits(2, "blas"):
        before = threads()
        assert 2 in before  # OpenCV brings a BLAS that has only one thread.
        first, second = machine.one_blas_thread(), machine.one_blas_thread()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert set(threads()) == {1}
        second.__exit__(None, None, None)
        assert threads() == before
