import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from releases import needs_history, python_of, source_of_release
from rlrepro.cli.tune import tune
from rlrepro.errors import InputError
from rlrepro.experiments.documents import read_mapping
from rlrepro.experiments.tuning import START
from rlrepro.files import read_json
from rlrepro.planning.planner import make_plan
from rlrepro.store import certificate, requests
from rlrepro.store import stored_runs as store
from rlrepro.store.keys import jobs_of
from toy_runs import ALGORITHMS, contents, kill_all, layered, log_of, start, write_experiment

SPACE = {
    "agent.learning_rate": {"low": 1e-3, "high": 1e-1, "log": True},
    "agent.n_epochs": {"low": 1, "high": 3},
    "agent.policy_kwargs.net_arch": {"choices": [[4], [8, 8]]},
}
SEARCH = {"space": SPACE, "trials": 10, "batch": 4, "seeds": 2}
BASE = layered(ALGORITHMS["ppo"], {"steps": 64, "evaluation": {"every": 32}})


def experiment(folder, arms=None, **search):
    arms = arms or {"plain": {}, "chance": {"agent": {"algorithm": "random"}}}
    return write_experiment(folder, arms, base=BASE, search=SEARCH | search)


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """A search that was killed after its first batch, and repeated."""
    out = tmp_path_factory.mktemp("searched")
    process = start(out, "tune", experiment(out).name, "--workers", "1")
    with process.stdout:
        assert any("4 of 10 trials done" in line for line in process.stdout)
        kill_all(process)
    process.wait()
    assert not (out / "searches").exists()
    with chdir(out):
        tune(Path("toy.yaml"), workers=1)
    return out


def stored_runs(out):
    (note,) = requests.remembered(out / ".rlrepro")
    return [run | {"folder": out / ".rlrepro/store" / run["folder"]} for run in note["runs"]]


@pytest.mark.long
def test_a_killed_search_equals_an_unbroken_one_with_more_workers(searched, tmp_path):
    with chdir(tmp_path):
        tune(experiment(tmp_path), workers=2)
    for part in ("searches", "presets"):
        assert contents(tmp_path / part) == contents(searched / part)
    assert len(contents(searched / "searches")) == 7


@pytest.mark.long
def test_the_repeated_search_trained_no_finished_run_again(searched):
    first_batch = stored_runs(searched)[:10]
    attempts = [read_json(run["folder"] / "provenance.json")["attempts"] for run in first_batch]
    assert [len(each) for each in attempts] == [1] * 10


@pytest.mark.long
def test_scores_come_from_validation_on_seeds_of_their_own(searched):
    found, runs = read_json(searched / "searches/toy/search.json"), stored_runs(searched)
    assert {run["seed"] for run in runs} == set(found["seeds"])
    assert not set(found["seeds"]) & {0, 1}
    assert len(found["trials"]) == 11
    for trial in found["trials"]:
        logs = [log_of(run["folder"], "validation") for run in runs if run["arm"] == trial["name"]]
        assert trial["per_seed"] == pytest.approx([log[-1]["return"] for log in logs])
    assert found["winner"] == max(found["trials"], key=lambda trial: trial["score"])["name"]


@pytest.mark.long
def test_the_preset_gives_exactly_the_winners_runs(searched, tmp_path, monkeypatch):
    found = read_json(searched / "searches/toy/search.json")
    assert found["winner"] != START
    shutil.copytree(searched / "presets", tmp_path / "presets")
    monkeypatch.chdir(tmp_path)
    arms = {"tuned": {"use": {"agent": "toy-tuned"}}}
    file = write_experiment(tmp_path, arms, base=BASE, seeds=found["seeds"])
    folders = [store.run_folder(searched / ".rlrepro", job.key) for job in jobs_of(make_plan(file))]
    assert folders == [r["folder"] for r in stored_runs(searched) if r["arm"] == found["winner"]]


@pytest.mark.long
@needs_history
def test_a_search_of_0_2_0_is_repeated_without_training(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(certificate, "mark", lambda job: {})
    file = experiment(tmp_path, {"plain": ALGORITHMS["fused"]}, trials=10, seeds=1)
    source = source_of_release("0.2.0", tmp_path_factory)
    python_of(source, tmp_path, "-m", "rlrepro", "tune", file.name, "--workers", "1")
    table, preset = Path("searches/toy/trials.csv"), Path("presets/agent/toy-tuned.yaml")
    before = table.read_text(), read_mapping(preset), set(Path(".rlrepro/store").iterdir())
    tune(Path(file.name), workers=1)
    assert (
        table.read_text(),
        read_mapping(preset),
        set(Path(".rlrepro/store").iterdir()),
    ) == before


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ({"space": {"agent.gama": {"choices": [0.9]}}}, r"space.agent.gama.*did you mean 'gamma'"),
        ({"space": {"agent.gamma": {"low": 0.9, "high": 1.5}}}, r"space.agent.gamma: with 1.5"),
        ({"space": {"agent.n_steps": {"low": 8.5, "high": 16}}}, r"space.agent.n_steps: with 8.5"),
        ({"space": {"evaluation.episodes": {"choices": [1]}}}, "not a setting of training"),
        ({"trials": 9000}, "the limit is 10,000 runs"),
        ({"arm": "plian"}, "search.arm: .*did you mean 'plain'"),
        ({"arm": "chance"}, "does not learn"),
        ({"metric": "retrun"}, "search.metric: .*did you mean 'return'"),
        ({"metric": "steps_to_threshold"}, "use auc"),
    ],
)
def test_a_bad_search_is_refused_before_any_training(tmp_path, search, message):
    with pytest.raises(InputError, match=message):
        tune(experiment(tmp_path, **search), out=tmp_path)
    assert not (tmp_path / ".rlrepro").exists()


def test_it_needs_a_search_and_validation_and_spares_a_users_preset(tmp_path):
    with pytest.raises(InputError, match="there is no `search`"):
        tune(write_experiment(tmp_path, {"plain": {}}), out=tmp_path)
    with pytest.raises(InputError, match="validation_episodes"):
        tune(experiment(tmp_path), ["base.evaluation.validation_episodes=0"], tmp_path)
    (own := tmp_path / "mine.yaml").write_text("gamma: 0.9\n")
    with pytest.raises(InputError, match="not written by `rlrepro tune`"):
        tune(experiment(tmp_path), out=tmp_path, preset=own)
    assert own.read_text() == "gamma: 0.9\n"


def test_values_that_clash_are_listed_untrained_and_the_start_can_win(tmp_path):
    shaped = {"reward": {"terms": {"calm": {"ramp": {"start": 0, "end": 60}}}}}
    space = {"reward.terms.calm.ramp.start": {"choices": [50]}}
    space["reward.terms.calm.ramp.end"] = {"choices": [10]}
    tune(
        experiment(tmp_path, {"a": shaped}, space=space, trials=2, seeds=1), out=tmp_path, workers=1
    )
    found = read_json(tmp_path / "searches/toy/search.json")
    assert found["winner"] == START
    assert all("start is after end" in trial["note"] for trial in found["trials"][1:])
    assert "No trial beat the start" in Path(tmp_path, "searches/toy/README.md").read_text()
