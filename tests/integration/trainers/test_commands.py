"""Other programs as arms."""

import shutil
import sys
import venv
from pathlib import Path

import pytest

from rlrepro.cli.tune import tune
from rlrepro.cli.verify import Choice, verify
from rlrepro.errors import InputError, RunError
from rlrepro.files import read_json, read_json_object
from rlrepro.results.differences import differences
from shared_project import SUPPORT, experiment, shared_project
from toy_runs import ALGORITHMS, command, has_ended, log_of, start, wait_for, write_experiment

SCRIPTED = {"agent": {"algorithm": "scripted", "policy": "toy_envs:toward_middle"}}


def toy(*further, **keys):
    line = ["python", "toy_trainer.py", "{seed}", "{steps}", "{folder}", *further]
    return {"agent": {"algorithm": "command", "command": line, **keys}}


def program(*line, **keys):
    return {"agent": {"algorithm": "command", "command": line, **keys}}


@pytest.fixture(scope="module", autouse=True)
def project(tmp_path_factory):
    with shared_project(tmp_path_factory.mktemp("project"), "toy_trainer.py", "single_file_ppo.py"):
        yield


@pytest.fixture(scope="module")
def made(project):
    arms = {"own": toy(), "loaded": toy(load="toy_trainer:load"), "scripted": SCRIPTED}
    claims = [{"treatment": arm, "control": "scripted"} for arm in ("own", "loaded")]
    return experiment("made", arms, hypotheses=claims).run("train", "evaluate", "render", "report")


def have_ended(seed):
    return all(has_ended(int(pid)) for pid in Path(f"pids-{seed}").read_text().split())


def test_without_a_loader_the_score_is_the_mean_of_its_last_episodes_and_a_caution_says_so(made):
    assert [float(row["return"]) for row in made.rows("scores", "own")] == [30.5, 31.5]
    own, loaded = (" ".join(h["cautions"]) for h in made.summary()["hypotheses"])
    assert "score of own is the trainer's own, taken from its last training episodes" in own
    assert "trainer's own" not in loaded


def test_a_loaded_policy_plays_the_test_episodes_of_every_other_arm_and_is_filmed(made):
    loaded, scripted = (made.rows("test", arm) for arm in ("loaded", "scripted"))
    assert [row | {"arm": "scripted"} for row in loaded] == scripted
    index = read_json(made.out / "reports/made/preview/videos.json")
    assert [video["arm"] for video in index["videos"]] == ["loaded", "scripted"]
    assert "own cannot be filmed" in index["note"]


def test_the_curves_come_from_its_logs_which_stay_with_the_run(made):
    folder = made.folder("own", 1)
    assert log_of(folder, "episodes")[-1] == {"step": 320, "return": 33, "length": 10, "success": 1}
    assert float(made.rows("scores", "own")[1]["auc"]) == pytest.approx(17.5, abs=0.2)
    assert (folder / "trainer" / "monitor.csv").is_file()
    assert (folder / "output.txt").read_text().strip() == "training seed 1"


def test_a_repeat_trains_nothing_and_naming_a_loader_neither(made, caplog):
    made.run("train")
    assert "4 runs already stored, 0 to train" in caplog.text
    assert made.keys("own") == made.keys("loaded")


def test_the_key_covers_the_script_its_imports_and_its_files_but_no_comment_or_path(monkeypatch):
    Path("nested").mkdir()
    files = {"nested/go-2.py": "import beside\n", "nested/beside.py": "import numpy, far\n"}
    files |= {"far.py": "x = 1\n", "recipe.toml": "x = 1\n"}
    for name, text in files.items():
        Path(name).write_text(text)
    written = experiment("keyed", {"a": program("python", "nested/go-2.py", "--c=recipe.toml")})
    keys = [written.keys("a")[0]]
    for name, text in files.items():
        Path(name).write_text(f"{text}y = 2\n")
        keys += written.keys("a")[:1]
    assert len(set(keys)) == 5
    Path("nested/go-2.py").write_text("# A remark.\nimport beside\ny = 2\n")
    monkeypatch.setattr(sys, "executable", "/elsewhere/python")
    assert written.keys("a")[0] == keys[-1]


def test_another_python_brings_the_versions_of_its_own_libraries(tmp_path):
    venv.create(tmp_path, symlinks=True)
    [site] = tmp_path.glob("lib/*/site-packages")
    (site / "jax-0.6.dist-info").mkdir()
    (site / "jax-0.6.dist-info" / "METADATA").write_text("Name: jax\nVersion: 0.6\n")
    arms = {"a": program(str(tmp_path / "bin" / "python"), "toy_trainer.py")}
    assert experiment("foreign", arms).plan().arm("a").trainer_libraries == {"jax": "0.6"}


