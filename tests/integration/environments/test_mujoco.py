"""MuJoCo on a machine without a display."""

import ctypes.util
import json
import sys

import imageio.v2 as imageio
import pytest

from rlrepro.errors import InputError
from rlrepro.experiments.settings import EnvSettings
from rlrepro.files import read_json
from rlrepro.training.environments.building import make_env
from toy_runs import command

pytest.importorskip("mujoco")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="others always have a display")


@pytest.fixture(autouse=True)
def _no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.long
@pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="needs libosmesa6")
def test_a_robot_is_filmed_and_its_simulator_is_in_the_key(tmp_path):
    env = {"id": "Hopper-v5", "max_episode_steps": 6}
    base = {"env": env, "agent": {"algorithm": "random"}, "evaluation": {"episodes": 1}}
    (tmp_path / "hop.yaml").write_text(json.dumps({"seeds": 1, "base": base, "arms": {"a": {}}}))
    for stage in ("train", "evaluate", "render"):
        command(tmp_path, stage, "hop.yaml", "--workers", 1)
    assert "mujoco" in read_json(tmp_path / "results/hop/experiment.json")["arms"]["a"]["libraries"]
    frames = imageio.mimread(tmp_path / "reports/hop/videos/a.mp4")
    assert len(frames) == 3  # of 125 steps a second, every third
    assert frames[0][100:].std() > 20


def test_without_a_library_to_draw_with_the_fix_is_named(monkeypatch):
    monkeypatch.setattr(ctypes.util, "find_library", lambda _: None)
    make_env(EnvSettings(id="Hopper-v5")).close()  # training needs none
    with pytest.raises(InputError, match=r"no display .* `apt-get install libosmesa6`"):
        make_env(EnvSettings(id="Hopper-v5"), render=True)
