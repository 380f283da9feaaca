"""Results that could not bear a verdict are refused."""

import os
from pathlib import Path

import pytest

from rlrepro.errors import InputError
from shared_project import experiment, shared_project
from toy_runs import ALGORITHMS, layered

NUMBERED = {"env": {"id": "toy_envs:Counter-v0", "numbered": True}}
OTHER_ITEMS = {"options": {"split": 1}}
PAYING = """
import gymnasium as gym
from toy_envs import Counter

gym.register("{name}-v0", lambda: Counter(pay=1))
"""


@pytest.fixture(scope="module", autouse=True)
def project(tmp_path_factory):
    with shared_project(tmp_path_factory.mktemp("project")):
        yield


@pytest.mark.parametrize("stage", ["plan", "train", "report"])
@pytest.mark.parametrize(
    ("settings", "use"),
    [
        ({}, "trains on"),
        ({"env": {"numbered": False}, "evaluation": {"env": {"numbered": True}}}, "trains on"),
        ({"evaluation": {"env": {"max_episode_steps": 3}}}, "trains on"),
        (
            {"evaluation": {"env": OTHER_ITEMS}, "curriculum": [{"name": "a", **OTHER_ITEMS}]},
            "trains on",
        ),
        (
            {"evaluation": {"env": OTHER_ITEMS, "validation_env": OTHER_ITEMS, "model": "best"}},
            "picks its model by",
        ),
    ],
)
def test_numbered_test_items_that_the_agent_has_seen_are_refused(settings, use, stage):
    written = experiment("seen", {"a": ALGORITHMS["fused"]}, base=layered(NUMBERED, settings))
    with pytest.raises(InputError, match=rf"arms\.a: .* {use}, .*on_seen_items: true"):
        written.run(stage)


def test_other_items_or_a_stated_intent_or_a_baseline_may_be_tested(caplog):
    learner, plain = {"a": ALGORITHMS["fused"]}, NUMBERED
    experiment("held", learner, base=plain | {"evaluation": {"env": OTHER_ITEMS}}).run("plan")
    experiment("idle", {"a": {"agent": {"algorithm": "random"}}}, base=plain).run("plan")
    meant, intent = experiment("meant", learner, base=plain), "base.evaluation.on_seen_items=true"
    meant.run("plan", overrides=[intent])
    assert "may show only memory" in caplog.text
    assert meant.keys("a", intent) == meant.keys("a")


@pytest.mark.parametrize(("name", "folder"), [("beside", "."), ("installed", "lib")])
def test_a_report_is_refused_after_an_edit_to_the_environments_code(name, folder, monkeypatch):
    module, code = Path(folder, f"{name}.py").resolve(), PAYING.format(name=name)
    module.parent.mkdir(exist_ok=True)
    module.write_text(code)
    monkeypatch.syspath_prepend(module.parent)
    arms = {"a": {"agent": {"algorithm": "random"}}}
    written = experiment(name, arms, base={"env": {"id": f"{name}:{name}-v0"}}, seeds=1)
    with shared_project(Path.cwd()), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(module.parent), prepend=os.pathsep)
        written.run()
    module.write_text(code.replace("pay=1", "pay=2"))
    with pytest.raises(InputError, match=rf"other code or data: {name}\.py was edited; .*again"):
        written.run("report")
    assert not (written.out / "reports" / name).exists()
    module.write_text(f"# A comment is no edit.{code}")
    written.run("report")
