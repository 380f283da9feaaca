"""A run is reused only while what it read is unchanged. Every route turns a reward of 1 to -50."""

import csv
import json
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from rlrepro.files import read_json, write_json
from rlrepro.training.reads.lists import recorded_files
from toy_runs import ROOT

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(sys.platform == "win32", reason="uses fork, libc and bash"),
]
ENV = "reading_env:Reading-v0"
COMPILED = """
import numba
from callee import amount

@numba.njit(cache=True)
def reward():
    return amount()
"""
READS = {  # by arm
    "file": {"files": ["data/file.txt"]},
    "cached": {"files": ["data/cached.txt"]},
    "at_import": {"files": ["data/loaded.txt"], "modules": ["reward_loaded.py"]},
    "module": {"modules": ["reward_plain.py"]},
    "compiled": {"modules": ["callee.py", "reward_compiled.py"]},
    "docstring": {"docstrings": ["reward_documented.py"], "modules": ["reward_documented.py"]},
    "variable": {"variables": ["REWARD"]},
    "unset_variable": {"variables": ["OTHER_REWARD"]},
    "prefix": {"variables": ["OTHER_REWARD", "REWARD", "SET_HERE", "TOY_*"]},
    "absent": {"paths": ["data/penalty"]},
    "absent_module": {"paths": ["local_rewards", "local_rewards.py"]},
    "listing": {"listings": ["levels"], "paths": ["levels"]},
    "database": {"files": ["data/rewards.db"]},
    "program": {"files": ["data/program.txt"]},
    "from_c": {"files": ["data/model.xml"]},
}
LEARNER = {
    "agent": {"algorithm": "ppo", "n_steps": 16, "batch_size": 16, "n_epochs": 1},
    "steps": 160,
    "checkpoint_every": 32,
}


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(str(text))


def set_reward(folder, reward):
    """Gives the variables that go with it."""
    data = ("file.txt", "cached.txt", "loaded.txt", "program.txt", "model.xml", "early.txt")
    put(folder, {f"data/{name}": reward for name in data})
    modules = {
        "reward_loaded.py": "REWARD = open('data/loaded.txt').read()",
        "reward_plain.py": f"REWARD = {reward}",
        "reward_documented.py": f"'{reward}'\ndef reward(): return __doc__",
        "callee.py": f"import numba\n@numba.njit\ndef amount(): return {reward}",
    }
    put(folder, modules | {f"levels/{reward}": ""})
    (folder / "data/rewards.db").unlink(missing_ok=True)
    with closing(sqlite3.connect(folder / "data/rewards.db")) as database:
        database.execute(f"pragma user_version = {reward}")
    if reward == 1:
        for name in ("data/penalty", "local_rewards.py", "levels/-50"):
            (folder / name).unlink(missing_ok=True)
        return {"REWARD": "1"}
    put(folder, {"data/penalty": "", "local_rewards.py": f"REWARD = {reward}"})
    return dict.fromkeys(("REWARD", "OTHER_REWARD", "TOY_REWARD"), str(reward))


def arm(route, **env):
    kwargs = {"model": "data/model.xml"} if route == "from_c" else {"route": route}
    return {"env": {"kwargs": kwargs, **env}}


def project(folder, arms, base=None, **keys):
    shutil.copy(ROOT / "tests/support/reading_env.py", folder)
    put(folder, {"reward_compiled.py": COMPILED})
    set_reward(folder, 1)
    usual = {"env": {"id": ENV, "n_envs": 1}, "agent": {"algorithm": "random"}, "steps": 10}
    usual["evaluation"] = {"episodes": 1, "validation_episodes": 0}
    write_json(folder / "e.yaml", {"seeds": 2, "base": usual | (base or {}), "arms": arms} | keys)
    return folder


def returns(folder, table="scores"):
    with (folder / f"results/e/{table}.csv").open() as file:
        return {(row["arm"], float(row["return"])) for row in csv.DictReader(file)}


