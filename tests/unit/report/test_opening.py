from dataclasses import replace

import pandas as pd
import pytest

import rlrepro
from rlrepro.analysis.summary import analyse
from rlrepro.charts import Chart, Line, Panel
from rlrepro.experiments.schema import Experiment
from rlrepro.reports import opening, ranking, tables, writing
from rlrepro.reports.charts import effects
from rlrepro.reports.charts.marks import Points, Region
from rlrepro.reports.document import Caution
from rlrepro.reports.outline import section_draft
from rlrepro.results.loading import Results

SPREAD = [-30, -20, -10, -5, 0, 0, 5, 10, 20, 30]


def analysed(levels, test=None, **keys):
    rows = [
        (arm, seed, level + x) for arm, level in levels.items() for seed, x in enumerate(SPREAD)
    ]
    table = pd.DataFrame(rows, columns=["arm", "seed", "return"])
    more = {} if test is None else {"test": test}
    results = Results("made", None, {arm: {} for arm in levels}, scores=table, **more)
    return analyse(results, Experiment(arms={"a": None}, **{"seeds": 10} | keys))


@pytest.mark.parametrize(
    ("levels", "words"),
    [
        ({"a": 3}, "no verdict; the return of a typical run of a is 3."),
        ({"a": 3, "b": 0}, "a and b cannot be told apart."),
        ({"a": 100, "b": 0}, "a is better than b. No hypothesis"),
        ({"a": 100, "b": 3, "c": 0}, "a is better than b and c. No other pair"),
        (
            {"a": 6, "b": 5, "c": 4, "d": 3, "e": 2, "odd": -500},
            "odd is worse than every other arm.",
        ),
        (
            {"a": 400, "b": 399, "c": 300, "d": 200, "e": 100, "f": 0},
            "At the top, a cannot be told apart from b.",
        ),
    ],
)
def test_without_hypotheses_it_opens_with_the_arms_that_differ(levels, words):
    assert words in opening.headline(analysed(levels))


def test_with_targets_alone_it_opens_with_their_results():
    def opens(levels, *at_least):
        targets = [{"arm": "a", "metric": "return", "at_least": level} for level in at_least]
        return opening.answer(analysed(levels, targets=targets))

    told = "the return of a typical run of a is 3, where the target is at least"
    assert opens({"a": 3}, 0) == [f"Target open: {told} 0."]
    assert opens({"a": 3}, -50, -60, 90, -70) == [
        f"Targets met (3 of 4): {told} -50; {told} -60; and 1 more. "
        f"Target missed (1 of 4): {told} 90."
    ]
    assert "b is better than a" in opens({"a": 3, "b": 100}, 0)[1]


def test_the_best_arms_are_compared_however_many_clearer_pairs_there_are():
    analysis = analysed({f"low{n}": 100 * n for n in range(22)} | {"top": 5001, "next": 5000})
    rows = {row[0]: row for row in tables.pairs(analysis).rows}
    assert rows["top vs next"][2:5] == ["no", "1", "-19 to 21"]
    assert list(rows)[-1] == "top vs next"
    (table,) = ranking.tables(analysis)
    assert table.rows[0][:5] == ["top", "5001", "4981 to 5021", "5001", "4971"]
    assert "takes at least 14 seeds" in opening.headline(analysis)


def test_each_look_is_a_row_and_a_caution_follows_the_verdict_into_the_index(tmp_path):
    claim = {"treatment": "a", "control": "b", "expect": "equivalent", "margin": 1}
    claim["statistic"] = "mean"
    seeds = {"first": 6, "batch": 2, "at_most": 10}
    analysis = analysed({"a": 0, "b": 0}, hypotheses=claim, seeds=seeds)
    (panel,), (hypothesis,) = effects.verdicts(analysis.hypotheses).panels, analysis.hypotheses
    assert panel.rows == ["6 seeds", "8 seeds", "10 seeds"]
    intervals = [mark.x for mark in panel.marks if isinstance(mark, Line)]
    assert intervals == [look["interval"] for look in hypothesis["looks"]]
    blocks = opening.first_screen(analysis)
    assert blocks[2] == Caution(hypothesis["cautions"][0])
    assert "left open after look 3 of 3" in blocks[-1].items[0]
    summary = {"question": "", "hypotheses": [hypothesis], "targets": []}
    text = writing.index_text(tmp_path, {"made": summary | {"cautions": analysis.cautions}})
    assert "worst seed -30.<br>Caution: A collapse that no run has shown" in text


@pytest.mark.parametrize(("bounds", "stated"), [(None, True), ([-50, 150], False)])
def test_the_limit_is_stated_unless_bounds_allow_for_it(bounds, stated):
    claim = {"treatment": "a", "control": "b", "bounds": bounds}
    limits = opening.limits(analysed({"a": 100, "b": 0}, hypotheses=claim))
    assert ["up to 26%" in line for line in limits] == [True] * stated


