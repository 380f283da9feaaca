"""What a run's key covers, and what it must not."""

import ast
import importlib.metadata
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium
import pytest

from rlrepro.experiments.fields import records
from rlrepro.experiments.sources import code_digest
from rlrepro.files import read_json
from rlrepro.planning.dependencies import Tracer
from rlrepro.planning.planner import make_plan
from rlrepro.store import defaults
from rlrepro.store.keys import jobs_of, training_inputs
from rlrepro.training import behaviour
from rlrepro.training.engines.table import ENGINES
from toy_runs import ROOT, STATEFUL, write_experiment

FILES = {
    "own_entry.py": "import gymnasium\ngymnasium.register('Own-v0', 'own_pack.walk:Own')\n",
    "own_pack/__init__.py": "",
    "own_pack/walk.py": (
        "from toy_envs import Walk\nfrom .near import DRIFT\n"
        "class Own(Walk):\n    def render(self):\n        from own_pack.deep import lazy\n"
    ),
    "own_pack/near.py": "from own_space.far import DRIFT\n",
    "own_pack/deep/__init__.py": "",
    "own_pack/deep/lazy.py": "import importlib\nimportlib.import_module('own_named')\n",
    "own_pack/unused.py": "",
    "own_space/far.py": "import PIL.Image\nDRIFT = 0.1\n",
    "own_named.py": "",
    "elsewhere/prices.csv": "1\n",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    Path("data").mkdir()
    Path("data/linked").symlink_to("../elsewhere")
    Path("elsewhere/loop").symlink_to("../data")
    base = {"env": {"id": "own_entry:Own-v0", "max_episode_steps": 20}}
    yield write_experiment(tmp_path, {"a": {}}, base=base, inputs=["data", "own_named.py"])
    gymnasium.registry.pop("Own-v0", None)
    for module in [module for module in sys.modules if module.startswith("own_")]:
        if str(tmp_path) in repr(sys.modules[module]):
            del sys.modules[module]


def key_of(file, *overrides):
    return jobs_of(make_plan(file, overrides))[0].key


def append(name, text):
    Path(name).write_text(Path(name).read_text() + text)


@pytest.mark.parametrize("name", FILES)
def test_an_edit_counts_wherever_the_code_leads_and_a_comment_counts_nowhere(project, name):
    before = key_of(project)
    append(name, "\n# a comment\n'''and a docstring'''\n")
    assert (key_of(project) == before) == name.endswith(".py")
    append(name, "LIMIT = 2\n")
    assert (key_of(project) == before) == (name == "own_pack/unused.py")


def test_an_import_by_a_computed_name_brings_in_its_whole_package(project):
    append("own_pack/near.py", "def load(name):\n    return __import__(name)\n")
    assert "own_pack/unused.py" in make_plan(project).arm("a").sources


def test_the_libraries_that_the_projects_code_imports_are_found(project):
    libraries = make_plan(project).arm("a").libraries
    assert libraries["pillow"] == importlib.metadata.version("pillow")


@pytest.mark.parametrize(
    ("path", "used", "unused"),
    [
        ("gymnasium.envs.classic_control.cartpole:CartPoleEnv", "numpy", "box2d"),
        ("gymnasium.envs.box2d.lunar_lander:LunarLander", "box2d", "pygame-ce"),
        ("gymnasium.envs.mujoco.hopper_v5:HopperEnv", "mujoco", "box2d"),
        ("ale_py:ALE/Pong-v5", "ale-py", "mujoco"),
        ("sb3_contrib:TQC", "sb3-contrib", "box2d"),
    ],
)
def test_an_installed_class_brings_its_own_libraries_and_no_others(path, used, unused):
    traced = Tracer().trace([path])
    assert used in traced.libraries
    assert unused not in traced.libraries
    assert traced.modules == {}


def test_only_the_fused_engine_depends_on_numba_and_a_baseline_not_even_on_torch(tmp_path):
    agents = {"fused": {}, "sb3": {"engine": "sb3"}, "random": {"algorithm": "random"}}
    plan = make_plan(write_experiment(tmp_path, {n: {"agent": a} for n, a in agents.items()}))
    used = {name: {"numba", "torch"} & plan.arm(name).libraries.keys() for name in agents}
    assert used == {"fused": {"numba", "torch"}, "sb3": {"torch"}, "random": set()}


SAMPLE = '''
def report(name, /, *values, width=3, **rest):
    """Says it."""
    label = f"{name!r:>{width}} " "and" f" {values[0]:.{width}f}{{}}{rest}" u"é\\U0001fae8"
    return {**rest, label: (None, 0x10, 1e3, b"x", ...)}
class Empty:
    pass
'''


def test_the_digest_of_code_is_the_same_on_every_python_and_in_any_layout(tmp_path):
    (file := tmp_path / "sample.py").write_text(SAMPLE, encoding="utf-8")
    assert code_digest(file)[:16] == "0a7afa5920508c22"
    relaid = ast.unparse(ast.parse(SAMPLE)).replace("\n", "\r\n\r\n")
    (other := tmp_path / "other.py").write_bytes(relaid.encode())
    assert code_digest(other) == code_digest(file)


def test_a_key_holds_only_what_differs_from_the_frozen_defaults(tmp_path):
    arm = {"agent": {"algorithm": "td3", "engine": "sb3", "gamma": 0.99, "action_noise": {}}}
    arm |= {"env": {"id": "Pendulum-v1", "n_envs": 1}, "normalize": {"window": 10_000}}
    plan = make_plan(write_experiment(tmp_path, {"a": arm}))
    assert training_inputs(plan.arm("a"))["settings"] == {
        "env": {"id": "Pendulum-v1"},
        "agent": {"algorithm": "td3", "engine": "sb3", "device": "cpu", "action_noise": {}}
        | {"policy_kwargs": {"net_arch": [8]}},
        "steps": 320,
        "checkpoint_every": 64,
        "evaluation": {"every": 96, "validation_episodes": 2},
    }


def test_every_default_is_frozen_and_none_has_changed():
    tool = runpy.run_path(str(ROOT / "tools" / "frozen_defaults.py"))
    assert tool["frozen"]() == defaults.FROZEN.read_text(encoding="utf-8"), "run `nox -s generate`"
    frozen = read_json(defaults.FROZEN)["defaults"]
    assert [(a, b) for a, b, value in tool["current_defaults"]() if frozen[a][b] != value] == []


def test_renaming_every_record_changes_no_key(tmp_path):
    plan = make_plan(write_experiment(tmp_path, {"a": STATEFUL}))
    before, names = jobs_of(plan)[0].key, {record: record.__name__ for record in records()}
    try:
        for record, name in names.items():
            record.__name__ = f"Renamed{name}"
        assert jobs_of(plan)[0].key == before
    finally:
        for record, name in names.items():
            record.__name__ = name


def test_a_behaviour_version_changes_the_keys_of_the_runs_that_it_covers(tmp_path, monkeypatch):
    file = write_experiment(tmp_path, {"fused": {}, "sb3": {"agent": {"engine": "sb3"}}}, seeds=1)

    def keys():
        return [job.key for job in jobs_of(make_plan(file))]

    def changed():
        return [key not in before for key in keys()]

    before = keys()
    monkeypatch.setattr(behaviour, "SCORING", 99)
    assert changed() == [False, False]
    monkeypatch.setitem(ENGINES, "sb3", replace(ENGINES["sb3"], behaviour=99))
    assert changed() == [False, True]
    monkeypatch.setattr(behaviour, "LOOP", 99)
    assert changed() == [True, True]