def names(reads):
    return {kind: list(named) for kind, named in reads.items()}


def of_run(folder, name, seed=0):
    return read_json(folder / f"runs/e/{name}/{seed}/run.json")["reads"]


def of_results(folder):
    arms = read_json(folder / "results/e/experiment.json")["arms"]
    return {name: entry.get("reads", {}) for name, entry in arms.items()}


@pytest.fixture
def run(forked, tmp_path):
    def both(*options, workers=1, **variables):
        said = forked(tmp_path, "train", "e.yaml", "--workers", workers, *options, **variables)
        forked(tmp_path, "evaluate", "e.yaml", "--workers", workers, **variables)
        return said.output

    return both


def test_every_route_retrains_and_going_back_finds_the_earlier_runs(tmp_path, run):
    project(tmp_path, {route: arm(route) for route in READS}, LEARNER, secrets=["MY_TOKEN"])
    total = 2 * len(READS)
    run(REWARD="1")
    for seed in (0, 1):  # the second comes to a worker that has loaded everything already
        assert {route: names(of_run(tmp_path, route, seed)) for route in READS} == READS
    first = (tmp_path / "results/e/experiment.json").read_bytes()

    said = run(**set_reward(tmp_path, -50))
    assert f"0 runs already stored, {total} to train" in said
    assert "the file data/file.txt differs" in said
    for table in ("training", "scores"):
        assert returns(tmp_path, table) == {(route, -50) for route in READS}

    variables = set_reward(tmp_path, 1)
    put(tmp_path, {"reward_plain.py": "'A docstring.'\nREWARD = (\n  1  # a comment\n)\n"})
    assert f"{total} runs already stored, 0 to train" in run(workers=2, **variables)
    assert (tmp_path / "results/e/experiment.json").read_bytes() == first


def test_subprocesses_read_the_same_and_a_run_inherits_the_reads_of_its_source(tmp_path, run):
    routes = ("at_import", "variable", "absent")
    arms = {route: arm(route, n_envs=2, processes=2) for route in routes}
    arms["after"] = arm("file") | {"agent": {"init_from": {"arm": "variable"}}}
    project(tmp_path, arms, LEARNER, seeds=1)
    run(REWARD="1")
    assert [names(of_run(tmp_path, route)) for route in routes] == [READS[r] for r in routes]
    assert names(of_run(tmp_path, "after")) == READS["file"] | READS["variable"]


def test_own_writes_secrets_and_the_machines_variables_do_not_count(tmp_path, run):
    arms = {"a": {"env": {"kwargs": {"route": "writing", "logs": "logs"}}}, "b": arm("variable")}
    project(tmp_path, arms, secrets=["MY_TOKEN"])
    run(MY_TOKEN="first-token", REWARD="123.456")
    assert names(of_results(tmp_path)["a"]) == {}
    assert "123.456" not in json.dumps(of_results(tmp_path))


def test_report_and_verify_notice_what_only_the_test_read(tmp_path, run, forked, monkeypatch):
    project(tmp_path, {"file": arm("file")})
    run()
    assert of_run(tmp_path, "file") == {}
    monkeypatch.chdir(tmp_path)
    assert recorded_files(Path("results/e")) == [Path("data/file.txt")]
    set_reward(tmp_path, -50)
    for command, status in (("report", 2), ("verify", 1)):
        said = forked(tmp_path, command, "e.yaml", status=status).output
        assert "the file data/file.txt differs" in said
    shutil.rmtree(tmp_path / "data")  # as in a clone that lacks it
    forked(tmp_path, "report", "e.yaml")


def test_tests_kept_for_sequential_seeds_are_played_again(tmp_path, run):
    claim = {"hypotheses": [{"treatment": "file", "control": "module"}]}
    seeds = {"first": 5, "batch": 1, "at_most": 6}
    project(tmp_path, {route: arm(route) for route in ("file", "module")}, seeds=seeds, **claim)
    run()
    run(**set_reward(tmp_path, -50))
    assert returns(tmp_path) == {("file", -50), ("module", -50)}