@pytest.mark.parametrize(
    ("manner", "told"),
    [
        ("crash", r"(?s)1 of 2 runs failed.*seed 1: its command ended with status 1.*spring broke"),
        ("silent", r"(?s)logged no returns.*\| training seed 0"),
        ("table", "hold no returns, only .*gain.*; name the right one in agent.returns"),
    ],
)
def test_a_fault_fails_its_run_with_the_end_of_the_output(manner, told):
    with pytest.raises(RunError, match=told):
        experiment(manner, {"a": toy(manner)}).run()


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("import absent", "No module named 'absent'"),
        ("import argparse; argparse.ArgumentParser().parse_args(['--x'])", "unrecognized"),
        ("import toy_trainer as t; t.log_events('.', {'charts/SPS': [1]})", "gymnasium==0.29.1"),
    ],
)
def test_after_a_fault_that_every_seed_would_meet_no_other_starts(code, told):
    written = experiment(
        "doomed", {"a": program("python", "-c", code, working_folder="run")}, seeds=5
    )
    with pytest.raises(RunError, match=f"(?s)1 of 5 runs failed.*{told}.*4 more did not start"):
        written.run()


def test_an_arm_that_is_compared_with_training_episodes_is_scored_on_its_own():
    arms = {"own": toy(), "ppo": ALGORITHMS["fused"], "other": ALGORITHMS["fused-a2c"]}
    claims = [{"treatment": "ppo", "control": arm} for arm in ("own", "other")]
    written = experiment("alike", arms, hypotheses=[c | {"statistic": "mean"} for c in claims])
    summary = written.run("train", "evaluate", "report").summary()
    last = [
        row["return"] for s in (0, 1) for row in log_of(written.folder("ppo", s), "episodes")[-4:]
    ]
    tested = [float(row["return"]) for row in written.rows("scores", "ppo")]
    with_own, with_other = summary["hypotheses"]
    assert with_own["estimates"][0] == pytest.approx(sum(last) / 8, rel=1e-3)
    assert with_other["estimates"][0] == pytest.approx(sum(tested) / 2, rel=1e-3)
    assert "return of ppo is taken from the last training episodes too" in str(with_own["cautions"])
    assert "training episodes" not in str(with_other["cautions"])


def test_so_it_is_on_each_task_of_a_suite():
    scale = {"reference": {"low": 0, "high": 1}}
    tasks = {"calm": scale, "windy": {"env": {"kwargs": {"drift": 0.1}}} | scale}
    arms = {"own": toy("{env_kwargs}"), "ppo": ALGORITHMS["fused"]}
    claims = [{"treatment": "ppo", "control": "own", "statistic": "mean"}]
    written = experiment("alike-tasks", arms, tasks=tasks, hypotheses=claims)
    [judged] = written.run("train", "evaluate", "report").summary()["hypotheses"]
    effects = [effect["difference"] for effect in judged["tasks"].values()]
    assert sum(effects) / 2 == pytest.approx(judged["difference"], rel=1e-6)


def test_a_command_has_only_the_settings_that_it_is_told_and_no_hint_of_simulators():
    arms = {"own": toy(), "told": toy("{n_envs}"), "ppo": {"env": {"n_envs": 8}}}
    plan = experiment("shown", arms, base={"env": {"id": "CartPole-v1"}}).plan()
    found = differences({arm: plan.arm(arm).settings.model_dump(mode="json") for arm in arms})
    assert found["env.n_envs"] == {"told": 2, "ppo": 8}
    assert [arm for arm in arms if "compiled" in str(plan.arm(arm).advice)] == ["ppo"]


def test_a_stall_fails_its_run():
    written = experiment("stall", {"a": toy("stall")}, seeds=1, base={"stall_timeout": 1.5})
    with pytest.raises(RunError, match="stalled: it printed nothing"):
        written.run()


def test_any_column_can_hold_the_returns_and_a_loss_that_is_no_number_is_a_divergence():
    arms = {name: toy(name, returns="gain") for name in ("table", "nan")}
    written = experiment("columns", arms, seeds=1).run()
    assert float(written.rows("scores", "table")[0]["return"]) == 30.5
    assert [written.rows("runs", arm)[0]["status"] for arm in arms] == ["finished", "diverged"]


def test_what_the_program_leaves_running_ends_with_it():
    experiment("spawn", {"a": toy("spawn")}, seeds=[5]).run("train")
    wait_for(lambda: have_ended(5))


def test_verify_tells_whether_it_repeats(made, caplog):
    verify(made.plan(), made.out, Choice(seeds=[1]))
    assert "Verified: 3 of 6" in caplog.text
    written = experiment("chance", {"a": toy("chance")}, seeds=1).run()
    with pytest.raises(RunError, match="training returns first differ by step 310"):
        verify(written.plan(), written.out, Choice())


