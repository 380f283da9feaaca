"""The compiled simulators against Gymnasium's own environments."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.envs.box2d.lunar_lander import heuristic

from rlrepro.experiments.seeds import Stream
from rlrepro.experiments.settings import EnvSettings, Settings
from rlrepro.planning.planner import make_plan
from rlrepro.training.environments.building import make_env
from rlrepro.training.environments.compiled_batch import CompiledBatch
from rlrepro.training.environments.episode_rows import means
from rlrepro.training.episodes import RandomPolicy, play
from rlrepro.training.loop import train
from rlrepro.training.policy import load
from rlrepro.training.simulators.lander.world import WORLD

CLASSIC = [
    {"id": "CartPole-v1"},
    {"id": "CartPole-v0", "kwargs": {"sutton_barto_reward": True}, "options": {"high": 0.15}},
    {"id": "Acrobot-v1"},
    {"id": "Acrobot-v1", "options": {"low": -3, "high": 3}},
    {"id": "Pendulum-v1"},
    {"id": "Pendulum-v1", "kwargs": {"g": 3.7}, "options": {"x_init": 1, "y_init": 7}},
    {"id": "MountainCar-v0", "options": {"low": -1.2, "high": 0.55}},
    {"id": "MountainCar-v0", "kwargs": {"goal_velocity": 0.01}, "options": {"high": 0.55}},
    {"id": "MountainCarContinuous-v0", "options": {"low": -1.2, "high": 0.55}},
]
LANDERS = {
    "discrete": {"id": "LunarLander-v3"},
    "continuous": {"id": "LunarLanderContinuous-v3"},
    "windy": {"id": "LunarLander-v3", "kwargs": {"gravity": -8, "enable_wind": True}},
    "stormy": {
        "id": "LunarLander-v3",
        "kwargs": {
            "continuous": True,
            "enable_wind": True,
            "wind_power": 20,
            "turbulence_power": 2,
        },
    },
}


def side_by_side(env, seed, steps):
    """Gymnasium's environment and the batch, then both their steps under random actions."""
    settings = EnvSettings(**env)
    theirs, ours = make_env(settings), CompiledBatch(settings, 1)
    assert ours.translation().observations == theirs.observation_space
    start, _ = theirs.reset(seed=seed, options=settings.options)
    np.testing.assert_allclose(ours.reset(0, seed, {}, settings.options), start, atol=1e-6)
    yield theirs.unwrapped, ours
    theirs.action_space.seed(seed)
    for _ in range(steps):
        action = theirs.action_space.sample()
        expected = theirs.step(action)
        yield ours.step_some([0], [action])[0], expected
        if any(expected[2:4]):
            return


def assert_agree(ours, theirs):
    np.testing.assert_allclose(ours[0], theirs[0], atol=1e-3, rtol=0)
    assert ours[1] == pytest.approx(theirs[1], abs=0.01)
    assert ours[2:4] == theirs[2:4]


@pytest.mark.parametrize("env", CLASSIC, ids=json.dumps)
def test_a_classic_task_agrees_for_fifty_steps(env):
    for seed in range(20):
        _, *steps = side_by_side(env, seed, 50)
        for pair in steps:
            assert_agree(*pair)


@pytest.mark.parametrize("name", LANDERS)
def test_the_lander_has_the_same_terrain_and_agrees_until_it_touches(name):
    for seed in range(25):
        steps = side_by_side(LANDERS[name], seed, 1000)
        env, batch = next(steps)
        corners = [poly[0][1] for poly in env.sky_polys] + [env.sky_polys[-1][1][1]]
        np.testing.assert_allclose(batch.copies.states.view(WORLD)[0, 0]["heights"], corners)
        for ours, theirs in steps:
            if theirs[0][6:].any() or env.game_over:
                break
            assert_agree(ours, theirs)


def test_a_world_does_not_depend_on_those_beside_it():
    settings, count = EnvSettings(**LANDERS["windy"]), 19
    crowd, alone = CompiledBatch(settings, count), CompiledBatch(settings, 1)
    seen, histories = [crowd.reset(i, i, {}, {}) for i in range(count)], [[] for _ in range(count)]
    for _ in range(300):
        actions = [Heuristic(False)(observation) for observation in seen]
        for i, step in enumerate(crowd.step_some(list(range(count)), actions)):
            seen[i] = step[0]
            histories[i].append((actions[i], step[0].tolist(), step[1]))
    for i in 0, 7, 18:
        alone.reset(0, i, {}, {})
        for action, observation, reward in histories[i]:
            [step] = alone.step_some([0], [action])
            assert (step[0].tolist(), step[1]) == (observation, reward)


class Heuristic:
    def __init__(self, continuous):
        self._env = SimpleNamespace(unwrapped=SimpleNamespace(continuous=continuous))

    def reset(self, env, seed):
        pass

    def __call__(self, observation):
        return heuristic(self._env, observation)


class Random(RandomPolicy):
    def __init__(self, env):
        self._env = make_env(EnvSettings(**env))

    def reset(self, env, seed):
        super().reset(self._env, seed)


def trained(env, folder):
    base = {"use": {"agent": "ppo-lander"}, "env": env | {"simulator": "compiled"}}
    base |= {"steps": 400_000, "evaluation": {"validation_episodes": 0}}
    file = folder / "trained.yaml"
    file.write_text(json.dumps({"seeds": 1, "base": base, "arms": {"only": {}}}))
    [arm] = make_plan(file).every_arm()
    train(arm.settings, 0, folder)
    return load(folder)


@pytest.mark.parametrize("policy", ["random", "heuristic", "trained"])
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.long if name == "discrete" else pytest.mark.slow)
        for name in LANDERS
    ],
)
def test_returns_and_successes_agree_over_a_thousand_episodes(name, policy, tmp_path):
    env = LANDERS[name]
    player = {
        "random": lambda: Random(env),
        "heuristic": lambda: Heuristic(name in ("continuous", "stormy")),
        "trained": lambda: trained(env, tmp_path),
    }[policy]()
    # There two episodes part so widely that the standard error of 1,000 is half the limit.
    episodes = 5000 if (name, policy) == ("stormy", "heuristic") else 1000
    ours, theirs = (
        means(play(player, settings, 0, Stream.VALIDATION, range(episodes)))
        for simulator in ("compiled", "gymnasium")
        if (
            settings := Settings(
                env=env | {"simulator": simulator}, steps=1, evaluation={"threshold": 200}
            )
        )
    )
    print(f"{name}, {policy}: compiled {ours}, Gymnasium {theirs}")
    assert ours["return"] == pytest.approx(theirs["return"], abs=3)
    assert ours["success_rate"] == pytest.approx(theirs["success_rate"], abs=0.02)
    if policy == "trained" and name == "discrete":
        assert theirs["success_rate"] > 0.5, "the policy must land, or contact goes untested"
