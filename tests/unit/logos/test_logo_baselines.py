"""The fitted baselines on tables whose best answer is known, and the choice of artwork."""

import numpy as np
import pytest
import simple_icons_pack

from rlrepro import InputError
from rlrepro.studies.logos.v1 import artwork
from rlrepro.studies.logos.v1.fit import best_presets, best_rule


def test_the_rule_finds_the_feature_that_decides():
    features = np.column_stack([np.arange(20) % 2, np.arange(20)]).astype(float)
    worth = np.column_stack([np.arange(20) < 8, np.arange(20) >= 8]).astype(float)
    assert best_rule(worth, features, depth=2) == (20, (1, 7, 0, 1))


def test_presets_are_the_best_set_under_the_choice_that_the_input_makes():
    worth = np.array([[0.6, 1, 0], [0.6, 0, 1]])
    assert best_presets(worth, worth, 1) == (0,)
    assert best_presets(worth, worth, 2) == (1, 2)
    misleading = np.array([[1, 2, 3], [1, 0, 0]])
    assert best_presets(worth, misleading, 2) == (0, 1)


@pytest.fixture(scope="module")
def specimens():
    counts = {kind: {"train": 1, "validation": 1, "test": 1} for kind in artwork.STAGES}
    return artwork.packaged(counts)


def test_every_kind_is_drawn_for_every_split(specimens):
    assert len({(each.kind, each.split) for each in specimens}) == len(specimens) == 18
    for each in specimens:
        assert 100 < max(each.image.shape) <= 512
        damage = np.abs(each.source.astype(int) - each.image).mean()
        assert 0 < damage < 12 if each.kind == "jpeg" else damage == 0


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
