"""`tune:` on an arm, from the file to the archive."""

import shutil
import zipfile
from contextlib import chdir
from pathlib import Path

import pytest

from rlrepro.cli.export import export
from rlrepro.cli.gc import collect
from rlrepro.cli.run import run_stages
from rlrepro.cli.verify import Choice, plan_to_verify, verify
from rlrepro.errors import InputError, RunError
from rlrepro.files import read_json, write_json
from rlrepro.planning.sides import plan_here
from rlrepro.results.loading import load_results
from toy_runs import ALGORITHMS, contents, kill_all, layered, start, write_experiment

BASE = layered(ALGORITHMS["fused"], {"steps": 64, "evaluation": {"every": 32, "episodes": 2}})
RATE = {"agent.learning_rate": {"low": 1e-3, "high": 1e-1, "log": True}}
GAMMA = {"agent.gamma": {"choices": [0.5, 0.9]}}
ARMS = {
    "wide": {"tune": RATE | {"agent.n_epochs": {"low": 1, "high": 3}}},
    "small": {"tune": GAMMA},
    "plain": {},
}
CLAIMS = [{"treatment": "wide", "control": control} for control in ("small", "plain")]
FILE, RESULTS = Path("toy.yaml"), Path("results/toy")


def experiment(folder, arms=ARMS, search=None, **keys):
    search = {"trials": 6, "seeds": 2, "batch": 3} | (search or {})
    return write_experiment(folder, arms, base=BASE, search=search, **keys)


def stages(names, *overrides, workers=1, **options):
    run_stages(names.split(), FILE, overrides, workers=workers, **options)


def stored():
    return {f.parent.name: read_json(f) for f in Path().glob(".rlrepro/store/*/run.json")}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("tuned")):
        experiment(folder, hypotheses=CLAIMS)
        stages("plan train evaluate report")
    return folder


@pytest.fixture
def project(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "project"))


