"""The objective against known values, and the features that the agent sees."""

import numpy as np
import pytest

from rlrepro.studies.logos.v1.dataset import gap_closed
from rlrepro.studies.logos.v1.features import describe
from rlrepro.studies.logos.v1.images import draw
from rlrepro.studies.logos.v1.nodes import count_nodes
from rlrepro.studies.logos.v1.similarity import Similarity
from rlrepro.studies.logos.v1.tracer.settings import Setting
from rlrepro.studies.logos.v1.tries import Try, kept

RING = '<circle cx="4.5" cy="4.5" r="3" fill="none" stroke="#c21"/>'
TRIANGLE = '<path d="M1 1L8 3L3 8Z" fill="#c21"/>'
CLOSE = Try(Setting("clean", True, 0.1), Similarity(1, 0.9, 0.1, 0, 0), nodes=64)


def shape(markup):
    return draw(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9">{markup}</svg>', 128, 128
    )


def test_the_objective_has_its_stated_weights_and_the_sources_nodes_are_free():
    assert CLOSE.score(16) == pytest.approx(0.9 - 0.3 * 0.1 - 0.02 * 2)
    assert CLOSE.score(64) == CLOSE.score(500) == pytest.approx(0.9 - 0.3 * 0.1)


def test_a_trace_that_copies_noise_with_many_nodes_is_not_kept():
    noisy = CLOSE._replace(similarity=Similarity(1, 0.93, 0.1, 0, 0), nodes=1000)
    assert kept([noisy, CLOSE]) == CLOSE
    assert kept([noisy._replace(nodes=100), CLOSE]) != CLOSE


def test_a_success_has_few_nodes_and_outlines_that_hold_when_enlarged():
    wobbly = CLOSE._replace(similarity=CLOSE.similarity._replace(outline_error=0.13))
    assert (CLOSE.is_success(26), CLOSE.is_success(25)) == (True, False)
    assert (wobbly.is_success(64), wobbly.is_success(None)) == (False, True)


@pytest.mark.parametrize(
    ("markup", "nodes"),
    [
        (TRIANGLE, 3),
        (RING, 4),
        ('<path d="M0 0h9v9H0V0zm2 2 3 0 0 3z"/>', 7),
        ('<path d="M0 5a5 5 0 1010 0A5 5 0 100 5"/>', 4),
        ('<g><path d="M0 0c1 1 2 1 3 0s2-1 3 0"/><rect rx="1"/></g>', 11),
        ('<polygon points="0,0 4,0 4,4 2,6 0,4"/>', 5),
    ],
)
def test_nodes_are_counted_as_an_editor_shows_them(markup, nodes):
    assert count_nodes(f'<svg xmlns="http://www.w3.org/2000/svg">{markup}</svg>') == nodes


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
