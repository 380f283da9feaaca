import os
import pickle
from pathlib import Path

import numpy as np
import pytest

from foreign_files import advised, events, monitor, read, scores, write
from rlrepro import InputError
from rlrepro.results.readers.logs import read_log, score


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["a/0.monitor.csv", "a/1.monitor.csv"], {"a": [0.5]}),
        (["a/seed0/monitor.csv", "a/seed1/monitor.csv"], {"a": [0, 1]}),
        (["a/10/monitor.csv", "a/9/monitor.csv"], {"a": [1, 0]}),
        (["a_seed0.monitor.csv", "a_seed1.monitor.csv", "b.monitor.csv"], {"a": [0, 1], "b": [2]}),
        (
            [f"{run}/0.monitor.csv" for run in ("ppo/E-v1_1", "ppo/E-v1_2", "sac/E-v1_1")],
            {"ppo": [0, 1], "sac": [2]},
        ),
        (["batch_32/monitor.csv", "batch_64/monitor.csv"], {"batch_32": [0], "batch_64": [1]}),
    ],
)
def test_folders_make_runs_and_arms(tmp_path, files, expected):
    for value, name in enumerate(files):
        monitor(tmp_path / name, [value] * 3)
    assert scores(tmp_path) == expected


def test_a_named_arm_takes_all_runs_below_its_path(tmp_path):
    monitor(tmp_path / "monday/monitor.csv", [1])
    monitor(tmp_path / "tuesday/monitor.csv", [2])
    assert scores(f"mine={tmp_path}") == {"mine": [1, 2]}


def test_a_log_that_shows_learning_is_scored_by_its_end(tmp_path):
    file = monitor(tmp_path / "a/monitor.csv", range(1000))
    write(file, file.read_text() + "5")  # still being written
    assert scores(tmp_path) == {"a": [949.5]}
    assert scores(tmp_path, last=10) == {"a": [994.5]}
    assert scores(tmp_path, last=0) == {"a": [499.5]}
    training = read(tmp_path).runs[0].tables["training"]
    assert training.iloc[0][["step", "episodes", "return"]].tolist() == [1000, 10, 4.5]


def test_the_files_of_a_run_join_and_its_last_evaluation_scores_it(tmp_path):
    monitor(tmp_path / "a/0.monitor.csv", [1, 2])
    np.savez(tmp_path / "a/evaluations.npz", timesteps=[100, 200], results=[[90, 90], [5, 7]])
    events(tmp_path / "a/tb/PPO_1", {"train/value_loss": [4, 2]})
    (run,) = read(tmp_path).runs
    assert (run.arm, run.score) == ("a", 6)
    assert run.tables["validation"]["return"].tolist() == [90, 6]
    assert run.tables["updates"]["value_loss"].tolist() == [4, 2]


def test_event_files_and_progress_files_are_read(tmp_path):
    events(tmp_path / "PPO_1", {"rollout/ep_rew_mean": [1, 2]})
    events(tmp_path / "PPO_2", {"rollout/ep_rew_mean": [1, 3], "eval/mean_reward": [4]})
    events(tmp_path / "E__dqn__1__1700000000", {"charts/episodic_return": [5, 7]})
    write(tmp_path / "sac/progress.csv", "rollout/ep_rew_mean,time/total_timesteps\n1,10\n8,20\n")
    assert scores(tmp_path) == {"E__dqn": [6], "PPO": [2, 4], "sac": [8]}
    assert "scored in different ways" in read(tmp_path).notes[-1]
    events(tmp_path / "crashed", {"accuracy": [1]})
    assert [run.arm for run in read(tmp_path).lost] == ["crashed"]
    events(tmp_path / "other", {"my/reward": [1]})
    with pytest.raises(InputError, match="--column my/reward=score"):
        scores(tmp_path)


def test_episodes_that_end_at_the_same_step_all_count(tmp_path):
    events(tmp_path / "a", {"charts/episodic_return": [(400, 1), (400, 2), (800, 3), (800, 10)]})
    assert scores(tmp_path) == {"a": [4]}


def test_the_numbered_episodes_of_cleanrls_evaluation_are_one_evaluation(tmp_path):
    played = list(enumerate([10, 20, 60]))
    events(tmp_path / "a", {"charts/episodic_return": [1, 2], "eval/episodic_return": played})
    events(tmp_path / "by_epoch", {"train/return": played, "eval/episodic_return": played})
    assert scores(tmp_path) == {"a": [30], "by_epoch": [60]}
    validation = read(tmp_path).runs[0].tables["validation"]
    assert validation.to_numpy().tolist() == [[200, 30]]


