"""A search's course, on scores that are made up."""

import pkgutil
from pathlib import Path

import pytest

from rlrepro.experiments.schema import Experiment, Search
from rlrepro.experiments.tuning import START, Trial, ranked, search_seeds
from rlrepro.planning.planner import Variants, plan_of
from rlrepro.planning.presets import preset_text
from rlrepro.planning.search import Searcher, most_runs, replayed, validated_score
from rlrepro.planning.traits import foreseen_cautions
from toy_runs import BASE, ROOT, settings_of

LINE = {"x": {"low": 0.0, "high": 1.0}}


def searched(score=lambda x, seed: x, with_start=False, **keys):
    searcher = Searcher(search := Search(**{"space": LINE} | keys), with_start)
    while not searcher.is_over:
        batch, seeds = searcher.ask()
        scores = {n: [score(v.get("x", -1), s) for s in range(seeds)] for n, v in batch.items()}
        searcher.tell([Trial(n, batch[n], {"": own}, [1] * seeds) for n, own in scores.items()])
    return search, searcher.trials


def proposals(trials, **keys):
    return [trial.values["x"] for trial in searched(trials=trials, **keys)[1]]


def test_proposals_follow_the_scores_and_a_longer_search_extends_a_shorter_one():
    assert sum(proposals(24)[-12:]) / 12 > 0.7
    assert sum(proposals(24, direction="lower")[-12:]) / 12 < 0.3
    assert proposals(24)[:10] == proposals(10) != proposals(10, seed=1)


def test_stopping_early_halves_the_runs_and_keeps_the_best():
    search, trials = searched(trials=16, seeds=3, stop_early=True)
    assert sum(len(trial.steps) for trial in trials) == most_runs(search) == 24
    best, highest = ranked(trials, search)[0], max(trial.values["x"] for trial in trials)
    assert best.values["x"] == highest
    assert best.score == pytest.approx(highest, abs=1e-15)  # the mean over seeds may round
    assert replayed(search, trials) == trials


def test_a_lucky_first_seed_does_not_win():
    def score(x, seed):
        return 100 if (x, seed) == (0, 0) else -500 if x == 0 else x

    space = {"x": {"choices": list(range(9))}}
    search, trials = searched(score, space=space, trials=9, seeds=3, stop_early=True)
    assert [len(trial.scores) for trial in trials] == [2, 1, 1, 1, 1, 1, 1, 3, 3]
    assert ranked(trials, search)[0].values == {"x": 8}


def test_a_small_space_is_searched_in_full_on_every_seed():
    space = {"x": {"choices": [1, 2, 3]}, "y": {"choices": [[4], [8, 8]]}}
    _, trials = searched(space=space, trials=16, seeds=3, stop_early=True)
    assert len({str(trial.values) for trial in trials}) == len(trials) == 6
    assert {len(trial.scores) for trial in trials} == {3}


def test_the_start_is_never_stopped():
    _, (start, *_) = searched(with_start=True, trials=6, seeds=3, stop_early=True)
    assert (start.name, len(start.scores)) == (START, 3)


def test_the_searchs_seeds_step_around_the_experiments():
    usual = search_seeds(search := Search(seeds=3), ())
    assert search_seeds(search, usual[:2]) == (usual[2], usual[2] + 1, usual[2] + 2)


def test_a_run_is_scored_at_the_model_that_would_be_tested():
    log = [{"step": 10, "return": 4, "info.win": 1}, {"step": 40, "return": 2, "info.win": 0}]
    assert validated_score(log, "win", settings_of({"steps": 100})) == 0
    assert validated_score(log, "win", settings_of({"evaluation": {"model": "best"}})) == 1


def test_a_tie_goes_to_the_earlier_trial_in_either_direction():
    scores = zip("abcd", ([1], [1], [], [0]), strict=True)
    trials = [Trial(name, {}, {"": own}) for name, own in scores]
    for direction, order in (("higher", "abd"), ("lower", "dab")):
        assert "".join(t.name for t in ranked(trials, Search(direction=direction))) == order


@pytest.fixture
def presets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("presets/agent").mkdir(parents=True)
    return Path("presets/agent")


def planned(arms, base=None):
    experiment = Experiment(base=BASE | (base or {}), arms=arms, search={"trials": 8})
    return plan_of(experiment, Path("toy.yaml"))


WON, TUNED = {"use": {"agent": "won"}}, {"tune": {"agent.gamma": {"choices": [0.5, 0.6]}}}


@pytest.mark.parametrize(
    ("base", "arms", "told"),
    [
        ({}, {"a": WON, "b": {}}, "8 trials on 2 seeds (a) and none (b)"),
        ({}, {"a": {"use": {"agent": "old"}}, "b": {}}, "unknown size (a) and none (b)"),
        (WON, {"a": {}, "b": {"agent": {"algorithm": "a2c"}}}, "(a) and none (b)"),
        (WON, {"a": {}, "b": {"steps": 321}}, None),
        ({}, {"a": WON, "b": TUNED}, None),
        ({}, {"a": TUNED, "b": {"agent": {"algorithm": "random"}}}, None),
    ],
)
def test_a_preset_that_tune_wrote_counts_as_tuning(presets, base, arms, told):
    text = preset_text({"agent": {"gamma": 0.7}}, (), Search(trials=8))
    (presets / "won.yaml").write_text(text)
    (presets / "old.yaml").write_text(text.replace("# Its search had 8 trials on 2 seeds\n", ""))
    lines = [line for line in foreseen_cautions(planned(arms, base)) if "unequal tuning" in line]
    assert [told in line for line in lines] == [True] * bool(told)


def test_a_preset_that_refers_to_a_tuned_key_follows_it(presets):
    (presets / "tied.yaml").write_text("gamma: 0.9\ngae_lambda: ${agent.gamma}\n")
    variants = Variants(planned({"a": {"use": {"agent": "tied"}} | TUNED}))
    assert variants.settings("a", "", {"agent.gamma": 0.5}).agent.gae_lambda == 0.5


def test_a_wider_search_wins_no_false_verdict_where_the_best_of_a_grid_does(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    tuned, picked = pkgutil.resolve_name("tuning:false_support")(5, 64, 2, repeats=200)
    assert tuned <= 0.05 < picked
