"""Every part of a path is accounted for, or the refusal's advice gives the right result."""

import shutil

import numpy as np
import pytest

from foreign_files import advised, events, monitor, read, scores, write
from rlrepro import InputError
from synthetic_results import write_results


def lay_out(folder, names):
    """A file of the kind that each name shows. Its score is its position, or follows a colon."""
    for position, entry in enumerate(names.split()):
        name, _, stated = entry.partition(":")
        path, value = folder / name, int(stated or position)
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("monitor.csv"):
            monitor(path, [value], env="None")
        elif name.endswith(".npz"):
            np.savez(path, timesteps=[100], results=[[value]])
        elif name.endswith(".csv"):
            write(path, f"step,return\n1,-5\n2,{value}\n")
        else:
            events(path, {"eval/mean_reward": [value]})


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            "a/Hop-v4/run_s1/curve.csv a/Hop-v4/run_s2/curve.csv a/Ant-v4/run_s3/curve.csv",
            {"a on Hop-v4": [0, 1], "a on Ant-v4": [2]},
        ),
        ("Ant/A_Ant-v1_0.csv Walk/A_Walk2d-v1_0.csv", {"A on Ant-v1": [0], "A on Walk2d-v1": [1]}),
        ("a/lr0.1/0/ a/lr0.5/0/ b/lr0.1/0/", {"a/lr0.1": [0], "a/lr0.5": [1], "b/lr0.1": [2]}),
        ("test/ base/", {"test": [0], "base": [1]}),
        (
            "a_v1/ a_v2/ n_steps_5/ n_steps_9/",
            {"a_v1": [0], "a_v2": [1], "n_steps_5": [2], "n_steps_9": [3]},
        ),
        ("on/ppo/ on/a2c/ off/sac/", {"ppo": [0], "a2c": [1], "sac": [2]}),
        ("seed0/a/ seed1/a/ seed0/b/", {"a": [0, 1], "b": [2]}),
        ("v_1/seed0/ v_1/seed1/ v_2/seed0/ v_2/seed1/", {"v_1": [0, 1], "v_2": [2, 3]}),
    ],
)
def test_a_known_layout_is_read_as_it_is(tmp_path, names, expected):
    lay_out(tmp_path, names)
    assert scores(tmp_path) == expected


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("PPO_1/ PPO_2/ A2C_1/ evaluations.npz", {"PPO": [0, 1], "A2C": [2]}),
        (
            " ".join(
                f"out_{run}/logs/evaluations.npz:{n} out_{run}/boards/Agent_1/:{n}"
                for n, run in enumerate(["a_seed0", "a_seed1", "b_seed0"])
            ),
            {"a": [0, 1], "b": [2]},
        ),
        (
            "a/hop.csv a/run.csv b/hop.csv b/run.csv",
            {"a on hop": [0], "a on run": [1], "b on hop": [2], "b on run": [3]},
        ),
        (
            "hop/ppo/1/ hop/sac/1/ run/ppo/1/ run/sac/1/",
            {"ppo on hop": [0], "sac on hop": [1], "ppo on run": [2], "sac on run": [3]},
        ),
        ("mine_1/ mine_2/ theirs_1/ theirs_2/", {"mine": [0, 1], "theirs": [2, 3]}),
        ("a_20240101-1200/ a_20240101-1300/ b_20240102-0900/", {"a": [0, 1], "b": [2]}),
        ("a/brisk-fox/ a/calm-owl/ b/dark-elk/ b/wild-yak/", {"a": [0, 1], "b": [2, 3]}),
        ("a_seed0_big/ a_seed1_big/ b_seed0_big/", {"a": [0, 1], "b": [2]}),
        ("a.csv a_seed0.csv a_seed1.csv b_seed0.csv", {"a": [1, 2], "b": [3]}),
        (
            "a/s0/train.csv a/s0/eval.csv b/s0/train.csv b/s0/eval.csv",
            {"a": [1], "b": [3]},
        ),
        (
            "E__a__1__1700000001/ E__a__1__1700000002/ E__b__1__1700000003/ E__b__2__1700000004/",
            {"a": [1], "b": [2, 3]},
        ),
        (
            "logs/a_1/monitor.csv logs/a_2/monitor.csv boards/a_1/:5 boards/a_2/:6 "
            "logs/b_1/monitor.csv boards/b_1/:7",
            {"a": [5, 6], "b": [7]},
        ),
    ],
)
def test_any_other_layout_is_refused_with_the_pattern_that_reads_it(tmp_path, names, expected):
    lay_out(tmp_path, names)
    for wrong in (None, "no_{arm}_fits"):
        with pytest.raises(InputError) as refusal:
            scores(tmp_path, layout=wrong)
        assert scores(tmp_path, **advised(refusal.value, "--layout")) == expected


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("hop/s1/ hop/s2/ run/s3/ run/s4/", {"mine on hop": [0, 1], "mine on run": [2, 3]}),
        ("logs/monitor.csv boards/Agent_1/", {"mine": [1]}),
    ],
)
def test_a_named_arm_does_not_make_seeds_of_other_things(tmp_path, names, expected):
    lay_out(tmp_path, names)
    with pytest.raises(InputError) as refusal:
        scores(f"mine={tmp_path}")
    assert scores(f"mine={tmp_path}", **advised(refusal.value, "--layout")) == expected


