"""Experiment files: those that must just work, and those that must be refused with the fix."""

import inspect
import sys
from pathlib import Path

import gymnasium
import pytest
import stable_baselines3

from rlrepro import InputError
from rlrepro.experiments import agent_settings
from rlrepro.experiments.arms import resolve_tasks
from rlrepro.experiments.composition import PACKAGED, preset_files
from rlrepro.experiments.schema import Experiment
from rlrepro.planning.planner import make_plan
from rlrepro.store.keys import jobs_of
from toy_runs import ROOT, command

CLEAN = """\
question: Is it?
hypotheses:
  - {claim: It is., treatment: a, control: b}
seeds: 2
base:
  env: {id: CartPole-v1}
  agent: {algorithm: ppo, learning_rate: 0.0003}
  steps: 1000000
arms:
  a: {agent: {gamma: 0.9}}
  b: {agent: {gamma: 0.8}}
"""


@pytest.fixture
def planned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def plan(*overrides, text=CLEAN, name="try.yaml"):
        Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
        return make_plan(Path(name), overrides)

    return plan


def keys(plan):
    return [job.key for job in jobs_of(plan)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("1000000", "1e6"),
        CLEAN.replace("1000000", "1_000_000"),
        CLEAN.replace("0.0003", "3e-4"),
        CLEAN.replace("0.0003", "{schedule: Constant, start: 3e-4}"),
        CLEAN.replace("ppo", "PPO"),
        CLEAN.replace("seeds: 2", "seeds: [1, 0]"),
        CLEAN.replace("Is it?", ""),
        CLEAN.replace("It is.", "It is., metric: Return, expect: Higher"),
        CLEAN.replace("  steps", "  evaluation:\n  steps"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        "---\n# a title\n\n" + CLEAN + "\n\n",
    ],
)
def test_files_as_people_type_them_give_the_same_runs(planned, text):
    assert keys(planned(text=text)) == keys(planned())


@pytest.mark.parametrize(
    "names", [("on", "off"), ("0.90", "010"), ("true", "null"), ("été", "1e-3")]
)
def test_arm_names_keep_their_spelling(planned, names):
    text = CLEAN
    for old, new in zip("ab", names, strict=True):
        text = text.replace(f"  {old}: ", f"  {new}: ").replace(f": {old}}}", f": {new}}}")
    plan = planned(text=text.replace("treatment: a", f"treatment: {names[0]}"))
    assert tuple(plan.arm_names) == names
    assert plan.experiment.hypotheses[0].control == names[1]