@pytest.mark.parametrize("edited", [False, True])
def test_what_was_read_before_a_kill_still_counts(tmp_path, run, forked, edited):
    project(tmp_path, {"file": arm("file")}, LEARNER, seeds=1)
    forked(tmp_path, "train", "e.yaml", status=1, RLREPRO_TEST_EARLY="1")
    set_reward(tmp_path, -50 if edited else 1)
    said = run()
    assert ("resumed from the checkpoint" in said) != edited
    assert ("data/early.txt" in of_run(tmp_path, "file")["files"]) != edited
    assert returns(tmp_path, "training") == {("file", -50 if edited else 1)}


def test_a_module_that_cannot_be_loaded_twice_gets_a_new_worker(tmp_path, run):
    project(tmp_path, {"module": arm("module")})
    once = "import multiprocessing\nmultiprocessing.set_start_method('spawn')\nREWARD = 1"
    put(tmp_path, {"reward_plain.py": once})
    run()
    assert returns(tmp_path) == {("module", 1)}


def test_a_librarys_cache_hides_no_read_and_neither_does_a_change_of_folder(tmp_path, run):
    project(tmp_path, {"module": arm("module")}, LEARNER | {"steps": 16})
    library = "import functools\n@functools.cache\ndef load(path): return open(path).read()"
    module = """
import os, sys
sys.path.append(os.path.abspath("site-packages"))
import loader
REWARD = loader.load("data/file.txt")
if os.environ.get("RLREPRO_WORKER"):
    os.chdir("data")
"""
    put(tmp_path, {"site-packages/loader.py": library, "reward_plain.py": module})
    run()
    assert [list(of_run(tmp_path, "module", seed)["files"]) for seed in (0, 1)] == [
        ["data/file.txt"]
    ] * 2


@pytest.fixture
def far():
    """`tmp_path` may lie among the machine's own files."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def test_a_file_outside_the_project_counts_unless_it_is_the_machines(tmp_path, far, forked):
    arms = {"module": arm("module"), "from_c": {"env": {"kwargs": {"model": f"{far}/model.xml"}}}}
    module = f"""
import os, pandas
open(os.devnull).close(), open("{far}/.cache").close(), open("{far}/tmp/passing").close()
open("{far}/log", "a").close(), open("{far}/log").close()
REWARD = pandas.read_csv("{far}/reward.csv").columns[0]
"""
    put(far, {".cache": "", "tmp/passing": ""})
    put(project(tmp_path, arms, LEARNER | {"steps": 16}, seeds=1), {"reward_plain.py": module})
    for reward in (1, -50):
        put(far, {"model.xml": reward, "reward.csv": reward})
        for stage in ("train", "evaluate"):
            forked(tmp_path, stage, "e.yaml", "--workers", 1, TMPDIR=str(far / "tmp"))
        assert returns(tmp_path, "training") == returns(tmp_path) == {(a, reward) for a in arms}
    assert [*of_run(tmp_path, "module")["files"]] == [os.path.relpath(far / "reward.csv", tmp_path)]


def test_a_run_without_a_list_stays_in_use_which_is_said_once(tmp_path, run):
    project(tmp_path, {"file": arm("file")})
    run()
    for file in tmp_path.rglob("run.json"):
        write_json(file, {key: v for key, v in read_json(file).items() if key != "reads"})
    for times in (1, 0):
        said = run()
        assert "2 runs already stored" in said
        assert said.count("no list of what they read") == times


TRAINER = """
import os, sys
{}
with open(sys.argv[1] + "/0.monitor.csv", "w") as log:
    log.write('#{{"t_start": 0}}\\nr,l,t\\n' + "".join(f"{{reward}},5,{{t}}\\n" for t in (1, 2)))
