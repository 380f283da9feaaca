"""Tasks, sequential seeds and further scores, through every stage and command."""

import shutil
from collections import Counter

import pytest

from rlrepro import InputError, load_results
from rlrepro.files import read_json, write_json
from rlrepro.planning.planner import make_plan
from rlrepro.store.keys import jobs_of
from toy_runs import ALGORITHMS, contents, write_experiment

ONE = ("--workers", 1)
RANDOM = {"agent": {"algorithm": "random"}}
SCALE = {"reference": {"low": 0, "high": 20}}
TASKS = {
    "calm": SCALE,
    "pushed": SCALE | {"evaluation": {"env": {"kwargs": {"drift": 0.05}}}},
    "drifting": SCALE | {"env": {"kwargs": {"drift": -0.05}}},
}


def steering(limit):
    script = {"policy": "toy_envs:toward_middle", "policy_kwargs": {"limit": limit}}
    return {"agent": {"algorithm": "scripted", **script}}


ARMS = {"steers": steering(0.15), "twin": steering(0.151), "random": RANDOM}
SUITE = {
    "tasks": TASKS,
    "seeds": {"first": 3, "batch": 3, "at_most": 7, "start": 100},
    "scores": ["toy_scores:worst_and_each"],
    "hypotheses": [
        {"treatment": "steers", "control": "random"},
        {"treatment": "steers", "control": "twin", "task": "drifting"},
    ],
}


def planned(folder, arms, **keys):
    return make_plan(write_experiment(folder, arms, **keys))


def test_a_task_lies_between_base_and_the_arm_and_an_arm_may_change_one_task(tmp_path):
    tasks = {
        "a": {"steps": 10, "use": {"agent": "ppo-lander"}},
        "b": {"steps": 20, "agent": {"gamma": 0.5}},
    }
    arms = {"plain": {}, "own": {"agent": {"gamma": 0.6}, "tasks": {"b": {"steps": 30}}}}
    got = {
        (arm.name, arm.task): (arm.settings.steps, arm.settings.agent.gamma)
        for arm in planned(tmp_path, arms, tasks=tasks).every_arm()
    }
    assert got == {
        ("plain", "a"): (10, 0.995),
        ("plain", "b"): (20, 0.5),
        ("own", "a"): (10, 0.6),
        ("own", "b"): (30, 0.6),
    }


def test_tasks_that_differ_only_in_their_test_share_runs_with_each_other_and_with_no_suite(
    tmp_path,
):
    keys = {
        job.id.task: job.key for job in jobs_of(planned(tmp_path, {"a": {}}, tasks=TASKS, seeds=1))
    }
    [alone] = jobs_of(planned(tmp_path, {"a": {}}, seeds=1))
    assert keys["calm"] == keys["pushed"] == alone.key != keys["drifting"]


def test_an_arm_takes_one_engine_on_all_its_tasks(tmp_path):
    tasks = {
        "line": {},
        "image": {"env": {"kwargs": {"seen": "image"}}, "agent": {"device": "cpu"}},
    }
    plan = planned(tmp_path, {"a": {}}, tasks=tasks)
    assert [arm.settings.agent.engine for arm in plan.every_arm()] == ["sb3", "sb3"]


@pytest.mark.parametrize(
    ("arm", "keys", "said"),
    [
        ({"tasks": {"clam": {}}}, {}, "arms.a.tasks.clam: unknown task; did you mean 'calm'"),
        ({}, {"tasks": {"x": {}, "y": {}}}, "tasks.y: it resolves to the same configuration"),
        ({}, {"tasks": {"x": {"stepz": 1}}}, "tasks.x.stepz: unknown key"),
        (
            {},
            {"tasks": {"x": {"env": {"id": "CartPol-v1"}}}},
            "tasks.x.env.id: unknown environment",
        ),
        ({}, {"tasks": {"x": {"reference": {"low": 2, "high": 1}}}}, "low must be below high"),
        ({}, {"seeds": {"first": 10, "at_most": 5}}, "above at_most"),
        ({}, {"seeds": {"at_most": 5000}}, "10,000 runs"),
    ],
)
def test_a_mistake_in_a_suite_is_named_where_it_is(tmp_path, arm, keys, said):
    with pytest.raises(InputError, match=said):
        planned(tmp_path, {"a": arm}, **{"tasks": TASKS} | keys)


@pytest.fixture(scope="module")
def made(tmp_path_factory, forked):
    folder = tmp_path_factory.mktemp("suite")
    write_experiment(folder, ARMS, **SUITE)
    return folder, forked(folder, "run", "toy.yaml", "--workers", 2).output


def test_only_the_arms_and_tasks_of_an_undecided_hypothesis_get_more_seeds(made):
    results = load_results(made[0] / "results/toy")
    counts = Counter(zip(results.runs["arm"], results.runs["task"], strict=True))
    assert {cell for cell, count in counts.items() if count == 7} == {
        ("steers", "drifting"),
        ("twin", "drifting"),
    }
    assert set(counts.values()) == {3, 6, 7}
    assert counts["random", "calm"] == counts["steers", "calm"] == 6
    assert counts["twin", "calm"] == 3  # no hypothesis is about it
    assert list(results.per_seed("twin", task="drifting").index) == list(range(100, 107))
    clear, unclear = read_json(made[0] / "reports/toy/summary.json")["hypotheses"]
    assert (clear["verdict"], clear["seeds_used"]) == ("supported", 6)
    assert (unclear["verdict"], unclear["seeds_used"]) == ("inconclusive", 7)
    assert "0 runs already stored, 18 to train" in made[1]


