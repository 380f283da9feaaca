"""Entries in the form of RL Baselines3 Zoo's files, as presets. tools/zoo_entries.py tries all."""

import json
from pathlib import Path

import pytest

from rlrepro.cli.import_zoo import import_zoo
from rlrepro.errors import InputError
from rlrepro.planning.planner import make_plan


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def zoo_file(lines, algorithm="ppo", env="Pendulum-v1"):
    file = Path(f"{algorithm}.yml")
    file.write_text(f"{env}:\n" + "".join(f"  {line}\n" for line in lines))
    return file


def planned(base):
    Path("e.yaml").write_text(json.dumps({"base": {"steps": 1000} | base, "arms": {"a": {}}}))
    return make_plan(Path("e.yaml")).arm("a").settings


def imported(lines, algorithm="ppo", env="Pendulum-v1"):
    preset = import_zoo(zoo_file(lines, algorithm, env), env)
    return planned({"use": {"agent": preset.stem}, "env": {"id": env}})


def test_schedules_normalisation_environments_and_the_policy_reach_the_plan():
    settings = imported(
        [
            "n_timesteps: !!float 1e5",
            "policy: 'MlpPolicy'",
            "n_envs: 4",
            "learning_rate: lin_2.5e-4",
            "normalize: \"{'norm_obs': True, 'norm_reward': False}\"",
            'policy_kwargs: "dict(activation_fn=nn.ReLU, net_arch=dict(pi=[32], vf=[16]))"',
        ]
    )
    rate = settings.agent.learning_rate
    assert (rate.schedule, rate.start, rate.end) == ("linear", 2.5e-4, 0)
    assert (settings.normalize.observations, settings.normalize.rewards) == (True, "none")
    assert settings.env.n_envs == 4
    assert settings.agent.policy_kwargs == {
        "activation_fn": "relu",
        "net_arch": {"pi": [32], "vf": [16]},
    }


def test_frames_are_stacked_outside_the_wrappers_wherever_the_key_stands():
    lines = ["frame_stack: 3", "env_wrapper: gymnasium.wrappers.TimeAwareObservation"]
    inner, outer = imported(lines, "a2c").env.wrappers
    assert inner.wrapper == "gymnasium.wrappers:TimeAwareObservation"
    assert outer.kwargs == {"stack_size": 3, "padding_type": "zero"}


def test_the_current_td3_preset_is_zoos_entry():
    entry = ["gamma: 0.98", "buffer_size: 200000", "learning_starts: 10000", "train_freq: 1"]
    entry += ["noise_type: 'normal'", "noise_std: 0.1", "learning_rate: !!float 1e-3"]
    entry += ["gradient_steps: 1", 'policy_kwargs: "dict(net_arch=[400, 300])"']
    shipped = planned({"use": {"agent": "zoo-td3-pendulum-current"}, "env": {"id": "Pendulum-v1"}})
    assert imported(entry, "td3").agent == shipped.agent


def test_an_atari_game_takes_the_entry_for_all_of_them():
    wrapper = "env_wrapper: [stable_baselines3.common.atari_wrappers.AtariWrapper]"
    file = zoo_file([wrapper, "frame_stack: 4", "policy: CnnPolicy"], env="atari")
    assert "atari: true" in import_zoo(file, "BreakoutNoFrameskip-v4").read_text()


@pytest.mark.parametrize(
    ("env", "sampled"),
    [("atari", True), ("ALE/Pong-v5", True), ("MiniGrid-DoorKey-5x5-v0", True), ("Ant-v5", False)],
)
def test_actions_are_sampled_in_the_test_where_zoo_samples_them(env, sampled):
    preset = import_zoo(zoo_file(["gamma: 0.9"], env=env), env)
    settings = planned({"use": {"agent": preset.stem}, "env": {"id": "Pendulum-v1"}})
    assert settings.evaluation.deterministic is not sampled


@pytest.mark.parametrize(
    ("line", "told"),
    [
        (
            "vec_env_wrapper: stable_baselines3.common.vec_env.VecCheckNan",
            "vec_env_wrapper: .* no e",
        ),
        ("noise_std: 0.1", "noise_std: noise_type and noise_std go together"),
        ('normalize: "dict(epsilon=1)"', "normalize: .* no equivalent of epsilon=1"),
        ("learning_rate: exp_3", "learning_rate: write a number"),
        ("policy_kwargs: \"dict(net_arch=open('made', 'w'))\"", "policy_kwargs: .* never run"),
    ],
)
def test_an_entry_without_an_equivalent_is_refused_by_its_key_and_nothing_is_written(line, told):
    with pytest.raises(InputError, match=told):
        import_zoo(zoo_file([line]), "Pendulum-v1")
    assert [path.name for path in Path().iterdir()] == ["ppo.yml"]


def test_a_misspelt_id_is_refused():
    with pytest.raises(InputError, match=r"no entry 'Pendulm-v1'.*Pendulum-v1"):
        import_zoo(zoo_file(["gamma: 0.9"]), "Pendulm-v1")


def test_an_edited_preset_is_kept():
    preset = import_zoo(file := zoo_file(["gamma: 0.9"]), "Pendulum-v1")
    assert import_zoo(file, "pendulum-v1") == preset
    preset.write_text("mine")
    with pytest.raises(InputError, match="exists, and differs"):
        import_zoo(file, "Pendulum-v1")
    assert preset.read_text() == "mine"


@pytest.mark.parametrize(
    ("base", "place"),
    [
        ({"agent": {"n_envs": 4}}, "env.n_envs"),
        ({"agent": {"n_timesteps": 4}}, "steps"),
        ({"gamma": 0.9}, "agent.gamma"),
        ({"agent": {"net_arch": [4]}}, "agent.policy_kwargs.net_arch"),
    ],
)
def test_a_key_in_the_wrong_place_says_where_it_belongs(base, place):
    with pytest.raises(InputError, match=f"it belongs in {place}"):
        planned({"env": {"id": "Pendulum-v1"}} | base)
