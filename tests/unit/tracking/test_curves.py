import random

import pytest

from rlrepro.tracking.curves import Curves, Point
from stored_runs import append, episodes, finish


def test_episodes_are_averaged_by_span_and_validations_keep_their_step(tmp_path):
    append(tmp_path, "episodes", episodes([10, 16, 20, 60, 70]))
    append(tmp_path, "updates", [{"step": 64, "update": 1, "loss": 0.5}])
    append(tmp_path, "validation", [{"step": 50, "return": 7}])
    finish(tmp_path, 80)
    assert Curves(tmp_path).rest() == [
        Point(16, {"train/return": 13, "train/length": 10}),
        Point(50, {"validation/return": 7}),
        Point(64, {"train/return": 40, "train/length": 10, "update/loss": 0.5}),
        Point(80, {"train/return": 70, "train/length": 10}),
    ]


def test_a_span_waits_until_the_run_has_passed_it(tmp_path):
    append(tmp_path, "episodes", episodes([10, 20, 64]))
    assert [point.step for point in Curves(tmp_path).before(64)] == [16]


@pytest.mark.parametrize("seed", range(20))
def test_cuts_torn_rows_and_restarts_give_the_points_of_an_unbroken_run(tmp_path, seed):
    chance, rows = random.Random(seed), episodes(range(7, 5000, 7))
    append(tmp_path, "episodes", rows)
    finish(tmp_path, 5000)
    log, unbroken = tmp_path / "episodes.jsonl", Curves(tmp_path).rest()
    whole, size, reached, points, curves = log.read_bytes(), 0, 0, [], Curves(tmp_path)
    while size < len(whole):
        resumes = chance.random() < 0.2
        size = max(0, size + chance.randrange(-4000, 0) if resumes else size + 1500)
        log.write_bytes(whole[:size])
        if not resumes:  # until it has, the progress of the earlier attempt stands
            reached = 7 * whole[:size].count(b"\n")
        if chance.random() < 0.2:
            curves = Curves(tmp_path, first_step=points[-1].step + 1 if points else 0)
        points += curves.before(reached)
    assert points + curves.rest() == unbroken


def test_a_run_that_resumes_with_other_rows_still_gives_each_step_once(tmp_path):
    append(tmp_path, "episodes", episodes(range(10, 300, 10)))
    curves = Curves(tmp_path)
    first = curves.before(290)
    (tmp_path / "episodes.jsonl").unlink()
    append(tmp_path, "episodes", episodes(range(3, 500, 3), lambda _: -1.25))
    finish(tmp_path, 500)
    assert [point.step for point in first] == [16, 64, 144, 256]
    assert [(p.step, p.values["train/return"]) for p in curves.rest()] == [
        (400, -1.25),
        (500, -1.25),
    ]
