"""Elo against answers known on paper, and the reward presets against their schedule."""

import math

import pandas as pd
import pytest

from rlrepro.experiments.composition import Presets
from rlrepro.experiments.settings import RewardSettings
from rlrepro.studies.rocket.sections.strength import elo
from rlrepro.training.environments.shaping import Shaper

FAMILIES = {
    "goals": ("goal", "own_goal"),
    "basic": ("speed_to_ball", "ball_to_goal", "touch", "shot", "time"),
    "positioning": ("alignment", "goal_side", "save", "boost"),
    "aerials": ("aerial_touch",),
    "mechanics": ("mechanic",),
}


def games(*records):
    rows = [
        (player, rival, *score)
        for player, rival, *counts in records
        for score, count in zip([(2, 1), (1, 1), (0, 3)], counts, strict=True)
        for _ in range(count)
    ]
    return pd.DataFrame(rows, columns=["player", "rival", "goals", "conceded"])


def test_odds_of_ten_to_one_are_400_points_with_the_binomial_interval():
    rating = elo(games(("a", "chaser", 99, 1, 9))).loc["a"]  # 100 of 110 with the imaginary draw
    error = 400 / math.log(10) * math.sqrt(1 / 100 + 1 / 10)
    assert rating.tolist() == pytest.approx([1400, 1400 - 1.96 * error, 1400 + 1.96 * error], 1e-4)


def test_ratings_chain_through_rivals_whichever_side_is_named_first():
    ratings = elo(games(("chaser", "a", 100, 0, 1000), ("b", "a", 1000, 0, 100)))["elo"]
    assert ratings[["chaser", "a", "b"]].tolist() == pytest.approx([1000, 1400, 1800], abs=4)


def test_a_lead_over_another_player_has_the_interval_of_their_own_games():
    played = games(("a", "chaser", 3, 0, 3), ("b", "a", 1000, 0, 100))
    lead = elo(played, above="a").loc["b"]  # though each is known only roughly on the scale
    error = 400 / math.log(10) * math.sqrt(1 / 1000 + 1 / 100)
    assert lead.tolist() == pytest.approx([400, 400 - 1.96 * error, 400 + 1.96 * error], abs=2)


def test_perfect_scores_rate_as_finite():
    ratings = elo(games(("a", "chaser", 10, 0, 0), ("b", "chaser", 0, 0, 10)))["elo"]
    gap = 400 * math.log10(21)
    assert ratings[["a", "b"]].tolist() == pytest.approx([1000 + gap, 1000 - gap])


@pytest.mark.parametrize("preset", ["rocket-reference", "rocket-tuned"])
def test_the_families_fade_in_on_schedule_and_double_in_context(preset):
    [settings] = Presets().by_layer([("use", {"reward": preset})])
    terms = RewardSettings(**settings["reward"]).terms
    shaper = Shaper(terms)
    assert set(terms) == {name for family in FAMILIES.values() for name in family}
    expected = {
        0: [1, 0, 0, 0, 0],
        100_000: [1, 0.5, 0, 0, 0],
        400_000: [1, 1, 1, 0.2, 0],
        500_000: [1, 1, 1, 0.4, 1],
        800_000: [1, 1, 1, 1, 1],
    }
    for step, shares in expected.items():
        weights = shaper.weights({}, step)
        for family, share in zip(FAMILIES.values(), shares, strict=True):
            for name in family:
                assert weights.get(name, 0) == pytest.approx(share * terms[name].weight)

    def paid(name, **context):
        transition = (None, None, None, {"reward_terms": {name: 1}, **context})
        return shaper.pay(weights, transition, dict.fromkeys(terms, 0.0))

    assert paid("goal") == paid("own_goal", last_defender=True)
    assert paid("goal") == {"rocket-reference": 100, "rocket-tuned": 5}[preset]
    assert all(paid(name, overtime=True) == 2 * paid(name) for name in terms)
    assert paid("save", last_defender=True) == 2 * paid("save")
