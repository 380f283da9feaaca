"""A run's scores and tables, from logs whose answers are known on paper."""

import math

import numpy as np
import pytest

from rlrepro.errors import EnvironmentFaultError
from rlrepro.results import tables
from rlrepro.results.tables import read_table, write_table
from rlrepro.results.testing import play_test
from rlrepro.training import episodes
from rlrepro.training.environments.episode_rows import episode_row, means
from toy_runs import settings_of

RANDOM = {"agent": {"algorithm": "random"}}
RISING = [{"step": 10 * n, "return": float(n), "length": 10} for n in range(1, 201)]


def test_auc_weighs_steps_rather_than_episodes():
    many_short = [{"step": step, "return": 0.0} for step in range(1, 251)]
    episodes = [*many_short, {"step": 1000, "return": 8.0}]
    assert tables.curve_scores(episodes, 1000, False, None) == {"auc": 6}


@pytest.mark.parametrize(
    ("threshold", "budget", "steps", "reached"),
    [(60, 2048, 1100, 1), (151, 2048, 2048, 0), (60, 1000, 1000, 0)],
)
def test_a_run_that_does_not_reach_the_threshold_in_time_counts_with_the_whole_budget(
    threshold, budget, steps, reached
):
    row = tables.curve_scores(RISING, budget, False, threshold)
    assert (row["steps_to_threshold"], row["reached_threshold"]) == (steps, reached)


@pytest.mark.parametrize("status", ["diverged", "stopped"])
@pytest.mark.parametrize("budget", [{"steps": 1000}, {"steps": None, "episodes": 20}])
def test_an_early_end_is_scored_over_the_declared_budget(status, budget):
    training = [{"step": 50, "return": 0.0}, {"step": 100, "return": 10.0}]
    record = {"status": status, "steps": 100, "episodes": 2}
    row = tables.scores([], training, record, settings_of(budget))
    assert row == {"auc": 9.5, "steps_to_threshold": 1000, "reached_threshold": 0}


def test_spans_keep_the_mean_and_the_extremes():
    table = tables.training_table(RISING)
    assert len(table) == 100
    assert table[1] == {"step": 40, "episodes": 2, "return": 3.5, "length": 10} | {
        "return_std": 0.5,
        "return_min": 3,
        "return_max": 4,
    }


def test_every_finite_number_in_the_last_info_is_a_measure():
    info = {"goals": np.int8(2), "won": np.True_, "text": "a", "gap": math.nan, "v": np.ones(2)}
    rows = [episode_row(5.0, 3, info, 5), episode_row(9.0, 3, {"is_success": False}, 5)]
    assert means(rows) == {"return": 7, "length": 3, "success_rate": 0.5} | {
        "info.goals": 2,
        "info.won": 1,
        "info.is_success": 0,
    }


def test_text_in_a_table_is_not_a_formula(tmp_path):
    write_table(tmp_path / "t.csv", [{"note": "=1+1", "return": -1.23456}], 3, ["note"])
    assert read_table(tmp_path / "t.csv") == [{"note": "'=1+1", "return": "-1.23"}]


def test_the_test_environment_differs_and_scores_are_its_own_rewards(tmp_path):
    settings = settings_of(
        {"env": {"id": "toy_envs:Counter-v0", "numbered": True}, "reward": {"scale": 100}},
        {"evaluation": {"env": {"kwargs": {"pay": 2}}}},
        arm=RANDOM,
    )
    rows = play_test(settings, 0, tmp_path)
    assert [(row["return"], row["info.episode"]) for row in rows] == [(8, n) for n in range(4)]


def test_an_endless_test_episode_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(episodes, "ENDLESS", 3)
    with pytest.raises(EnvironmentFaultError, match="max_episode_steps"):
        play_test(settings_of({"env": {"id": "toy_envs:Counter-v0"}}, arm=RANDOM), 0, tmp_path)


def test_a_whole_number_is_never_rounded(tmp_path):
    write_table(tmp_path / "t.csv", [{"label": 11001220021.0, "huge": 1.23456e300}], 3, [])
    assert read_table(tmp_path / "t.csv") == [{"label": "11001220021", "huge": "1.23e+300"}]
