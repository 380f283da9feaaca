"""Runs the stored policies of formats 1 and 2, whose actions are not today's settings.

Format 1 chooses among VTracer's own settings, and still does. Its network is given the observations
that it was trained on, so the numbers here must not change. Format 2 chose an enlargement and a
kind of curve where there is now a tolerance, and gets the nearest setting.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from rlrepro.studies.logos.v1.features import describe
from rlrepro.studies.logos.v1.images import Pixels, Raster, draw
from rlrepro.studies.logos.v1.similarity import Floats, pixel_colour_error
from rlrepro.studies.logos.v1.tracer.plain import trace
from rlrepro.studies.logos.v1.tracer.settings import DEFAULTS, SETTINGS, TOLERANCES, Setting
from rlrepro.studies.logos.v1.tries import OF_SETTINGS, Observation

LEVELS: dict[str, tuple[Any, ...]] = {
    "upscale": (1, 2),
    "colormode": ("color", "binary"),
    "hierarchical": ("stacked", "cutout"),
    "filter_speckle": (4, 8, 12),
    "color_precision": (4, 5, 6, 8),
    "layer_difference": (16, 32, 64),
    "mode": ("spline", "polygon"),
    "corner_threshold": (30, 60, 90),
    "length_threshold": (4.0, 7.0, 10.0),
    "splice_threshold": (20, 45),
}
# Levels of VTracer's defaults, for the fields that binary mode and polygons have no use for.
COLOUR_FIELDS = {"hierarchical": 0, "color_precision": 2, "layer_difference": 0}
SPLINE_FIELDS = {"corner_threshold": 1, "length_threshold": 0, "splice_threshold": 1}
TRIES, FEATURES = 4, 12
INPUTS = FEATURES + TRIES + 3 + (TRIES - 1) * (2 + len(LEVELS))
_COUNTS = np.array([len(levels) for levels in LEVELS.values()])
OUTPUTS = int(_COUNTS.sum())


def nearest_setting(
    palette: str = "none", upscale: int = 1, gradients: bool = False, curves: str = "spline"
) -> Setting:
    """Enlarging gave closer outlines, and polygons fewer nodes."""
    if palette == "none":
        return DEFAULTS
    return Setting(palette, gradients, TOLERANCES[(upscale < 4) + (curves == "polygon")])


def nearest_choice(logits: Callable[[Observation], Floats], observation: Observation) -> Setting:
    """The choice of a network of format 2, which sees each of its actions tried as today's is."""
    seen = np.concatenate([observation[:OF_SETTINGS], observation[OF_SETTINGS:][ACTIONS_2]])
    return SETTINGS[ACTIONS_2[logits(seen).argmax()]]


_CHOICES_2 = product(("clean", "noisy"), (2, 4), (False, True), ("spline", "polygon"))
ACTIONS_2 = [0, 0, *(SETTINGS.index(nearest_setting(*choices)) for choices in _CHOICES_2)]


class Try(NamedTuple):
    levels: tuple[int, ...]
    svg: str
    score: float
    measures: tuple[float, float, float]  # as the network sees them


@dataclass(frozen=True)
class VTracerPolicy:
    logits: Callable[[Observation], Floats]

    def best_trace(self, raster: Raster) -> tuple[str, str]:
        """The settings in words, and the trace, of the best of four tries."""
        features = describe(raster.seen)
        attempt = cache(lambda levels: _tried(raster, levels, features["curved"]))
        tries: list[Try] = []
        for _ in range(TRIES):
            logits = self.logits(_observe(tries, list(features.values())[:FEATURES]))
            fields = np.split(logits, _COUNTS.cumsum()[:-1])
            levels = {name: int(each.argmax()) for name, each in zip(LEVELS, fields, strict=True)}
            tries.append(attempt(tuple((levels | _unused(levels)).values())))
        best = max(tries, key=lambda each: each.score)
        words = (f"{name}={value}" for name, value in _arguments(best.levels).items())
        return " ".join(words), best.svg


def _unused(levels: dict[str, int]) -> dict[str, int]:
    return (COLOUR_FIELDS if levels["colormode"] else {}) | (
        SPLINE_FIELDS if levels["mode"] else {}
    )


def _arguments(levels: tuple[int, ...]) -> dict[str, Any]:
    named = dict(zip(LEVELS, levels, strict=True))
    return {
        name: LEVELS[name][level] for name, level in named.items() if name not in _unused(named)
    }


def _tried(raster: Raster, levels: tuple[int, ...], curved: float) -> Try:
    height, width, _ = raster.rgb.shape
    arguments = _arguments(levels)
    svg = trace(raster, **arguments)
    shown = np.array(Image.fromarray(draw(svg, 2 * width, 2 * height, raster.backdrop)).reduce(2))
    ssim = round(_ssim(shown, raster.seen), 6)
    error = round(pixel_colour_error(shown, raster.seen), 5)
    size, facets = math.log2(len(svg)), curved * (arguments["mode"] == "polygon")
    score = round(ssim - 0.02 * error - 0.005 * size - 0.04 * facets, 7)
    return Try(levels, svg, score, (20 * (ssim - 0.95), math.log1p(error) - 1, size / 2 - 6))


def _observe(tries: list[Try], features: list[float]) -> Observation:
    values = [2 * value - 1 for value in features]
    values += [2.0 * (len(tries) == number) for number in range(TRIES)]
    if tries:
        best = max(tries, key=lambda each: each.score)
        values += best.measures
        for each in tries:
            values += [min(20 * (best.score - each.score), 1.0), each is best]
            values += list(each.levels / (_COUNTS - 1) - 0.5)
    return np.pad(np.clip(values, -3, 3).round(4), (0, INPUTS - len(values))).astype(np.float32)


def _ssim(one: Pixels, other: Pixels) -> float:
    """Of luma, over all windows of 7x7 pixels, with K1 = 0.1 (Wang et al., 2004)."""

    def means(values: Floats) -> Floats:
        return np.asarray(ndimage.uniform_filter(values, 7)[3:-3, 3:-3])

    a, b = ((rgb @ np.array([299.0, 587.0, 114.0]) + 500) // 1000 for rgb in (one, other))
    mean_a, mean_b = means(a), means(b)
    cross, power = 2 * mean_a * mean_b, mean_a**2 + mean_b**2
    c1, c2 = (0.1 * 255) ** 2, (0.03 * 255) ** 2 * 48 / 49
    structure = (2 * means(a * b) - cross + c2) / (means(a * a + b * b) - power + c2)
    return float((structure * (cross + c1) / (power + c1)).mean())