def test_monitors_are_merged_by_the_time_of_day(tmp_path):
    monitor(tmp_path / "0.monitor.csv", [1, 2, 3], start=100)
    monitor(tmp_path / "1.monitor.csv", [70, 90], start=900)
    (tmp_path / "._1.monitor.csv").write_bytes(b"\0\5\26\7\xff")  # as macOS leaves it
    assert score(read_log(tmp_path), last=2)[0] == 80


def test_a_monitor_that_was_appended_to_keeps_its_order(tmp_path):
    file = monitor(tmp_path / "a/monitor.csv", range(9))
    write(file, file.read_text() + "70,100,0.5\n90,100,1.5\n")
    assert scores(tmp_path, last=2) == {"a": [80]}


def test_a_monitor_saved_by_a_spreadsheet_reads_the_same(tmp_path):
    write(
        tmp_path / "a/monitor.csv",
        '"#{""t_start"": 5.5}";;\r\nR;L;T\r\n1,5;9;1\r\n;;\r\n2,5;9;2\r\n',
    )
    assert scores(tmp_path) == {"a": [2]}
    write(tmp_path / "a/monitor.csv", "r,l,t\n1,9,1\n,9,2\n3,9,3\n")
    with pytest.raises(InputError, match="line 3: r, l or t is missing"):
        scores(tmp_path)


def test_spinning_up_folders_are_read(tmp_path):
    header = "Epoch\tAverageEpRet\tStdEpRet\tTotalEnvInteracts"
    for seed in (0, 10):
        write(
            tmp_path / f"vpg/vpg_s{seed}/progress.txt", f"{header}\n0\t1\t0\t40\n1\t{seed}\t0\t80\n"
        )
    write(tmp_path / "sac/sac_s0/progress.txt", f"{header}\tAverageTestEpRet\n0\t1\t0\t40\t7\n")
    assert scores(tmp_path) == {"sac": [7], "vpg": [0, 10]}
    assert scores(*tmp_path.glob("sac/*/progress.txt")) == {"sac": [7]}


@pytest.mark.parametrize(
    "header",
    [
        "episode_reward_mean,timesteps_total",
        "env_runners/episode_return_mean,num_env_steps_sampled_lifetime",
    ],
)
def test_rllib_trials_are_read_with_their_events(tmp_path, header):
    episodes = '"' + "1.5, " * 40_000 + '"'
    for trial, varied in enumerate(["lr=0.1,seed=1", "lr=0.1,seed=2", "lr=0.5,seed=1"]):
        folder = tmp_path / f"PPO_a1b2c_0000{trial}_{trial}_{varied}_2024-01-31_12-00-00"
        rows = f"nan,50,False,[]\n{trial}.1,100,True,{episodes}\n"
        write(folder / "progress.csv", f"{header},done,hist_stats/episode_reward\n{rows}")
        events(folder, {f"ray/tune/{header.split(',')[0]}": [trial + 0.1]})
    assert scores(tmp_path) == {"PPO_lr=0.1": [0.1, 1.1], "PPO_lr=0.5": [2.1]}


def test_runs_with_equal_evaluations_are_two_seeds_and_a_copied_monitor_is_not(tmp_path):
    for seed in "01":
        (tmp_path / "a" / seed).mkdir(parents=True)
        np.savez(tmp_path / "a" / seed / "evaluations.npz", timesteps=[9], results=[[500, 500]])
    assert scores(tmp_path) == {"a": [500, 500]}
    for seed in "01":
        monitor(tmp_path / "a" / seed / "monitor.csv", [500])
    assert scores(tmp_path) == {"a": [500]}
    assert "shown once" in read(tmp_path).notes[0]


def test_the_environments_of_an_arm_are_tasks_and_never_its_seeds(tmp_path):
    for value, run in enumerate(["ppo/Hop-v4_1", "ppo/Hop-v4_2", "ppo/Walk-v4_1", "sac/Hop-v4_1"]):
        monitor(tmp_path / run / "0.monitor.csv", [value], env=run[4:-2])
    expected = {"ppo on Hop-v4": [0, 1], "ppo on Walk-v4": [2], "sac on Hop-v4": [3]}
    assert scores(tmp_path) == expected
    assert scores(f"mine={tmp_path / 'ppo'}") == {"mine on Hop-v4": [0, 1], "mine on Walk-v4": [2]}
    assert scores(tmp_path, where="task=hop-v4") == {"ppo": [0, 1], "sac": [3]}


def test_an_unknown_scalar_can_be_chosen(tmp_path):
    events(tmp_path / "a", {"accuracy": [1, 3]})
    (run,) = read(tmp_path, column="accuracy=score").runs
    assert (run.arm, run.score, run.metric) == ("a", 3, "accuracy")


