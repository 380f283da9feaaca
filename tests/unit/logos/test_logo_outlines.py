"""Fitted outlines, against the shapes that were drawn."""

import re

import numpy as np
import pytest
from PIL import Image

from logo_samples import document, rendered
from rlrepro.studies.logos.v1.images import Raster, as_raster, draw
from rlrepro.studies.logos.v1.nodes import count_nodes
from rlrepro.studies.logos.v1.similarity import drawn, similarity
from rlrepro.studies.logos.v1.tracer.settings import SETTINGS, TOLERANCES, Setting
from rlrepro.studies.logos.v1.tracer.tracing import Tracer


def traced(markup, tolerance=0.1):
    return Tracer(Raster(draw(document(markup), 128, 96)))(Setting("clean", True, tolerance))


def segments(svg):
    """Of the only path: each command, with its points as complex numbers."""
    (data,) = re.findall(' d="([^"]*)"', svg)
    return [
        (command, np.array(numbers.split(), float).view(complex))
        for command, numbers in re.findall("([MLC])([^A-Z]*)", data)
    ]


def outline_error(svg, markup):
    raster = Raster(np.zeros((96, 128, 3), np.uint8))
    return similarity(drawn(svg, raster, 4), drawn(document(markup), raster, 4)).outline_error


@pytest.mark.parametrize("tolerance", TOLERANCES)
@pytest.mark.parametrize(("sides", "turn"), [(3, 0.3), (4, 0.0), (4, 0.2), (5, 1.0), (6, 0.52)])
def test_a_polygon_gets_its_own_corners_and_no_curve(sides, turn, tolerance):
    corners = 60.3 + 47.6j + 40 * np.exp(1j * (turn + 2 * np.pi * np.arange(sides) / sides))
    points = " ".join(f"{each.real},{each.imag}" for each in corners)
    found = segments(traced(f'<polygon points="{points}" fill="#18c"/>', tolerance))
    assert [command for command, _ in found] == ["M", *"L" * (sides - 1)]
    assert max(np.abs(corners - points[0]).min() for _, points in found) < 0.25


def test_a_stem_is_upright_and_placed_within_a_fraction_of_a_pixel():
    found = segments(traced('<rect x="20.25" y="10.5" width="6.5" height="70.25"/>'))
    nodes = np.array([points[0] for _, points in found])
    assert sorted(nodes.real) == pytest.approx([20.25, 20.25, 26.75, 26.75], abs=0.03)
    assert sorted(nodes.imag) == pytest.approx([10.5, 10.5, 80.75, 80.75], abs=0.03)


def test_a_circle_is_a_few_curves_that_meet_smoothly():
    markup = '<circle cx="60.2" cy="48.7" r="40"/>'
    svg = traced(markup)
    _, *curves = segments(svg)
    assert len(curves) <= 4
    assert outline_error(svg, markup) < 0.06
    for (_, before), (_, after) in zip(curves, [*curves[1:], curves[0]], strict=True):
        assert abs(np.angle((after[0] - before[2]) / (before[2] - before[1]))) < 0.005


def test_round_corners_stay_round_and_the_sides_between_them_straight():
    markup = '<rect x="10" y="10" width="100" height="70" rx="9"/>'
    svg = traced(markup)
    assert (count_nodes(svg), svg.count("C")) == (4 + 8, 4)
    assert outline_error(svg, markup) < 0.04


def test_a_wider_tolerance_takes_fewer_nodes():
    waves = "".join(f"q4 {height} 8 0" for height in (1, -1.5) * 6)
    close, loose = (traced(f'<path d="M10 30{waves}v40H10z"/>', each) for each in (0.1, 0.4))
    assert count_nodes(close) > count_nodes(loose)


@pytest.mark.parametrize("zoom", [1, 5])
@pytest.mark.parametrize("border", ["M50 10L75 86", "M50 10Q95 40 55 86"])
def test_no_background_shows_between_neighbours(border, zoom):
    markup = f'<path d="M10 10h108v76H10z" fill="#c00"/><path d="{border}H118V10z" fill="#00c"/>'
    green = np.array(rendered(traced(markup), zoom))[..., 1]
    assert green[14 * zoom : 82 * zoom, 12 * zoom : 116 * zoom].max() <= 8


def test_what_runs_under_a_thin_line_does_not_come_out_beyond_it():
    markup = '<circle cx="60" cy="48" r="35" fill="#e00" stroke="black" stroke-width="2.5"/>'
    markup += '<path d="M5 5L120 90" stroke="#00e" stroke-width="3"/>'
    assert outline_error(traced(markup), markup) < 0.1


def test_the_inside_of_a_letter_is_a_hole():
    svg = traced('<circle cx="60" cy="48" r="25" fill="none" stroke="black" stroke-width="9"/>')
    without_background = np.array(rendered(re.sub("<rect[^>]*>", "", svg)))
    assert without_background[48, [60, 85], 3].tolist() == [0, 255]


def test_shapes_that_leave_the_image_reach_its_very_edge():
    markup = '<path d="M0 0h128v96H0z" fill="#fc0"/><path d="M0 0h50L30 96H0z" fill="#13c"/>'
    markup += '<path d="M20 40h200v20H20z" fill="#c11"/>'
    assert outline_error(traced(markup), markup) < 0.03


@pytest.mark.parametrize("seed", range(12))
def test_any_tangle_of_pixels_gives_closed_paths_near_the_image(seed):
    random = np.random.default_rng(seed)
    colours = random.integers(0, 256, (2 + seed % 4, 4), np.uint8)
    colours[:, 3] = [255, *random.choice([0, 128, 255] if seed % 2 else [255], len(colours) - 1)]
    image = Image.fromarray(colours[random.integers(len(colours), size=(12, 12))])
    tracer = Tracer(as_raster(image.resize((12 * (1 + seed % 3),) * 2, Image.Resampling.NEAREST)))
    for setting in SETTINGS[4::4]:
        data = "".join(re.findall(' d="([^"]*)"', tracer(setting)))
        assert re.fullmatch(r"(M[-\d. LC]+Z)*", data)
        assert all(-15 < float(number) < 51 for number in re.findall(r"-?[\d.]+", data))
