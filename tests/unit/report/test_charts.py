import rlrepro
from rlrepro.visualization.training import learning_curves
from synthetic_results import write_results


def levels(results):
    marks = learning_curves(results).panels[0].marks
    return [mark.arm for mark in marks if getattr(mark, "stroke", "") == "level"]


def test_a_baseline_is_a_level_only_if_it_is_tested_where_the_others_train(tmp_path):
    write_results(tmp_path / "made", {"learner": 280, "pilot": 250}, seeds=2, scripted=["pilot"])
    results = rlrepro.load_results(tmp_path / "made")
    assert levels(results) == ["pilot"]
    results.settings["pilot"]["evaluation"]["env"] = {"kwargs": {"period": "test"}}
    assert levels(results) == []
