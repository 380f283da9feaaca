"""The objective against known values, and the features that the agent sees."""

import numpy as np
import pytest

from rlrepro.studies.logos.v1.dataset import gap_closed
from rlrepro.studies.logos.v1.features import describe
from rlrepro.studies.logos.v1.images import draw
from rlrepro.studies.logos.v1.similarity import Similarity
from rlrepro.studies.logos.v1.tracer.settings import Setting
from rlrepro.studies.logos.v1.tries import Try, kept

RING = '<circle cx="4.5" cy="4.5" r="3" fill="none" stroke="#c21"/>'
TRIANGLE = '<path d="M1 1L8 3L3 8Z" fill="#c21"/>'
SPLINE = Try(Setting("clean", 2), Similarity(0.9, 1, 0, 0), size=4096)
POLYGON = SPLINE._replace(setting=Setting("clean", 2, curves="polygon"), size=1024)


def shape(markup):
    return draw(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9">{markup}</svg>', 128, 128
    )


def test_the_objective_has_its_stated_weights():
    assert SPLINE.score(curved=0.5) == pytest.approx(0.9 - 0.005 * 12)
    assert POLYGON.score(curved=0.5) == pytest.approx(0.9 - 0.005 * 10 - 0.04 * 0.5)


def test_smaller_polygons_are_kept_for_a_straight_logo_and_not_for_a_round_one():
    assert kept([SPLINE, POLYGON], describe(shape(TRIANGLE))) == POLYGON
    assert kept([POLYGON, SPLINE], describe(shape(RING))) == SPLINE


def test_the_share_of_the_gap_has_a_floor_and_needs_no_gap():
    assert gap_closed(0.875, default=0.90, oracle=0.95) == pytest.approx(-0.5)
    assert gap_closed(0.50, default=0.90, oracle=0.95) == -1
    assert gap_closed(0.90, default=0.90, oracle=0.90) == 1


def test_features_tell_curves_from_corners_and_see_damage_and_gradients():
    ring = shape(RING)
    clean = describe(ring)
    assert clean["curved"] > 0.9
    assert describe(shape(TRIANGLE))["curved"] < 0.1
    noisy = (ring * 0.9 + np.random.default_rng(0).integers(0, 12, ring.shape)).astype(np.uint8)
    assert describe(noisy)["noise"] > 10 * clean["noise"]
    ramp = np.broadcast_to(np.arange(128, dtype=np.uint8)[:, None], (128, 128, 3)).copy()
    assert describe(ramp)["shading"] > 1 > 100 * clean["shading"]
