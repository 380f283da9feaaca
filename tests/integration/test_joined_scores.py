"""Scores of a seed's runs on all tasks together, from the file to the verdict."""

import pytest

from rlrepro import InputError, judge, load_results
from rlrepro.files import read_json
from rlrepro.planning.planner import make_plan
from toy_runs import command, write_experiment

ARMS = {
    "steers": {"agent": {"algorithm": "scripted", "policy": "toy_envs:toward_middle"}},
    "random": {"agent": {"algorithm": "random"}},
}
CLAIM = {"treatment": "steers", "control": "random", "metric": "joined.worst"}
KEYS = {
    "tasks": {"calm": {}, "drifting": {"env": {"kwargs": {"drift": -0.05}}}},
    "joined": "toy_scores:worst_task",
    "hypotheses": [CLAIM],
}


@pytest.mark.long
def test_a_claim_is_judged_on_each_seeds_joined_score_and_verify_checks_it(tmp_path):
    more = {"seeds": 5, "items": "independent", "report": {"sections": ["toy_scores:leading"]}}
    base = {"evaluation": {"episodes": 10}}
    file = write_experiment(tmp_path, ARMS, base=base, **KEYS, **more)
    assert "There are 10 accounts." in command(tmp_path, "run", file.name, "--workers", 1)

    results = load_results(tmp_path / "results/toy")
    worst = results.test.groupby(["arm", "seed", "episode"])["return"].min()
    scores = [worst[arm].groupby("seed").mean().tolist() for arm in ARMS]
    assert results.per_seed("random", "joined.worst").tolist() == pytest.approx(scores[1])
    [found] = read_json(tmp_path / "reports/toy/summary.json")["hypotheses"]
    assert found["interval_over_seeds"] == pytest.approx(judge(*scores).interval, rel=1e-4)
    assert (found["items"], found["attempt"], "tasks" in found) == (10, 1, False)
    report = (tmp_path / "reports/toy/README.md").read_text("utf-8")
    assert (
        report.index("There are 10") < report.index("| Hypothesis") < report.index("Joined scores")
    )

    table = tmp_path / "results/toy/joined.csv"
    header, first, *rest = table.read_text().splitlines(keepends=True)
    table.write_text("".join([header, first.rpartition(",")[0] + ",-99\n", *rest]))
    told = command(tmp_path, "verify", file.name, "--seed", 0, "--workers", 1, status=1)
    assert told.count("joined.csv has other numbers") == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"joined": []}, "nothing gives joined.worst"),
        ({"hypotheses": [CLAIM | {"task": "calm"}]}, "remove `task`"),
        (
            {
                "targets": [
                    {"arm": "steers", "metric": "joined.worst", "per": "length", "at_least": 1}
                ]
            },
            "only one of joined.worst and length is joined",
        ),
    ],
)
def test_a_claim_that_cannot_be_joined_is_refused_before_training(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        make_plan(write_experiment(tmp_path, ARMS, **KEYS | keys))
