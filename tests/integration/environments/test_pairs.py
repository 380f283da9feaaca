"""Games in which the agent takes both sides, and learns from both."""

import shutil

import numpy as np
import pytest

import rlrepro
from rlrepro.errors import EnvironmentFaultError, InputError
from rlrepro.training.environments.training import TrainingEnvs
from rlrepro.training.loop import train
from toy_runs import ALGORITHMS, contents, log_of, settings_of

FUSED = ALGORITHMS["fused"]
DUEL = {"env": {"id": "toy_duel:Duel-v0", "n_envs": 6, "pairs": 2}, "steps": 384}
STAGES = {"curriculum": [{"name": "a", "max_steps": 100}, {"name": "b", "kwargs": {"stake": 2}}]}


def trained(folder, *layers):
    folder.mkdir(exist_ok=True)
    return train(settings_of(DUEL, *layers), 0, folder)


def rewound(folder, to):
    shutil.copytree(folder, to)
    max((to / "checkpoints").glob("*.ckpt"), key=lambda file: int(file.stem)).unlink()
    return to


def test_each_side_has_its_own_action_observation_and_reward_and_counts_as_a_step():
    envs = TrainingEnvs(settings_of(FUSED, DUEL), 0)
    before = envs.observations
    step = envs.step(np.array([2, 0, 0, 1, 2, 0]))
    assert step.rewards.tolist() == [2, -2, -1, 1, 1, -1]
    moves = [[2, 0], [0, 2], [0, 1], [1, 0], [2, 1], [0, 1]]
    np.testing.assert_allclose(step.observations - before, moves, atol=1e-6)
    assert envs.state.steps == 6


def test_the_agent_learns_a_game_that_it_plays_only_against_itself(tmp_path):
    trained(tmp_path, FUSED, {"env": {"pairs": 3}, "agent": {"learning_rate": 0.02}, "steps": 3000})
    episodes = log_of(tmp_path, "episodes")
    assert [row["info.side"] for row in episodes] == [0, 1] * (len(episodes) // 2)
    assert sum(row["return"] for row in episodes) == 0
    assert rlrepro.load(tmp_path)(np.ones(2, np.float32)) == 2
    assert {row["info.paired"] for row in log_of(tmp_path, "validation")} == {0}


@pytest.mark.parametrize("name", ["fused", "ppo", "fused-dqn"])
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, name):
    whole = trained(tmp_path / "whole", ALGORITHMS[name], STAGES)
    again = rewound(tmp_path / "whole", tmp_path / "again")
    assert trained(again, ALGORITHMS[name], STAGES) == whole
    assert whole["exact"]
    assert contents(again) == contents(tmp_path / "whole")


def test_both_sides_start_anew_if_their_game_does_not_replay(tmp_path):
    layers = FUSED, {"env": {"pairs": 3, "kwargs": {"forgetful": True}}}
    trained(tmp_path / "whole", *layers)
    assert not trained(rewound(tmp_path / "whole", tmp_path / "again"), *layers)["exact"]
    lengths = [row["length"] for row in log_of(tmp_path / "again", "episodes")]
    assert lengths[::2] == lengths[1::2]


def test_processes_part_no_pair_and_change_no_bit(tmp_path):
    alone = trained(tmp_path / "alone", FUSED, STAGES)
    assert trained(tmp_path / "shared", FUSED, STAGES, {"env": {"processes": 2}}) == alone


@pytest.mark.parametrize(
    ("env", "error", "message"),
    [
        ({"pairs": 4}, InputError, "raise env.n_envs to 8"),
        ({"wrappers": "gymnasium.wrappers:ClipAction"}, InputError, "env.pairs.*wrappers"),
        ({"id": "CartPole-v1", "simulator": "compiled"}, InputError, "env.pairs.*compiled"),
        ({"id": "CartPole-v1"}, EnvironmentFaultError, "tuple of two observations"),
        ({"id": "Blackjack-v1"}, InputError, "env.pairs.*nested"),
    ],
)
def test_what_cannot_be_played_in_pairs_is_refused(env, error, message):
    with pytest.raises(error, match=message):
        TrainingEnvs(settings_of(FUSED, DUEL, {"env": env}), 0)