def test_a_layout_never_takes_several_runs_for_one_and_names_what_it_leaves_out(tmp_path):
    lay_out(tmp_path, "a/seed0/ a/seed1/ b/seed0/")
    with pytest.raises(InputError, match="several runs") as refusal:
        scores(tmp_path, layout="{arm}")
    assert scores(tmp_path, **advised(refusal.value, "--layout")) == {"a": [0, 1], "b": [2]}
    assert scores(tmp_path, layout="{arm}/*") == {"a": [0, 1], "b": [2]}
    assert "seed1" in read(tmp_path, layout="{arm}/seed0").notes[0]
    with pytest.raises(InputError, match=r"not \{env\}"):
        scores(tmp_path, layout="{env}/{seed}")


def test_an_evaluation_file_that_runs_share_belongs_to_the_one_with_its_curve(tmp_path):
    events(tmp_path / "PPO_1", {"eval/mean_reward": [1, 2, 3]})
    events(tmp_path / "PPO_2", {"eval/mean_reward": [4.1, 5.1, 6]})
    np.savez(tmp_path / "evaluations.npz", timesteps=[1, 2, 3], results=[[4.1], [5.1], [6]])
    assert scores(tmp_path) == {"PPO": [3, 6]}


def test_tables_of_the_same_arms_under_names_of_their_own_may_be_tasks(tmp_path):
    for value, task in enumerate(["fly", "hop", "run"]):
        write(tmp_path / f"{task}.csv", f"A\n{value}\n9\n")
    write(tmp_path / "summary.json", "{}")  # the user's own, which hides nothing
    with pytest.raises(InputError) as refusal:
        scores(tmp_path)
    expected = {"A on fly": [0, 9], "A on hop": [1, 9], "A on run": [2, 9]}
    assert scores(tmp_path, **advised(refusal.value, "--layout")) == expected


def test_a_summary_beside_the_runs_can_be_left_out(tmp_path):
    lay_out(tmp_path, "a_seed0.csv a_seed1.csv b_seed0.csv")
    write(tmp_path / "summary.csv", "arm,score\na,0.5 ± 0.5\nb,2 ± 0\n")
    with pytest.raises(InputError, match="holds summaries") as refusal:
        scores(tmp_path)
    assert scores(tmp_path, **advised(refusal.value, "--layout")) == {"a": [0, 1], "b": [2]}


def test_a_copied_folder_is_shown_once(tmp_path):
    lay_out(tmp_path / "logs", "a/0/monitor.csv a/1/monitor.csv b/0/")
    write_results(tmp_path / "logs/mine", {"a": 100}, seeds=2, curves=False)
    shutil.copytree(tmp_path / "logs", tmp_path / "backup")
    reading = read(tmp_path / "logs", tmp_path / "backup")
    assert [(run.arm, run.score) for run in reading.runs] == [("a", 0), ("a", 1), ("b", 2)]
    assert len(reading.experiments) == 1
    assert sum("shown once" in note for note in reading.notes) == 2


def test_two_metrics_are_compared_only_on_the_users_word(tmp_path):
    write(tmp_path / "a.csv", "seed,reward\n0,1\n")
    write(tmp_path / "b.csv", "seed,loss\n0,2\n")
    with pytest.raises(InputError, match="scored by return and loss") as refusal:
        scores(tmp_path)
    assert scores(tmp_path, **advised(refusal.value, "--column")) == {"a": [1], "b": [2]}


def test_a_link_to_runs_that_are_not_read_is_named(tmp_path):
    lay_out(tmp_path, "logs/ppo/seed0/monitor.csv scratch/seed1/monitor.csv")
    (tmp_path / "logs/latest").symlink_to(tmp_path / "logs/ppo/seed0")
    assert not read(tmp_path / "logs").notes
    (link := tmp_path / "logs/ppo/seed1").symlink_to(tmp_path / "scratch/seed1")
    [note] = read(tmp_path / "logs").notes
    assert str(link) in note
    assert not read(f"ppo={tmp_path / 'logs'}", f"ppo={link}").notes