"""
COMMANDS = {
    "behind_bash": (["bash", "train.sh"], "import hidden; reward = hidden.REWARD"),
    "shell_only": (["bash", "outer.sh"], "reward = sys.argv[2]"),
    "on_sys_path": (
        ["python", "on_sys_path.py"],
        "sys.path.insert(0, 'lib'); import hidden; reward = hidden.REWARD",
    ),
    "folder": (
        ["python", "folder.py", "{folder}", "--from=maps"],
        "reward = os.popen('cat maps/*').read()",
    ),
    "by_seed": (
        ["python", "by_seed.py", "{folder}", "cfg/{seed}.txt"],
        "reward = os.popen('cat ' + sys.argv[2]).read()",
    ),
    "child": (
        ["python", "child.py"],
        "reward = os.popen(sys.executable + ' lib/say.py').read().strip()",
    ),
    "variable": (["python", "variable.py"], "reward = os.environ['REWARD']"),
    "docstring": (["python", "docstring.py"], "reward = __doc__"),
}


def command_arm(line, **agent):
    line = line if "{folder}" in line else [*line, "{folder}"]
    return {"agent": {"algorithm": "command", "command": line, **agent}}


def test_every_route_of_a_command_retrains(tmp_path, run):
    project(tmp_path, {name: command_arm(line) for name, (line, _) in COMMANDS.items()}, seeds=1)
    scripts = {f"{name}.py": TRAINER.format(code) for name, (_, code) in COMMANDS.items()}
    shell = {
        "train.sh": 'PYTHONPATH=lib python behind_bash.py "$1"',
        "outer.sh": '. ./values.sh\npython shell_only.py "$1" "$amount"',
    }
    put(tmp_path, scripts | shell)
    for reward, stored in ((1, 0), (-50, 0), (1, len(COMMANDS))):
        files = {
            "lib/hidden.py": f"REWARD = {reward}",
            "lib/say.py": f"print({reward})",
            "values.sh": f"amount={reward}",
            "docstring.py": f"'{reward}'{scripts['docstring.py']}",
        }
        put(tmp_path, files | {"maps/a": reward, "cfg/0.txt": reward})
        assert f"{stored} runs already stored" in run(workers=2, REWARD=str(reward))
        assert returns(tmp_path) == {(name, reward) for name in COMMANDS}


def test_the_library_that_a_command_really_ran_is_recorded_and_checked(tmp_path, run):
    line = ["python", "own.py"]
    project(tmp_path, {"own": command_arm(line, variables={"PYTHONPATH": "vendor"})}, seeds=1)
    put(tmp_path, {"own.py": TRAINER.format("import gymnasium; reward = gymnasium.REWARD")})
    for version, reward in (("0.29.1", 1), ("0.28.0", -50)):
        shutil.rmtree(tmp_path / "vendor", ignore_errors=True)
        files = {
            "gymnasium/__init__.py": f"REWARD = {reward}",
            f"gymnasium-{version}.dist-info/METADATA": f"Name: gymnasium\nVersion: {version}\n",
            f"gymnasium-{version}.dist-info/RECORD": "gymnasium/__init__.py,,\n",
        }
        put(tmp_path / "vendor", files)
        run()
        [entry] = read_json(tmp_path / "results/e/experiment.json")["arms"].values()
        assert (entry["libraries"]["gymnasium"], returns(tmp_path)) == (version, {("own", reward)})


def test_a_cluster_lists_the_same_and_refuses_a_variable_that_differs_there(tmp_path, run, forked):
    distributed = pytest.importorskip("distributed")
    project(tmp_path, {route: arm(route) for route in ("cached", "variable")})
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        env={"REWARD": "1"},
    ) as cluster:
        there = ("e.yaml", "--cluster", cluster.scheduler_address)
        forked(tmp_path, "train", *there, REWARD="1")
        forked(tmp_path, "evaluate", *there, REWARD="1")
        said = forked(tmp_path, "evaluate", *there, status=1, REWARD="2").output
    assert "the variable REWARD differs" in said
    assert {a: names(reads) for a, reads in of_results(tmp_path).items()} == {
        route: READS[route] for route in ("cached", "variable")
    }
