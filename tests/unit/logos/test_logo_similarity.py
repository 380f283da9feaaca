"""The colour SSIM, and what counts as close to a source."""

import numpy as np
import pytest

from logo_samples import document, gradient_disc, pixels, sample
from rlrepro.studies.logos.v1.images import Raster, draw
from rlrepro.studies.logos.v1.similarity import drawn, lab, pixel_colour_error, similarity, windows


def compared(one, other):
    return similarity(windows(one), windows(other))


def test_an_image_is_like_itself():
    for image in (pixels(sample((61, 47))), np.full((8, 8, 3), 200, np.uint8)):
        assert compared(image, image) == (1, 1, 0, 0, 0)


def test_cielab_agrees_with_published_values():
    colours = np.array([[255, 255, 255], [255, 0, 0], [0, 0, 255], [5, 5, 5]], float)
    known = [[100, 0, 0], [53.24, 80.09, 67.20], [32.30, 79.19, -107.86], [1.37, 0, 0]]
    assert lab(colours) == pytest.approx(np.array(known), abs=0.01)


def test_the_colour_error_of_pixels_is_their_distance_in_cielab():
    black, white, red = (np.full((8, 8, 3), each, np.uint8) for each in (0, 255, (255, 0, 0)))
    assert pixel_colour_error(black, white) == pytest.approx(100, abs=0.01)
    known = np.linalg.norm([53.24, 80.09, 67.20])
    assert pixel_colour_error(black, red) == pytest.approx(known, abs=0.02)


def test_a_gradient_that_became_one_colour_keeps_its_structure_and_fails():
    source = pixels(gradient_disc())
    flat = pixels(gradient_disc(colours=[source[64, 64]] * 2))
    found = compared(flat, source)
    assert found.ssim > 0.95
    assert found.colour_ssim < 0.5
    assert any("colours are off" in fault for fault in found.faults())


@pytest.mark.parametrize("ink", ["black", "#a0c0e0"])
@pytest.mark.parametrize("growth", [0.1, 0.3])
def test_the_outline_error_is_the_distance_between_outlines_whatever_the_contrast(ink, growth):
    source, grown = (
        document(f'<circle cx="60" cy="48" r="{radius}" fill="{ink}"/>')
        for radius in (30, 30 + growth)
    )
    raster = Raster(draw(source, 128, 96))
    found = similarity(drawn(grown, raster, 4), drawn(source, raster, 4))
    assert found.outline_error == pytest.approx(growth, rel=0.15)
    assert any("outlines are off" in fault for fault in found.faults(4)) == (growth > 0.125)


def test_a_wide_margin_hides_nothing():
    source, wrong = pixels(sample()), pixels(sample(sides=5))
    wide = [
        np.pad(image, ((200, 200), (200, 200), (0, 0)), constant_values=255)
        for image in (wrong, source)
    ]
    assert compared(*wide)[1:3] == pytest.approx(compared(wrong, source)[1:3], abs=0.03)
    assert "outlines are off" in compared(*wide).faults()[0]


def test_one_small_part_in_the_wrong_colour_fails():
    source = pixels(sample((256, 192)))
    wrong = source.copy()
    wrong[90:110, 70:90] = (170, 70, 30)
    (fault,) = compared(wrong, source).faults()
    assert "plainly wrong colour" in fault