def test_each_arm_has_a_video_and_a_folder_on_each_task(made):
    for arm in ARMS:
        for task in TASKS:
            assert (made[0] / f"reports/toy/videos/{arm}/{task}.mp4").is_file()
            assert (made[0] / f"runs/toy/{arm}/{task}/100/run.json").is_file()


def test_further_scores_reach_the_tables_and_see_the_tasks_test_environment(made):
    results = load_results(made[0] / "results/toy").of_task("pushed")
    worst = results.test.query("arm == 'random'").groupby("seed")["return"].min()
    assert list(results.per_seed("random", "worst")) == pytest.approx(list(worst))
    assert list(results.per_seed("random", "doubled")) == pytest.approx(
        list(2 * results.per_seed("random"))
    )
    assert list(results.items["info.doubled"]) == pytest.approx(
        list(2 * results.test["return"]), rel=1e-5
    )
    assert set(results.scores["info.drift"]) == {0.05}


def test_separate_stages_one_worker_and_a_kill_give_the_same_results(made, tmp_path, forked):
    shutil.copy(made[0] / "toy.yaml", tmp_path)
    assert forked(tmp_path, "train", "toy.yaml", *ONE, kill_at=75).status != 0
    forked(tmp_path, "train", "toy.yaml", *ONE)
    shutil.rmtree(tmp_path / ".rlrepro")
    forked(tmp_path, "evaluate", "toy.yaml", *ONE)
    for folder in ("runs", "results"):
        assert contents(tmp_path / folder) == contents(made[0] / folder)


def test_verify_replays_the_looks_and_the_further_scores(made, tmp_path, forked):
    shutil.copytree(made[0], tmp_path, dirs_exist_ok=True)
    choice = ("--task", "pushed", "--arm", "random", *ONE)
    output = forked(tmp_path, "verify", "toy.yaml", *choice).output
    assert "the looks stop at the seeds that the results hold" in output
    assert "Verified: 6 of 50" in output
    assert "looks" in forked(tmp_path, "verify", "toy.yaml", "seeds.at_most=9", status=1).output
    scores = tmp_path / "results/toy/scores.csv"
    scores.write_text(scores.read_text().replace(",0.05\n", ",0.06\n"))
    assert (
        "its info.drift is 0.05" in forked(tmp_path, "verify", "toy.yaml", *choice, status=1).output
    )


@pytest.mark.long
def test_a_search_scores_each_seed_over_the_tasks_by_the_auc_of_the_results(tmp_path, forked):
    search = {
        "space": {"agent.gamma": {"low": 0.5, "high": 0.9}},
        "trials": 1,
        "seeds": 1,
        "metric": "auc",
    }
    tasks = {
        "calm": SCALE,
        "drifting": TASKS["drifting"] | {"reference": {"low": -10, "high": 30}, "steps": 256},
    }
    write_experiment(tmp_path, {"a": ALGORITHMS["fused"]}, tasks=tasks, search=search)
    refused = forked(tmp_path, "tune", "toy.yaml", "tasks.calm.reference=null", status=2)
    assert "cannot be averaged" in refused.output
    forked(tmp_path, "tune", "toy.yaml", *ONE)
    searched = read_json(tmp_path / "searches/toy/search.json")
    for stage in ("train", "evaluate"):
        forked(tmp_path, stage, "toy.yaml", f"seeds={searched['seeds']}", *ONE)
    calm, drifting = load_results(tmp_path / "results/toy").scores["auc"]
    assert searched["trials"][0]["score"] == pytest.approx((calm / 20 + (drifting + 10) / 40) / 2)
    assert "steps" not in (tmp_path / "presets/agent/toy-tuned.yaml").read_text().replace(
        "n_steps", ""
    )


@pytest.mark.long
def test_runs_that_a_gpu_trained_are_tested_and_reported_without_one(tmp_path, forked):
    arm = ALGORITHMS["ppo"] | {
        "agent": ALGORITHMS["ppo"]["agent"] | {"policy_kwargs": {"net_arch": [520]}}
    }
    file = write_experiment(tmp_path, {"wide": arm}, seeds=1, base={"steps": 32})
    forked(tmp_path, "train", "toy.yaml", *ONE, CUDA_VISIBLE_DEVICES="")
    shutil.rmtree(tmp_path / ".rlrepro")
    # What a machine with a GPU pushes differs from this in its key, its device and its weights.
    [job] = jobs_of(make_plan(file, ["arms.wide.agent.device=cuda"]))
    record = read_json(tmp_path / "runs/toy/wide/0/run.json")
    record["settings"]["agent"]["device"] = "cuda"
    write_json(tmp_path / "runs/toy/wide/0/run.json", record | {"key": job.key})
    output = forked(tmp_path, "run", "toy.yaml", *ONE, CUDA_VISIBLE_DEVICES="").output
    assert "1 runs already stored, 0 to train" in output
    assert load_results(tmp_path / "results/toy").settings["wide"]["agent"]["device"] == "cuda"
