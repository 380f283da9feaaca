"""The palettes and gradients of `Logos-v1`, on pictures whose right trace is known."""

import re

import numpy as np
import pytest
from PIL import Image

from logo_samples import BLUE, RED, as_jpeg, document, gradient_disc, pixels, rendered, sample
from rlrepro import InputError
from rlrepro.studies.logos.v1.images import Raster, as_raster, draw
from rlrepro.studies.logos.v1.similarity import drawn, similarity, windows
from rlrepro.studies.logos.v1.tracer.fills import fit_gradient
from rlrepro.studies.logos.v1.tracer.plain import doubled, trace
from rlrepro.studies.logos.v1.tracer.settings import DEFAULTS, SETTINGS, Setting
from rlrepro.studies.logos.v1.tracer.tracing import Tracer

POINTS = np.random.default_rng(0).uniform(0, 100, (400, 2))


def likeness(svg, source):
    return similarity(drawn(svg, Raster(source)), windows(source))


def test_a_linear_gradient_gets_its_direction_and_two_stops():
    along = POINTS @ (0.6, 0.8)
    colours = np.column_stack([50 + along, -0.3 * along, 0 * along])
    fill = fit_gradient(POINTS, colours)
    assert (fill.radial, len(fill.stops)) == (False, 2)
    assert np.abs(fill.anchor) == pytest.approx([0.6, 0.8], abs=0.01)
    assert fill.error(POINTS, colours) < 0.1


def test_a_radial_gradient_gets_its_centre():
    distance = np.hypot(*(POINTS - (30, 60)).T)
    fill = fit_gradient(POINTS, np.column_stack([50 + 2 * distance, 0.4 * distance, 0 * distance]))
    assert fill.radial
    assert fill.anchor == pytest.approx((30, 60), abs=1)


@pytest.mark.parametrize("shape", ["linear", "radial"])
def test_a_shaded_disc_becomes_one_path_with_a_gradient(shape):
    source = pixels(gradient_disc(256, radial=shape == "radial"))
    tracer = Tracer(Raster(source))
    svg = tracer(Setting("clean", True, 0.2))
    assert (svg.count("<path"), svg.count(f"<{shape}Gradient")) == (1, 1)
    assert likeness(svg, source).faults() == []
    assert likeness(tracer(DEFAULTS), source).faults() != []
    assert "Gradient" not in tracer(Setting("clean", False, 0.2))


def test_a_jpeg_of_one_colour_is_snapped_to_it():
    image = sample((256, 192), colours=(RED, RED))
    tracer = Tracer(Raster(pixels(as_jpeg(image, 40))))
    svg = tracer(Setting("noisy", True, 0.2))
    paper, *ink = (list(bytes.fromhex(code)) for code in re.findall('fill="#(.{6})"', svg))
    assert paper == pytest.approx([255] * 3, abs=3)
    assert ink[:2] == [pytest.approx(RED, abs=6)] * 2
    assert len(ink) <= 4  # the rest are specks of ringing
    assert likeness(svg, pixels(image)).faults() == []
    assert tracer(DEFAULTS).count("<path") > 20


def test_rings_in_a_jpeg_stay_flat_and_their_gaps_white():
    rings = "".join(f'<circle cx="90" cy="90" r="{radius}"/>' for radius in (40, 56, 72))
    source = document(f'<g fill="none" stroke="#d02090" stroke-width="9">{rings}</g>', 180, 180)
    image = pixels(as_jpeg(Image.fromarray(draw(source, 180, 180)), 60))
    svg = Tracer(Raster(image))(Setting("noisy", True, 0.2))
    assert "Gradient" not in svg
    assert draw(svg, 180, 180)[90, [90 + 48, 90 + 64]].min() >= 252


def test_steep_gradients_side_by_side_stay_one_gradient_each():
    ends = [("#f00", "#ff0"), ("#00f", "#0ff"), ("#030", "#8f8")]
    source = document(
        "".join(
            f'<linearGradient id="g{n}" x2="{n % 2}" y2="{1 - n % 2}"><stop stop-color="{start}"/>'
            f'<stop offset="1" stop-color="{end}"/></linearGradient>'
            f'<rect x="{4 + 40 * n}" y="18" width="40" height="60" fill="url(#g{n})"/>'
            for n, (start, end) in enumerate(ends)
        )
    )
    image = draw(source, 128, 96)
    svg = Tracer(Raster(image))(Setting("clean", True, 0.2))
    assert (svg.count("<path"), svg.count("<linearGradient")) == (3, 3)
    assert likeness(svg, image).faults() == []


@pytest.mark.parametrize(
    "markup",
    [
        '<circle cx="40" cy="50" r="30" fill="#d21" opacity=".3"/>',
        '<g opacity=".6"><path d="M9 9h70v60H9z" fill="red"/><path d="M30 30h90v20H30z"/></g>',
        '<path d="M9 9h99v80H9z"/><path d="M9 30h110v20H9z" fill="#0af" opacity=".5"/>',
        '<linearGradient id="a"><stop stop-color="#d21"/><stop offset="1" stop-color="#d21" '
        'stop-opacity="0"/></linearGradient><path d="M10 30h100v40H10z" fill="url(#a)"/>',
    ],
)
def test_partial_transparency_looks_the_same_on_any_background(markup):
    source = document(markup)
    svg = Tracer(as_raster(rendered(source)))(Setting("clean", True, 0.1))
    assert svg.count("<path") <= 4
    for backdrop in ("#ffffff", "#004000"):
        ours, true = (draw(each, 128, 96, backdrop).astype(int) for each in (svg, source))
        assert np.percentile(np.abs(ours - true), 98) <= 4


@pytest.mark.parametrize("setting", SETTINGS[1:], ids=str)
def test_a_palette_keeps_colours_and_holes(setting):
    image = sample((96, 72), background=(0, 0, 0, 0))
    image.paste((0, 0, 0, 0), (26, 30, 38, 42))
    svg = Tracer(as_raster(image))(setting)
    shown = draw(svg, 96, 72, "#00ff00").astype(int)
    assert shown[2, 2].tolist() == shown[36, 32].tolist() == [0, 255, 0]
    assert shown[20, 32] == pytest.approx(RED, abs=2)
    assert shown[36, 76] == pytest.approx(BLUE, abs=2)


@pytest.mark.parametrize("upscale", [1, 2])
@pytest.mark.parametrize("colormode", ["color", "binary"])
def test_vtracer_by_itself_leaves_a_small_hole_clear(upscale, colormode):
    image = Image.new("RGBA", (40, 40), "black")
    image.paste((0, 0, 0, 0), (12, 12, 19, 19))
    shown = draw(trace(as_raster(image), upscale, colormode=colormode), 40, 40, "#00ff00")
    assert (shown[15, 15].tolist(), shown[30, 30].tolist()) == ([0, 255, 0], [0, 0, 0])


def test_doubling_leaves_almost_no_blends():
    large = doubled(pixels(sample()))
    _, counts = np.unique(large.reshape(-1, 3), axis=0, return_counts=True)
    assert large.shape == (96, 128, 3)
    assert np.sort(counts)[-3:].sum() > 0.99 * counts.sum()


def test_a_panic_in_vtracer_becomes_a_message():
    with pytest.raises(InputError, match="VTracer gave up"):
        trace(Raster(pixels(sample())), color_precision=0)


def test_a_trace_does_not_depend_on_those_before_it():
    raster = Raster(pixels(as_jpeg(gradient_disc(96), 60)))
    shared = Tracer(raster)
    assert [shared(setting) for setting in SETTINGS] == [
        Tracer(raster)(setting) for setting in SETTINGS
    ]