def test_tasks_and_sequential_seeds_in_a_world_that_gymnasium_does_not_have():
    arms = {
        name: toy("monitor", "{level}", parameters={"level": level}, variables={"WORLD": "{env}"})
        for name, level in (("low", 0), ("high", 100))
    }
    scale = {"low": 0, "high": 100}
    tasks = {name: {"env": {"id": f"brax/{name}"}, "reference": scale} for name in ("ant", "bee")}
    claims = [{"treatment": "high", "control": "low"}]
    seeds = {"first": 3, "batch": 3, "at_most": 12}
    written = experiment("suite", arms, tasks=tasks, seeds=seeds, hypotheses=claims).run()
    assert [row["return"] for row in written.rows("scores", "high")] == [
        "130.5",
        "131.5",
        "132.5",
    ] * 2


def test_a_search_varies_its_parameters():
    arms = {"a": toy("monitor", "{level}", parameters={"level": 0})}
    space = {"agent.parameters.level": {"choices": [-5, 50]}}
    written = experiment("search", arms, search={"space": space, "trials": 4, "seeds": 1})
    tune(written.file, out=written.out)
    assert "level: 50" in (written.out / "presets/agent/search-tuned.yaml").read_text()
    tuned = experiment("tuned", {"a": arms["a"] | {"tune": space}}, search={"seeds": 1}, seeds=1)
    assert float(tuned.run().rows("scores", "a")[0]["return"]) > 50


@pytest.mark.parametrize(
    ("arm", "told"),
    [
        ({"agent": {"algorithm": "command", "command": "python a.py"}}, "write a list"),
        (program("python toy_trainer.py"), "give each argument a place in the list"),
        (program("python", "absent.py"), "absent.py does not exist"),
        (program("toy_trainer.py"), "put `python` before it"),
        (toy(">", "log"), "no shell reads it"),
        (toy("{sed}"), "unknown placeholder {sed}; did you mean 'seed'"),
        (toy("{episodes}"), "add `episodes` to base"),
        (toy(parameters={"lr": 1}), "parameters.lr would never reach the program"),
        (toy(load="absent:load"), "agent.load: there is no module 'absent'"),
        (toy() | {"normalize": {"observations": True}}, "a.normalize: a command does its own"),
    ],
)
def test_plan_refuses(arm, told):
    with pytest.raises(InputError, match=told):
        experiment("refused", {"a": arm}).plan()


def test_plan_says_that_a_program_is_not_told_where_to_log():
    arms = {"lost": program("python", "toy_trainer.py"), "told": toy()}
    arms["inside"] = program("python", "toy_trainer.py", working_folder="run")
    plan = experiment("lost", arms).plan()
    assert [name for name in arms if "where to log" in str(plan.arm(name).advice)] == ["lost"]


def test_plan_refuses_tasks_that_the_program_is_not_told_of_and_metrics_that_it_does_not_log():
    tasks = {name: {"env": {"id": name}} for name in ("CartPole-v1", "Acrobot-v1")}
    with pytest.raises(InputError, match=r'add "\{env}" to the command'):
        experiment("untold", {"a": toy()}, tasks=tasks).plan()
    targets = [{"arm": "a", "metric": "distance", "at_most": 1}]
    with pytest.raises(InputError, match=r"do not tell its distance; set agent\.load"):
        experiment("unlogged", {"a": toy()}, targets=targets).plan()


@pytest.mark.long
def test_a_kill_ends_the_program_and_the_next_command_starts_it_anew():
    written = experiment("killed", {"a": toy("wait")}, seeds=[7])
    process = start(Path(), "train", written.file, "--out", written.out, "--workers", 1)
    try:
        files = lambda: written.out.glob(".rlrepro/store/*/progress.json")  # noqa: E731
        wait_for(lambda: any(read_json_object(f).get("step") == 320 for f in files()))
    finally:
        process.kill()
        process.communicate()
    wait_for(lambda: have_ended(7))
    Path("go").touch()
    assert written.run().rows("runs", "a")[0]["episodes"] == "32"


@pytest.mark.long
def test_a_single_file_ppo_learns_is_judged_and_repeats(tmp_path):
    shutil.copy(SUPPORT / "single_file_ppo.py", tmp_path / "ppo.py")
    line = ["python", "ppo.py", "--env-id={env}", "--seed={seed}", "--total-timesteps={steps}"]
    arms = {"ppo": program(*line, working_folder="run", load="ppo:load")}
    arms["random"] = {"agent": {"algorithm": "random"}}
    base = {"env": {"id": "CartPole-v1"}, "steps": 8192}
    file = write_experiment(tmp_path, arms, base=base)
    command(tmp_path, "run", file, "--workers", 1)
    summary = read_json(tmp_path / "reports/toy/summary.json")["arms"]
    assert summary["ppo"]["return"]["mean"] > 4 * summary["random"]["return"]["mean"]
    updates = log_of(tmp_path / "runs/toy/ppo/0", "updates")
    assert updates[-1].keys() >= {"value_loss", "approx_kl", "entropy_loss"}
    assert (tmp_path / "reports/toy/videos/ppo.mp4").is_file()
    assert "Verified" in command(tmp_path, "verify", file, "--arm", "ppo", "--seed", 1)