def test_with_items_the_interval_over_seeds_alone_is_shown_beside_the_one_that_decides():
    rows = [
        (arm, seed, item, x + (arm == "a") * (100 + 400 * (-1) ** item))
        for arm in "ab"
        for seed, x in enumerate(SPREAD)
        for item in range(10)
    ]
    test = pd.DataFrame(rows, columns=["arm", "seed", "episode", "return"])
    claim = {"treatment": "a", "control": "b"}
    analysis = analysed({"a": 100, "b": 0}, test, hypotheses=claim, items="independent")
    assert opening.headline(analysis).startswith("Inconclusive")
    line = opening.first_screen(analysis)[-1].items[0]
    assert line.endswith("10 test items that they share. Over seeds alone it would be 80 to 120.")
    claims = [claim, claim | {"margin": 1}]
    twice = analysed({"a": 100, "b": 0}, test, hypotheses=claims, items="independent")
    (line,) = (line for line in opening.first_screen(twice)[-2].items if "Over seeds" in line)
    assert line.startswith("The intervals of hypotheses 1 and 2 cover the luck")
    assert effects.verdicts(analysis.hypotheses).panels[0].rows == [
        "seeds and items",
        "seeds alone",
    ]


@pytest.mark.parametrize(
    ("figure", "message"),
    [
        ("plot.png", "is a str, not a Chart"),
        (Chart("", "", [Panel("", "", "", [Line([1], [1], "fats")])]), "did you mean 'fast'"),
        (Chart("", "", [Panel("", "", "", [Points([1, 2], [1])])]), "differ in length"),
        (Chart("", "", [Panel("", "", "", [Line(["a"], [1])])]), "not numbers"),
    ],
)
def test_a_sections_faulty_figure_is_refused_by_name(figure, message):
    with pytest.raises(rlrepro.InputError, match=f"'Mine' of 'Part' .*{message}"):
        section_draft(rlrepro.Section("Part", figures={"Mine": figure}), 1, {"fast": "#000000"})


@pytest.mark.parametrize(
    ("claims", "words"),
    [
        (
            [("a", "b", "higher", 0), ("a", "c", "higher", 0), ("a", "d", "higher", 0)],
            "Supported (2 of 3): in a typical run, the return of a is higher than that of c and d. "
            "Inconclusive (1 of 3): the same comparison with b.",
        ),
        (
            [("c", "a", "higher", 5), ("d", "a", "higher", 5)],
            "Refuted (2 of 2): in a typical run, the return of c or d is not over 5 higher than "
            "that of a.",
        ),
        (
            [("a", "b", "equivalent", 1), ("d", "a", "lower", 0)],
            "Supported (1 of 2): in a typical run, the return of d is lower than that of a. "
            "Inconclusive (1 of 2): whether the return of a is within 1 of that of b.",
        ),
    ],
)
def test_several_hypotheses_are_named_and_share_an_axis_with_their_own_margins(claims, words):
    keys = ("treatment", "control", "expect", "margin")
    claims = [dict(zip(keys, claim, strict=True)) for claim in claims]
    analysis = analysed({"a": 200, "b": 200, "c": 0, "d": 0}, hypotheses=claims)
    assert opening.headline(analysis) == words
    (panel,) = effects.verdicts(analysis.hypotheses).panels
    assert len(panel.rows) == len(claims)
    if claims[0]["expect"] == "equivalent":
        regions = [mark for mark in panel.marks if isinstance(mark, Region)]
        assert regions == [Region(-1, 1, 0), Region(panel.x_range[0], 0, 1)]


def test_a_crowd_of_arms_leaves_its_names_to_the_table():
    levels = {f"arm{n}": 1000 * (n // 5) + n for n in range(10)}
    results = analysed(levels).results
    many = pd.concat([results.scores, results.scores.assign(seed=results.scores["seed"] + 10)])
    analysis = analyse(replace(results, scores=many), Experiment(arms={"a": None}, seeds=20))
    assert opening.answer(analysis)[0] == (
        "By the return of a typical run, arm9, arm8, arm7 and 2 more are better than arm4, arm3, "
        "arm2 and 2 more. No other pair can be told apart."
    )


def test_a_threshold_that_only_validation_reached_is_told_apart_from_trainings():
    analysis = analysed({"a": 0})
    results = replace(
        analysis.results,
        settings={"a": {"evaluation": {"threshold": 475}}},
        scores=analysis.results.scores.assign(reached_threshold=[1] + [0] * 9),
        validation=pd.DataFrame({"arm": "a", "seed": range(4), "return": [500, 500, 475, 474]}),
    )
    assert opening.unreached(replace(analysis, results=results)).startswith(
        "9 runs of a never reached the threshold in training, where 100 episodes in a row must "
        "average it, though 2 of them reached it in a validation."
    )
