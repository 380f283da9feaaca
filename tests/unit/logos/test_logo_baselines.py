"""The fitted baselines on tables whose best answer is known, and the choice of artwork."""

import numpy as np
import pytest
import simple_icons_pack

from rlrepro import InputError
from rlrepro.studies.logos import artwork
from rlrepro.studies.logos.fit import best_portfolio, best_rule


def test_the_rule_finds_the_feature_that_decides():
    features = np.column_stack([np.arange(20) % 2, np.arange(20)]).astype(float)
    worth = np.column_stack([np.arange(20) < 8, np.arange(20) >= 8]).astype(float)
    assert best_rule(worth, features, depth=2) == (20, (1, 7, 0, 1))


def test_the_portfolio_drops_the_best_single_setting_for_four_specialists():
    worth = np.column_stack([np.full(4, 0.6), np.eye(4)])
    assert sorted(best_portfolio(worth, seen=worth)) == [1, 2, 3, 4]


def test_the_portfolio_avoids_a_setting_that_only_looks_good():
    worth, seen = np.array([[0.2, 0.9]]), np.array([[1.0, 0.5]])
    assert set(best_portfolio(worth, seen)) == {1}


@pytest.fixture(scope="module")
def specimens():
    counts = {kind: {"train": 1, "validation": 1, "test": 1} for kind in artwork.STAGES}
    return artwork.packaged(counts)


def test_every_kind_is_drawn_for_every_split(specimens):
    assert len({(each.kind, each.split) for each in specimens}) == len(specimens) == 18
    for each in specimens:
        assert each.source.shape[:2] == (2 * each.image.shape[0], 2 * each.image.shape[1])
        halved = each.source.reshape(-1, 2, each.image.shape[1], 2, 3).mean(axis=(1, 3))
        assert np.abs(halved - each.image).mean() < (12 if each.kind == "jpeg" else 1.5)


def test_icons_with_a_licence_of_their_own_are_left_out():
    assert all(simple_icons_pack.get_icon(icon.name).license is None for icon in artwork._icons())


def test_products_of_one_brand_share_a_split():
    google = [icon for icon in artwork._icons() if icon.name.startswith("google")]
    assert len(google) > 10
    assert len({artwork.split_of(icon.brand) for icon in google}) == 1


@pytest.mark.slow
def test_asking_for_more_logos_than_there_are_is_refused():
    with pytest.raises(InputError, match=r"counts\.text\.validation: there are only"):
        artwork.packaged({"text": {"validation": 10_000}})