def restart(folder, *trainings):
    for number, scalars in enumerate(trainings):
        events(folder / "new", scalars)
        next((folder / "new").iterdir()).rename(folder / f"events.out.tfevents.{9 - number}")


@pytest.mark.parametrize(
    ("later", "curve", "restarted"),
    [
        ([(100, 7), (200, 8)], [7, 8], True),
        ([(250, 7)], [1, 2, 7], True),
        ([(500, 7)], [1, 2, 3, 4, 7], False),
    ],
)
def test_after_steps_go_back_the_later_training_counts(tmp_path, later, curve, restarted):
    first = [(100 * n, n) for n in (1, 2, 3, 4)]
    restart(tmp_path / "files/a", {"eval/mean_reward": first}, {"eval/mean_reward": later})
    events(tmp_path / "appended/a", {"eval/mean_reward": first + later})
    rows = "".join(f"{step},{value}\n" for step, value in first + later)
    write(tmp_path / "progress/a/progress.csv", f"time/total_timesteps,eval/mean_reward\n{rows}")
    for folder in tmp_path.iterdir():
        reading = read(folder)
        assert reading.runs[0].tables["validation"]["return"].tolist() == curve
        assert reading.runs[0].score == curve[-1]
        assert any("later training" in note for note in reading.notes) == restarted


def test_an_abandoned_trainings_evaluation_does_not_score_the_later_one(tmp_path):
    abandoned = {"rollout/ep_rew_mean": [1, 2, 3], "eval/mean_reward": [(50, 99)]}
    restart(tmp_path / "a", abandoned, {"rollout/ep_rew_mean": [5, 6]})
    assert scores(tmp_path) == {"a": [6]}
    assert score(read_log(tmp_path), last=0)[0] == 6


@pytest.mark.parametrize("name", ["eval/monitor.csv", "eval.monitor.csv", "test_env/0.monitor.csv"])
def test_episodes_of_evaluation_and_of_training_are_never_mixed(tmp_path, name):
    for value, run in enumerate(["a/seed0", "a/seed1", "b/seed0"]):
        monitor(tmp_path / run / "monitor.csv", [value])
        monitor(tmp_path / run / name, [100 + value])
    assert scores(tmp_path) == {"a": [0, 1], "b": [2]}
    layout = advised(read(tmp_path).notes[0], "--layout")
    assert scores(tmp_path, **layout) == {"a": [100, 101], "b": [102]}
    assert score(read_log(tmp_path / "b"), last=0)[0] == 2


def test_one_tag_in_a_folder_of_training_and_one_of_evaluation_is_no_restart(tmp_path):
    events(tmp_path / "a/train", {"episode/return": [1, 3]})
    events(tmp_path / "a/eval", {"episode/return": [50]})
    assert scores(tmp_path) == {"a": [2]}
    layout = advised(read(tmp_path).notes[0], "--layout")
    assert scores(f"a={tmp_path}", **layout) == {"a": [50]}


def test_a_monitor_without_headings_and_a_progress_table_with_its_own_are_read(tmp_path):
    write(tmp_path / "a/monitor.csv", "1.5,50,1.3\n2.5,50,2.3\n")
    write(tmp_path / "b/progress.txt", "Epoch\tAverageEpRet\tTime Steps\n0\t1\t40\n1\t7\t80\n")
    assert [(run.score, run.steps) for run in read(tmp_path).runs] == [(2, 0), (7, 80)]


def test_nothing_is_unpickled(tmp_path):
    class Trace:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    np.savez(tmp_path / "evaluations.npz", timesteps=[1], results=np.array([Trace()], dtype=object))
    for file in (tmp_path / "evaluations.npz", write(tmp_path / "b.npz", pickle.dumps(Trace()))):
        with pytest.raises(InputError, match="never loaded"):
            scores(file)
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.skipif(
    "RLREPRO_PUBLIC_DATA" not in os.environ, reason="RLREPRO_PUBLIC_DATA is not set"
)
def test_published_figures_are_reproduced():
    data = Path(os.environ["RLREPRO_PUBLIC_DATA"])
    episodes = {r.arm: r.tables["test"]["return"] for r in read(data / "logs").runs}
    assert {arm: f"{e.mean():.3f} {e.std(ddof=0):.3f}" for arm, e in episodes.items()} == {
        "ppo": "242.119 31.823",
        "a2c": "155.751 80.419",
        "dqn": "154.382 79.241",
    }
    assert {arm: f"{np.mean(s):.2f} {len(s)}" for arm, s in scores(data / "scores").items()} == {
        "SAC": "4543.40 10",
        "PPO": "2901.53 10",
        "TRPO": "1215.42 25",
        "DDPG": "884.12 25",
    }
