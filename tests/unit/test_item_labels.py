from types import SimpleNamespace

import pytest

from rlrepro.errors import InputError
from rlrepro.results.testing import play_and_score


def echo(run):
    return run.numbers


def scored(**numbers):
    run = SimpleNamespace(test=[], id=SimpleNamespace(seed=0), numbers=numbers)
    return play_and_score(run, [f"{__name__}:echo"])[1:]


def test_a_function_under_scores_may_name_its_items():
    scores, items = scored(item=[202412, 202501], gain=[1, 3], whole=5)
    assert scores == {"info.gain": 2, "info.whole": 5}
    assert items == [{"item": 202412, "info.gain": 1}, {"item": 202501, "info.gain": 3}]
    assert [row["item"] for row in scored(gain=[1, 3])[1]] == [0, 1]


@pytest.mark.parametrize("item", [[1, 1], [1], [0.5, 2], [float("nan"), 2], 3])
def test_names_that_do_not_fit_the_values_are_refused(item):
    with pytest.raises(InputError, match="`item`"):
        scored(item=item, gain=[1, 3])
