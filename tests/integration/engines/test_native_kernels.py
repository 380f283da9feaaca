"""`agent.kernels`: which worker an arm gets, and when `plan` suggests the other."""

import os
from pathlib import Path

import pytest

from rlrepro import InputError
from rlrepro.experiments.schema import Experiment
from rlrepro.planning.planner import plan_of
from rlrepro.workers.supervisor import Supervisor, call_for
from toy_runs import BASE, layered, settings_of

NATIVE = {"agent": {"kernels": "native"}}
STOCK = {"agent": {"engine": "sb3"}}
WIDE = {"agent": {"policy_kwargs": {"net_arch": [256, 256]}}}
IMAGE = {"env": {"kwargs": {"seen": "image"}}}
SAC = {"env": {"kwargs": {"actions": "box"}}, "agent": {"algorithm": "sac"}}


def test_each_call_gets_its_own_pins_whatever_the_shell_had(tmp_path, monkeypatch):
    monkeypatch.setenv("ATEN_CPU_CAPABILITY", "default")
    supervisor, names = Supervisor(tmp_path), ("MKL_CBWR", "ATEN_CPU_CAPABILITY", "OMP_NUM_THREADS")

    def seen(*layers):
        settings = settings_of(*layers)
        return [supervisor.perform(call_for(settings, "os:getenv", name)) for name in names]

    try:
        pinned, native, again = seen(STOCK), seen(NATIVE), seen(STOCK)
    finally:
        supervisor.close()
    assert native == ["AUTO", None, "1"]
    assert pinned == again
    assert pinned[0] == "COMPATIBLE"
    assert os.environ["ATEN_CPU_CAPABILITY"] == "default"


def test_native_kernels_belong_to_the_stock_engine():
    assert settings_of(NATIVE).agent.engine == "sb3"
    with pytest.raises(InputError, match="fused engine does not cover native kernels"):
        settings_of(NATIVE, {"agent": {"engine": "fused"}})


@pytest.mark.parametrize(
    ("layers", "slowed"),
    [
        ([STOCK, WIDE], "layers 256 wide"),
        ([STOCK, SAC], "layers 256 wide"),
        ([IMAGE], "a CNN"),
        ([STOCK], None),
        ([WIDE], None),
        ([IMAGE, NATIVE], None),
        ([IMAGE, {"agent": {"device": "cuda"}}], None),
        ([{"agent": {"algorithm": "random"}}], None),
    ],
)
def test_plan_suggests_them_for_wide_networks_and_cnns(layers, slowed):
    base = layered({key: BASE[key] for key in ("env", "steps")}, *layers)
    advice = plan_of(Experiment(base=base, arms={"a": None}), Path("toy.yaml")).arm("a").advice
    assert [slowed in line and "kernels: native" in line for line in advice] == [True] * bool(
        slowed
    )
