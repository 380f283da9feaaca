"""Finding the GPUs that work, and placing workers on them. The cards are stand-ins."""

import logging
import os
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
import torch

from rlrepro import InputError
from rlrepro.planning.planner import make_plan
from rlrepro.workers import devices, gpus
from rlrepro.workers.gpus import Gpu, Survey
from rlrepro.workers.pool import LocalPool
from rlrepro.workers.supervisor import Call
from toy_runs import ROOT

WHERE = """
import os, time
def where():
    time.sleep(0.05)
    return os.environ["CUDA_VISIBLE_DEVICES"], os.getpid()
"""
WIDE = """
base: {env: {id: CartPole-v1}, agent: {policy_kwargs: {net_arch: [1024]}, engine: sb3}, steps: 64}
arms: {wide: {}}
"""


@pytest.fixture
def machine(tmp_path, monkeypatch):
    (tmp_path / "placed.py").write_text(WHERE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.delenv("RLREPRO_RUNS_PER_GPU", raising=False)
    devices._best_device.cache_clear()

    def has(entries, *faults):
        found = Survey(tuple(Gpu(entry, f"uuid{entry}", "Card") for entry in entries), faults)
        monkeypatch.setattr(gpus, "survey", lambda: found)

    return has


def workers_of(pool, calls):
    return {seen for _, seen in pool.run([Call("placed:where", (), 60, on_gpu=True)] * calls)}


def test_runs_are_spread_over_the_gpus_with_the_stated_number_on_each(machine, monkeypatch):
    machine("35")
    monkeypatch.setenv("RLREPRO_RUNS_PER_GPU", "1")
    with closing(LocalPool(4)) as pool:
        assert Counter(gpu for gpu, _ in workers_of(pool, 8)) == {"3": 1, "5": 1}
    monkeypatch.setenv("RLREPRO_RUNS_PER_GPU", "many")
    with closing(LocalPool(1)) as pool, pytest.raises(InputError, match="RLREPRO_RUNS_PER_GPU"):
        workers_of(pool, 1)


def test_one_worker_is_one_process_and_others_on_the_machine_take_other_gpus(machine):
    machine("0123")
    with ExitStack() as stack:  # each has its own supervisor, as a Dask worker has
        first, second = (stack.enter_context(closing(LocalPool(1))) for _ in range(2))
        assert [gpu for gpu, _ in workers_of(first, 6)] == ["0"]
        assert [gpu for gpu, _ in workers_of(second, 1)] == ["1"]
        first.close()
        places = [gpus.take_place(gpus.survey().usable) for _ in range(5)]
    assert [gpu.entry for gpu, _ in places] == ["0", "2", "3", "0", "1"]


def test_a_card_that_cannot_run_is_named_and_hidden_from_workers(machine, caplog):
    machine("", "GPU 0 is too old")
    with closing(LocalPool(1)) as pool:
        assert [gpu for gpu, _ in workers_of(pool, 2)] == [""]
    assert caplog.messages == ["GPU 0 is too old."]


@pytest.mark.parametrize(
    ("usable", "faults", "device", "said"),
    [
        ("1", ["GPU 0 is too old"], "cuda", []),
        ("", ["GPU 0 is too old"], "cpu", [("WARNING", "GPU 0 is too old.")]),
        ("", [], "cpu", [("INFO", "no GPU is visible.")]),
    ],
)
def test_auto_takes_a_gpu_that_works_or_says_why_not(
    machine, tmp_path, caplog, usable, faults, device, said
):
    machine(usable, *faults)
    (tmp_path / "e.yaml").write_text(WIDE)
    with caplog.at_level(logging.INFO, "rlrepro.workers.devices"):
        [arm] = make_plan(tmp_path / "e.yaml").every_arm()
    assert arm.settings.agent.device == device
    assert [(r.levelname, r.message.partition("CPU, since ")[2]) for r in caplog.records] == said


def test_each_card_is_tried_and_an_unsupported_one_is_named(monkeypatch):
    cards = [
        SimpleNamespace(name="Tesla V100", major=7, minor=0, uuid="a"),
        SimpleNamespace(name="H100", major=9, minor=0, uuid="b"),
    ]
    ones = torch.ones(64, 64)

    def on_card(*_, device):
        if device == "cuda:0":
            raise RuntimeError("CUDA error: no kernel image is available\nFor debugging ...")
        return ones

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3, 5")
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_properties", cards.__getitem__)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90"])
    monkeypatch.setattr(torch, "ones", on_card)
    found = gpus.Trial().survey()
    assert found.usable == (Gpu("5", "b", "H100"),)
    assert found.faults == (
        f"GPU 3 (Tesla V100, sm_70) cannot run torch {torch.__version__}, which is built for "
        "sm_75, sm_90: CUDA error: no kernel image is available",
    )


def test_an_old_driver_is_named(monkeypatch):
    warning = "The NVIDIA driver on your system is too old. (Triggered internally at a.cpp:1.)"
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn(warning, stacklevel=1))
    [fault] = gpus.Trial().survey().faults
    assert fault.endswith(": The NVIDIA driver on your system is too old.")


@pytest.mark.skipif(sys.platform == "win32", reason="makes a program without a suffix")
def test_a_build_without_cuda_is_a_fault_only_beside_a_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert gpus.Trial().survey() == Survey()
    (tmp_path / "nvidia-smi").touch(0o755)
    assert "is a build without CUDA" in gpus.Trial().survey().faults[0]


@pytest.mark.long
def test_the_check_for_a_gpu_passes_on_the_cpu():
    command = [sys.executable, ROOT / "tools" / "check_gpu.py"]
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, env=hidden, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [line.split() for line in done.stdout.splitlines() if line.startswith(("mlp", "cnn"))]
    assert [row[0] for row in rows] == ["mlp", "mlp-bf16", "cnn", "cnn-bf16"]
    assert all(row[-3:] == ["same"] * 3 and float(row[1].replace(",", "")) > 0 for row in rows)
    assert "Passed on the CPU" in done.stdout