def test_a_claim_stays_text(planned):
    claim = "Café ${oc.env:HOME} <b>wins</b>"
    plan = planned("base.use={agent: ppo-lander}", text=CLEAN.replace("It is.", f'"{claim}"'))
    assert plan.experiment.hypotheses[0].claim == claim


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("base.agent.gama=0.9", "base.agent.gama: unknown key; did you mean 'gamma'"),
        ("arms.a.agent.n_step=8", "arms.a.agent.n_step: unknown key; did you mean 'n_steps'"),
        ("hypothesis=[]", "hypothesis: unknown key; did you mean 'hypotheses'"),
        ("steps=5", "write base.steps"),
        ("base.steps=-5", "base.steps: it must be greater than 0, not -5"),
        ("base.steps=true", "write a number"),
        ("base.steps=1e30", "base.steps: it must be less than"),
        ("base.steps=400k", "base.steps: write a whole number"),
        ("base.steps=", "no budget"),
        ("base.env=CartPole-v1", "base.env: write keys under it"),
        ("base.agent.gamma=0.5", "every arm sets this itself"),
        ("arms.aa.steps=5", "unknown arm; did you mean 'a'"),
        ("base.agent.ent_coef=.nan", "finite"),
        ("base.env.id=CartPol-v1", "base.env.id: unknown environment .* 'CartPole-v1'"),
        ("base.env.id=nowhere:X-v0", "base.env.id: .*No module named 'nowhere'"),
        ("base.env.kwargs={wings: 2}", "base.env.kwargs: .*wings"),
        ("base.env.wrappers=gymnasium.wrappers:Nope", "base.env.wrappers.0: cannot import"),
        ("base.agent.algorithm=SAC", "base.agent.algorithm: sac cannot .* use ppo or a2c or dqn"),
        ("base.agent.algorithm=ppq", "did you mean 'ppo'"),
        ("base.agent.policy_kwargs.net_ach=[8]", "did you mean 'net_arch'"),
        ("base.agent.policy_kwargs.net_arch=64", "write layer widths"),
        ("base.agent.learning_rate={schedule: liner, start: 1}", "did you mean 'linear'"),
        ("base.agent={engine: fused, use_sde: true}", "fused engine does not cover use_sde"),
        ("base.use={agent: ppo-landr}", "base.use.agent: .* did you mean 'ppo-lander'"),
        ("base.evaluation.env={kwarg: {}}", "base.evaluation.env.kwarg: unknown key"),
        ("base.evaluation.env={id: Acrobot-v1}", "changes the spaces"),
        ("base.curriculum=[{name: x}, {name: y}]", "'x' never ends"),
        ("base.stop={metric: wins, at_least: 1}", "stop: unknown metric 'wins'"),
        ("hypotheses.0.control=c", "hypotheses.0.control: unknown arm 'c'; choose from a, b"),
        ("hypotheses.0.metric=retrun", "did you mean 'return'"),
        ("hypotheses.0.expect=equivalent", "needs a margin"),
        ("hypotheses.3.margin=1", "not a place"),
        ("targets=[{arm: a}]", "targets.0: give at_least or at_most"),
        ("arms.b.agent.gamma=0.9", "arms.b: it resolves to the same configuration as arm 'a'"),
        ("arms.b.agent={gamma: 0.9, engine: fused}", "same configuration"),
        ("arms={'../up': {}}", "not safe as a folder"),
        ("arms={'a;rm': {}}", "not safe"),
        ("arms={nul: {}}", "not safe"),
        ("+arms.A={}", "would share a folder"),
        ("seeds=[1, 1]", "listed twice"),
        ("seeds=1e9", "limit is 10,000 runs"),
        ("seeds=6000", "10,000 runs"),
        ("inputs=data.csv", "inputs: data.csv does not exist"),
        ("format=2", "upgrade"),
        ("seeds", "write KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_refused_with_file_key_and_fix(planned, override, message):
    with pytest.raises(InputError, match=rf"^try\.yaml: .*{message}"):
        planned(override)


BOMB = "a0: &a0 {x: 1}\n" + "".join(
    f"a{i + 1}: &a{i + 1} {{<<: [{', '.join([f'*a{i}'] * 9)}]}}\n" for i in range(9)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "seeds: 3\n", 'line 12: .*duplicate key "seeds"; keep one'),
        (CLEAN + "---\n" + CLEAN, "one experiment"),
        (CLEAN.replace("Is it?", "Café").encode("cp1252"), "save the file as UTF-8"),
        (CLEAN.replace("Is it?", r'"\ud800"'), "question: .* not a character"),
        (CLEAN.replace("  steps", "\tsteps"), "line 8"),
        ("#" * 300_000, "256 KiB"),
        ("a: " + "[" * 5000, "20 levels"),
        ("a: &a [*a]", "contains itself"),
        (BOMB, "50,000 values"),
        ("a: !!python/object/apply:os.getcwd []", "constructor"),
        ("- 1", "write keys with values"),
        ("", "arms: this key is required"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_bad_file_is_refused(planned, text, message):
    with pytest.raises(InputError, match=rf"^try\.yaml: .*{message}"):
        planned(text=text)


def test_a_file_name_must_be_safe_in_a_command(planned):
    with pytest.raises(InputError, match="rename the file"):
        planned(name="a b.yaml")


def test_layers_go_from_defaults_through_presets_and_base_to_the_arm(planned):
    Path("params.yaml").write_text("defaults: {seeds: 7, base: {stall_timeout: 9, steps: 1}}")
    Path("presets/agent").mkdir(parents=True)
    Path("presets/agent/parent.yaml").write_text("{n_epochs: 3, vf_coef: 0.1}")
    Path("presets/agent/mine.yaml").write_text("{defaults: [parent, _self_], vf_coef: 1e-2}")
    plan = planned("base.use={agent: ppo-lander}", "arms.b.use={agent: mine}")
    a, b = (arm.settings for arm in plan.every_arm())
    assert (plan.experiment.seeds, a.stall_timeout, a.steps) == ((0, 1), 9, 1_000_000)
    assert (a.env.n_envs, a.agent.learning_rate, a.agent.gamma) == (16, 3e-4, 0.9)
    assert (b.env.n_envs, b.agent.n_epochs, b.agent.vf_coef) == (1, 3, 0.01)


def test_an_arm_with_another_algorithm_inherits_what_means_the_same(planned):
    plan = planned(
        "base.agent.n_steps=64",
        "base.agent.n_epochs=2",
        "arms.a.agent={algorithm: dqn, kernels: native}",
        "arms.b.agent={algorithm: random}",
    )
    dqn = plan.arm("a").settings.agent
    assert (dqn.learning_rate, dqn.n_steps) == (3e-4, 1)
    assert plan.arm("a").engine_reason == "fused does not cover native kernels"
    assert not plan.arm("b").settings.learns


def test_a_grid_gives_an_arm_for_each_point(planned):
    grid = "{agent.n_epochs: [1, 2], agent: {learning_rate: [1e-3, {schedule: linear, start: 1}]}}"
    plan = planned(f"+arms.g={{grid: {grid}}}")
    assert list(plan.arm_names)[2:] == ["g-1-0.001", "g-1-1", "g-2-0.001", "g-2-1"]
    agent = plan.arm("g-2-0.001").settings.agent
    assert (agent.n_epochs, agent.learning_rate) == (2, 1e-3)


@pytest.mark.parametrize(
    ("override", "retrains"),
    [
        ("hypotheses.0.claim=Reworded: yes", False),
        ("base.evaluation.episodes=7", False),
        ("base.evaluation.env={kwargs: {sutton_barto_reward: true}}", False),
        ("base.evaluation.model=best", False),
        ("base.env.processes=2", False),
        ("tracking.wandb=off", False),
        ("base.agent.engine=sb3", True),
        ("base.steps=5", True),
        ("libraries=pytest", True),
    ],
)
def test_the_key_follows_what_training_depends_on(planned, override, retrains):
    shared = set(keys(planned())) & set(keys(planned(override)))
    assert len(shared) == (0 if retrains else 4)


@pytest.mark.parametrize("edited", ["own_entry.py", "own_class.py", "data/prices.csv"])
def test_an_edit_to_named_code_or_inputs_changes_the_key(planned, edited):
    Path("own_class.py").write_text("from toy_envs import Walk\nclass Own(Walk): ...\n")
    Path("own_entry.py").write_text(
        "import gymnasium\ngymnasium.register('Own-v0', 'own_class:Own')\n"
    )
    Path("data").mkdir()
    Path("data/prices.csv").write_text("1\n")
    own = ("base.env.id=own_entry:Own-v0", "inputs=data")
    try:
        before = planned(*own)
        Path(edited).write_text(Path(edited).read_text() + "x = 2\n")
        assert set(keys(before)).isdisjoint(keys(planned(*own)))
    finally:
        del sys.modules["own_entry"], sys.modules["own_class"], gymnasium.registry["Own-v0"]


@pytest.mark.parametrize("name", ["ppo", "a2c", "dqn", "sac", "td3"])
def test_hyperparameters_have_stable_baselines3s_names_and_defaults(name):
    theirs = inspect.signature(getattr(stable_baselines3, name.upper())).parameters
    ours = agent_settings.ALGORITHMS[name](algorithm=name).hyperparameters()
    assert ours.pop("replay_buffer_kwargs", {}) == {}  # which they spell None
    assert ours == {key: theirs[key].default for key in ours}


@pytest.mark.parametrize("name", sorted(preset_files()["agent"]))
def test_every_packaged_agent_preset_resolves(planned, name):
    base = {"use": {"agent": name}, "env": {"id": "any"}, "steps": 1}
    assert resolve_tasks(Experiment(base=base, arms={"a": {}}), Path("x"))[""]["a"].learns


def test_the_presets_beside_the_studies_are_found_and_none_hides_another():
    names = [file.relative_to(folder) for folder in PACKAGED for file in folder.rglob("*.yaml")]
    assert len(names) == len(set(names))
    assert preset_files()["reward"]["rocket-league"].is_relative_to(ROOT / "src/rlrepro/studies")


def test_planning_imports_no_torch(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imports = command(ROOT, "plan", "experiments/lander-tuned.yaml", "--out", tmp_path).split()
    assert "gymnasium" in imports
    assert "torch" not in imports
    assert (tmp_path / "plans" / "lander-tuned" / "train.json").is_file()
