"""What a claim's history allows: a verdict at which alpha, or none."""

import numpy as np
import pytest

from rlrepro.analysis.entries import Entry, Stated, Variant, unworded, variants_tried
from rlrepro.analysis.estimates import Sample
from rlrepro.analysis.registration import Registration, with_runs
from rlrepro.analysis.rules import Rule
from rlrepro.experiments.schema import Experiment

CLAIM = {"treatment": "a", "control": "b", "margin": 20}
OTHERS = [{"treatment": "a", "control": "c"}, {"treatment": "b", "control": "c"}]
TARGET = {"arm": "a", "at_least": 100}
ARMS = {"a": "A", "b": "B", "c": "C"}  # by name, what each one is
TEST = {"episodes": 100, "env": {}, "model": "final", "deterministic": True, "threshold": None}
SUITE = {"x": {"low": 0, "high": 1}, "y": {"low": 0, "high": 1}}
FRESH = {"seeds": list(range(100, 110))}


def entry(arms=ARMS, tasks=None, test=None, run=None, edits=None, scoring="", **keys):
    """`run` is the number of seeds that were run. `edits` change sources, and no weight."""
    experiment = Experiment(arms=dict.fromkeys(arms), **{"seeds": 10, "hypotheses": [CLAIM]} | keys)
    tasks = tasks or {"": None}
    return Entry(
        seeds=experiment.seed_list,
        looks=experiment.looks,
        alpha=experiment.alpha,
        items=experiment.items,
        references=tasks,
        scores=experiment.scores,
        claims=[Stated(claim=unworded(c)) for c in (*experiment.hypotheses, *experiment.targets)],
        variants=[
            Variant(
                arm=name,
                task=task,
                family=task.lower(),
                env=task.lower(),
                training=what,
                sources={"env.py": (edits or {}).get(name, "first")},
                test=TEST | (test or {}),
                test_sources={"scores.py": scoring or "first"},
                measured={"return": {0: "1"}, "mine": {0: scoring or "first"}},
                weights={seed: f"{what}{seed}" for seed in experiment.seed_list[:run]},
            )
            for name, what in arms.items()
            for task in tasks
        ],
    )


def after(*steps):
    """The registration once each step has been run in turn."""
    entries = []
    for step in steps:
        entries = with_runs(entries, now := entry(**step))
    return Registration(now, entries)


def standing(*steps, place=0):
    return list(after(*steps).named())[place][2]


def asking(**terms):
    return {"hypotheses": [CLAIM | terms]}


@pytest.mark.parametrize(
    ("first", "then", "told"),
    [
        ({}, asking(margin=10), "margin was 20, and is 10"),
        ({}, asking(metric="length"), "metric was return, and is length"),
        ({}, asking(statistic="iqm"), "statistic was typical, and is iqm"),
        ({}, asking(expect="lower"), "expect was higher, and is lower"),
        (asking(bounds=[0, 99]), asking(bounds=[0, 50]), "bounds was [0, 99], and is [0, 50]"),
        ({}, asking(treatment="b", control="a"), "expect was lower, and is higher"),
        ({}, asking(control="c"), "added after these runs were seen"),
        ({"hypotheses": []}, {}, "added after these runs were seen"),
        ({}, {"alpha": 0.2}, "alpha was 0.05, and is 0.2"),
        ({"items": "time"}, {}, "items was"),
        ({}, {"test": {"episodes": 20}}, "evaluation.episodes was 100, and is 20"),
        ({}, {"test": {"model": "best"}}, "evaluation.model was final, and is best"),
        ({}, {"test": {"env": {"kwargs": {"wind": 0}}}}, "evaluation.env was"),
        (
            asking(metric="success_rate", margin=0),
            asking(metric="success_rate", margin=0) | {"test": {"threshold": 5.0}},
            "evaluation.threshold was absent, and is 5",
        ),
        (asking(metric="mine"), asking(metric="mine") | {"scoring": "second"}, "scores.py"),
        ({"tasks": SUITE}, {"tasks": SUITE} | asking(task="x"), "about x and y, and is about x"),
        ({"tasks": SUITE}, {"tasks": {"x": SUITE["x"]}}, "about x and y, and is about x"),
        ({"tasks": SUITE}, {"tasks": SUITE | {"y": {"low": 0, "high": 9}}}, "reference of y"),
        ({}, {"seeds": [0, 1, 2, 4, 5, 6, 7, 8, 9]}, "seed 3 was seen and then dropped"),
        ({}, {"seeds": list(range(1, 20))}, "seed 0 was seen and then dropped"),
        ({}, {"seeds": 20} | asking(margin=10), "margin was 20"),
        ({"seeds": 3}, asking(margin=10), "margin was 20"),
        ({}, {"seeds": {"first": 6, "at_most": 20}}, "a look at 6 seeds was added after 10"),
        ({"seeds": {"at_most": 40}}, {"seeds": 40}, "looks were [10, 20, 30, 40], and are [40]"),
        ({}, {"edits": {"a": "idle"}} | asking(margin=10), "margin was 20"),
        (
            {},
            {"arms": {"new": "A", "b": "B"}} | asking(treatment="new", margin=10),
            "margin was 20",
        ),
        ({}, {"arms": {"a": "B", "b": "A"}}, "expect was lower"),
        ({}, {"arms": ARMS | {"c": "C2"}} | asking(margin=10), "margin was 20"),
        (
            {"targets": [TARGET], "hypotheses": []},
            {"hypotheses": [], "targets": [TARGET | {"at_least": 9}]},
            "at_least was 100, and is 9",
        ),
    ],
)
def test_a_question_that_changes_while_the_runs_stay_is_exploratory(first, then, told):
    [warning] = after(first, then).warnings()
    assert told in warning
    assert standing(first, then).attempt == 1