@pytest.fixture
def empty(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_winner_of_other_seeds_runs_on_the_experiments(project):
    tuned, results = read_json(Path("reports/toy/summary.json"))["tuned"], load_results(RESULTS)
    assert {arm: (own["trials"], own["runs"]) for arm, own in tuned.items()} == {
        "wide": (6, 8),  # two went on to the second seed
        "small": (2, 4),
    }
    assert set(results.runs["seed"]) == {0, 1}
    assert len(stored()) == 8 + 4 + 6
    assert {run["seed"] for run in stored().values()} == {0, 1, *tuned["wide"]["seeds"]}
    for arm, own in tuned.items():
        finalists = [trial for trial in own["history"] if len(trial["per_seed"]) == 2]
        assert own["values"] == max(finalists, key=lambda trial: trial["score"])["values"]
        for key, value in own["values"].items():
            assert results.settings[arm]["agent"][key.removeprefix("agent.")] == value


def test_only_unequal_tuning_is_cautioned_against(project):
    summary = read_json(Path("reports/toy/summary.json"))
    equal, unequal = (" ".join(entry["cautions"]) for entry in summary["hypotheses"])
    assert "unequal tuning: 6 trials on 2 seeds (wide) and none (plain)" in unequal
    assert "unequal tuning" not in equal
    assert "tuning of small ended at the edge of the range of agent.gamma" in equal
    drawn = {Path(figure).stem for figure in summary["figures"]}
    assert drawn >= {"tuning-settings", "tuning-pairs", "tuning-budget"}


def test_pulled_runs_are_not_searched_again_and_serve_a_later_stage(project):
    before = contents(RESULTS)
    shutil.rmtree(".rlrepro")
    stages("train")
    assert {run["seed"] for run in stored().values()} == {0, 1}
    stages("evaluate")
    assert contents(RESULTS) == before


def test_a_clone_redraws_the_report_but_not_for_another_search(project):
    before = Path("reports/toy/README.md").read_bytes()
    with pytest.raises(RunError, match=r"tuning.json .* run `rlrepro train` first"):
        stages("evaluate", "search.trials=7")
    for folder in (".rlrepro", "runs", "reports"):
        shutil.rmtree(folder)
    with pytest.raises(InputError, match=r"arms.wide.tune.trials was 6, and is 7"):
        stages("report", "search.trials=7")
    with pytest.raises(InputError, match=r"arms.small.tune was removed"):
        stages("report", "~arms.small.tune")
    stages("report")
    assert Path("reports/toy/README.md").read_bytes() == before


def test_the_plan_changes_with_the_search_and_foresees_a_second_attempt(project, caplog):
    before = read_json(Path("plans/toy/train.json"))
    stages("plan", "search.seed=1")
    assert read_json(Path("plans/toy/train.json"))["tuning"] != before["tuning"]
    assert "exploratory" not in caplog.text
    stages("plan", "hypotheses.0.margin=1")
    assert "exploratory: margin was 0, and is 1" in caplog.text


def test_gc_keeps_the_trials_and_winners_of_the_file_after_another_search(project):
    before = stored().keys()
    collect(Path(), dry_run=False)
    stages("train", "search.trials=1", "search.seeds=1", "seeds=1")
    collect(Path(), dry_run=False)
    assert before <= stored().keys()


def test_check_keeps_the_recorded_winners(project):
    settings = plan_here(FILE, (), [Path("absent"), RESULTS]).arm("wide").settings
    assert settings.model_dump(mode="json") == load_results(RESULTS).settings["wide"]
    with pytest.raises(InputError, match="no results hold the winners of wide and small"):
        plan_here(FILE, ["search.trials=7"], [RESULTS])


@pytest.mark.long
def test_verify_repeats_the_search_and_finds_an_edited_score(project):
    def verified(choice):
        verify(plan_to_verify(FILE, (), Path()), Path(), choice, workers=1)

    verified(Choice())
    about = read_json(RESULTS / "experiment.json")
    stopped = next(t for t in about["tuned"]["wide"]["trials"][""] if len(t["steps"]) == 1)
    stopped["by_task"][""][0] -= 1
    write_json(RESULTS / "experiment.json", about)
    with pytest.raises(RunError, match=f"search of wide differs: {stopped['name']}"):
        verified(Choice())
    stopped["by_task"][""][0] = 1e6
    write_json(RESULTS / "experiment.json", about)
    with pytest.raises(RunError, match="takes another course"):
        verified(Choice(sample=1))


@pytest.mark.long
def test_the_archive_has_the_figures_spaces_winners_and_cost(project):
    export(FILE, (), Path(), Path("a.zip"))
    with zipfile.ZipFile("a.zip") as archive:
        files = {name.partition("paper/")[2]: archive.read(name) for name in archive.namelist()}
    assert {"figures/tuning-budget.pdf", "figures/tuning-pairs.csv"} <= files.keys()
    assert b"0.001 to 0.1, logarithmic" in files["tables/tuning.tex"]
    assert b"Tuning took 12 runs and 768 environment steps" in files["statement.md"]
    assert b"for tuning (12 runs)" in files["statement.md"]


@pytest.mark.long
def test_a_kill_and_more_workers_change_nothing(made, empty):
    process = start(empty, "train", experiment(empty, hypotheses=CLAIMS).name, "--workers", "1")
    with process.stdout:
        assert any("3 of 6 trials done" in line for line in process.stdout)
        kill_all(process)
    process.wait()
    finished = stored().keys()
    stages("train evaluate", workers=2)
    assert contents(RESULTS) == contents(made / RESULTS)
    for name in finished:
        assert len(read_json(Path(".rlrepro/store", name, "provenance.json"))["attempts"]) == 1


@pytest.mark.long
def test_a_fresh_start_searches_again(project):
    stages("train", fresh=True)
    assert sum("replaced" in name for name in stored()) == 18


@pytest.mark.long
def test_a_suite_is_tuned_once_or_per_task_with_sequential_seeds(empty):
    scale = {"reference": {"low": -10, "high": 30}}
    experiment(
        empty,
        {"once": {"tune": GAMMA}, "each": {"tune": GAMMA}},
        {"per_task": ["each"], "seeds": 1},
        tasks={"calm": scale, "drifting": scale | {"env": {"kwargs": {"drift": 0.3}}}},
        hypotheses=[{"treatment": "each", "control": "once"}],
        seeds={"first": 2, "batch": 1, "at_most": 3},
    )
    stages("train evaluate report")
    summary, results = read_json(Path("reports/toy/summary.json")), load_results(RESULTS)
    once, each = (summary["tuned"][arm]["values"] for arm in ("once", "each"))
    for task, of in results.by_task.items():
        assert of.settings["once"]["agent"]["gamma"] == once["agent.gamma"]
        assert of.settings["each"]["agent"]["gamma"] == each[task]["agent.gamma"]
    between, *within = summary["sensitivity"]
    means = results.scores.groupby("arm")["return"].mean()
    assert between["gap"] == pytest.approx((means["each"] - means["once"]) / 40)
    assert within[0]["gap"] == within[1]["gap"] >= 0
    assert any("for each task (each)" in line for line in summary["cautions"])


@pytest.mark.long
def test_invalid_and_diverging_trials_are_recorded_and_a_crash_stops_the_search(empty):
    space = {
        "agent.policy_kwargs.optimizer_kwargs": {"choices": [{}, {"absent": 1}]},
        "agent.learning_rate": {"choices": [1e-3, 1e30]},
    }
    stock = {"agent": {"engine": "sb3"}, "tune": space}
    experiment(empty, {"a": stock}, {"seeds": 1}, seeds=1)
    stages("train")
    notes = [t["note"] for t in read_json(Path("runs/toy/tuning.json"))["tuned"]["a"]["trials"][""]]
    assert notes[:2] == ["", "1 of 1 runs diverged"]
    assert all(note.startswith("not trained") and "absent" in note for note in notes[2:])
    faulty = {"env": {"kwargs": {"at": 9}}, "tune": {"env.kwargs.fault": {"choices": ["raise"]}}}
    experiment(empty, {"a": faulty}, {"seeds": 1})
    with pytest.raises(RunError, match=r"a-trial-1: env.kwargs.fault=raise"):
        stages("train")


@pytest.mark.long
def test_an_arm_that_starts_from_a_tuned_one_is_searched_from_its_winner(empty):
    after = {"agent": {"init_from": {"arm": "pre"}}, "tune": {"agent.n_epochs": {"choices": [1]}}}
    experiment(empty, {"after": after, "pre": {"tune": GAMMA}}, {"seeds": 1}, seeds=1)
    stages("train")
    stages("evaluate")
    gamma = load_results(RESULTS).settings["pre"]["agent"]["gamma"]
    by_weights = {run["weights"]: run["settings"]["agent"]["gamma"] for run in stored().values()}
    sources = [run["source_weights"] for run in stored().values() if "source_weights" in run]
    assert [by_weights[weights] for weights in sources] == [gamma, gamma]


@pytest.mark.parametrize(
    ("arm", "search", "message"),
    [
        ({"tune": {"agent.gama": {"choices": [0.9]}}}, {}, r"a.tune.agent.gama.*mean 'gamma'"),
        ({"tune": {"agent": {"gamma": {"low": 0.9, "high": 2}}}}, {}, r"tune.agent.gamma: with 2"),
        ({"tune": {"agent.gamma": [0.9, 0.99]}}, {}, "tune.agent.gamma: write a range"),
        ({"tune": {"agent.gamma": {"low": 0.9}}}, {}, "tune.agent.gamma: give either"),
        ({"tune": {"evaluation.episodes": {"choices": [1]}}}, {}, "not a setting of training"),
        ({"tune": GAMMA, "grid": {"agent.gamma": [0.9]}}, {}, "under both grid and tune"),
        ({"tune": GAMMA, "agent": {"algorithm": "random"}}, {}, "does not learn"),
        ({"tune": GAMMA, "evaluation": {"validation_episodes": 0}}, {}, "validation_episodes"),
        ({"tune": GAMMA}, {"per_task": True}, "per_task: it needs `tasks`"),
        ({"tune": GAMMA}, {"per_task": "b"}, "'b' is no tuned arm"),
        ({"tune": GAMMA}, {"trials": 9000}, "the limit is 10,000 runs"),
        ({"tune": GAMMA}, {"metric": "retrun"}, "search.metric: .*did you mean 'return'"),
        (
            {"tune": GAMMA, "env": {"numbered": True}}
            | {"evaluation": {key: {"options": {"split": 1}} for key in ("env", "validation_env")}},
            {},
            "scored on the items of the test",
        ),
    ],
)
def test_a_bad_tuning_is_refused_before_any_training(empty, arm, search, message):
    experiment(empty, {"a": arm}, search)
    with pytest.raises(InputError, match=message):
        stages("plan")
    assert not stored()