@pytest.mark.parametrize(
    "then",
    [
        {},
        asking(claim="Other words."),
        asking(treatment="b", control="a", expect="lower"),
        {"arms": {"new": "A", "b": "B"}} | asking(treatment="new"),
        {"test": {"threshold": 5.0}, "scores": ["mine:score"], "scoring": "second"},
        {"hypotheses": [CLAIM, *OTHERS]},
        {"arms": ARMS | {"a": "A2"}} | asking(margin=10),
        {"arms": ARMS | {"c": "C2"}},
        {"arms": ARMS | {"b": "B2"}, "seeds": 20},
    ],
)
def test_other_words_other_names_and_other_arms_cost_nothing(then):
    found = standing({}, then)
    assert (found.changes, found.attempt, found.share) == ((), 1, 0.05)


def test_undoing_a_change_brings_the_verdict_back_and_leaves_no_trace():
    assert after({}, asking(margin=10), {"seeds": 9}, {}) == after({})


def test_deleting_hypotheses_loosens_none_that_is_left():
    three = {"hypotheses": [CLAIM, *OTHERS]}
    assert standing(three, {}).share == pytest.approx(0.05 / 3)
    assert standing(three, {"seeds": 20}).share == pytest.approx(0.05 / 6)
    assert standing(three, FRESH).share == pytest.approx(0.05 / 2)


def test_each_further_attempt_has_half_the_alpha_and_lists_the_others():
    steps = [{"seeds": 3}, {}, {"seeds": 20}, FRESH | {"alpha": 0.5} | asking(margin=1)]
    found = [standing(*steps[:n]) for n in (2, 3, 4)]
    assert [(s.attempt, s.alpha, s.changes) for s in found] == [
        (1, 0.05, ()),
        (2, 0.025, ()),
        (3, 0.0125, ()),
    ]
    others = [(other.number, len(other.seeds), other.alpha) for other in found[-1].others]
    assert others == [(None, 3, None), (1, 10, 0.05), (2, 20, 0.025)]


def test_a_higher_limit_of_sequential_seeds_is_a_further_attempt():
    found = standing({"seeds": {"at_most": 20}}, {"seeds": {"at_most": 40}, "run": 10})
    assert (found.attempt, found.alpha, found.changes) == (2, 0.025, ())


def test_an_earlier_attempt_or_the_best_of_several_pilots_cannot_be_picked():
    assert "100 to 109 were seen" in after({}, FRESH, {}).warnings()[0]
    pilots = [{"seeds": [0, 1, 2]}, {"seeds": [100, 101, 102]}]
    assert "0 to 2 were seen" in after(*pilots, FRESH).warnings()[0]
    assert not after({}, pilots[1], FRESH).warnings()


def test_arms_that_were_seen_apart_cannot_be_asked_about_afterwards():
    apart = [{"arms": {name: ARMS[name]}, "hypotheses": []} for name in "ab"]
    assert "after each of its arms" in after(*apart, {}).warnings()[0]


def test_the_advice_for_an_exploratory_claim_gives_a_verdict():
    assert "from 10 up" in after({}, asking(margin=10)).warnings()[0]
    found = standing({}, asking(margin=10), asking(margin=10) | {"seeds": list(range(10, 20))})
    assert (found.attempt, found.changes) == (2, ())


def test_three_seeds_are_a_pilot_on_one_task_and_an_attempt_on_many():
    many = {"tasks": {f"task{n}": SUITE["x"] for n in range(26)}}
    assert standing({"seeds": 3}, {}).attempt == 1
    assert standing(many | {"seeds": 3}, many).attempt == 2


def test_variants_are_counted_through_renaming_and_removal():
    steps = [{"arms": ARMS | {"a": what}} for what in ("A", "A2", "A", "A3")]
    found = after(*steps, {"arms": {"new": "A3", "b": "B"}} | asking(treatment="new"))
    assert variants_tried(found.now, found.entries) == {"new": 3, "c": 1, "b": 1}


@pytest.mark.parametrize(
    "designs",
    [
        [range(30 * n, 30 * n + 30) for n in range(8)],
        [range(n) for n in (5, 8, 11, 16, 23, 30, 42)],
    ],
    ids=["new seeds", "more seeds"],
)
def test_asking_until_the_answer_is_yes_stays_within_twice_alpha(designs):
    """The worst case for the rule: a fair coin decides if a run beats all of the control's."""
    wins = np.random.default_rng(0).choice([-1.0, 1.0], (1500, designs[-1].stop))
    steps = [{"seeds": list(seeds)} | asking(margin=0) for seeds in designs]

    def false_support(alphas):
        supported = []
        for seeds, alpha in zip(designs, alphas, strict=True):
            rule, scores = Rule(alpha=alpha), wins[:, seeds]
            supported.append(rule.decide(rule.compare(Sample([scores]), Sample([0 * scores]))[0]))
        return np.any(np.equal(supported, 1), axis=0).mean()

    halved = [standing(*steps[: n + 1]).share for n in range(len(steps))]
    assert false_support(halved) <= 0.1 < false_support([0.05] * len(steps))
