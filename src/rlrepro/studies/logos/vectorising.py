"""One user's image to one SVG, the way an episode goes."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image
from scipy import ndimage

from rlrepro.studies.logos.env.actions import DEFAULTS, Setting
from rlrepro.studies.logos.env.features import describe
from rlrepro.studies.logos.env.objective import Likeness, against_input, draw_doubled
from rlrepro.studies.logos.env.tracing import trace
from rlrepro.studies.logos.env.tries import TRIES, Try, kept, observe
from rlrepro.studies.logos.images import as_raster, fitted
from rlrepro.studies.logos.policy import Policy


@dataclass(frozen=True)
class Vectorised:
    svg: str
    setting: Setting
    likeness: Likeness  # against the input
    defaults: Likeness
    notes: list[str]


def vectorise(image: Image.Image, policy: Policy, max_side: int) -> Vectorised:
    """The best of the policy's tries and the defaults, judged against the input."""
    reduced = fitted(image, max_side)
    raster = as_raster(reduced)
    features = describe(raster.seen)

    @cache
    def traced(setting: Setting) -> tuple[str, Try]:
        svg = trace(raster, setting)
        return svg, Try(setting, against_input(draw_doubled(svg, raster), raster, svg))

    tries: list[Try] = []
    for _ in range(TRIES):
        tries.append(traced(policy(observe(tries, features)))[1])
    defaults = traced(DEFAULTS)[1]
    best = kept([*tries, defaults], features)
    svg, notes = traced(best.setting)[0], []
    if reduced.size != image.size:
        size = 'width="{}" height="{}"'
        stretched = size.format(*image.size) + ' preserveAspectRatio="none"'
        svg = svg.replace(size.format(*reduced.size), stretched, 1)
        notes.append(f"traced at {reduced.width}x{reduced.height}; --max-side raises that")
    if raster.alpha is not None and _translucent(raster.alpha):
        notes.append("VTracer has no partial transparency: those areas are now opaque or clear")
    return Vectorised(
        svg, best.setting, best.likeness._replace(size=len(svg)), defaults.likeness, notes
    )


def _translucent(alpha: np.ndarray) -> bool:
    """Whether there is more partial alpha than an anti-aliased rim."""
    return bool(ndimage.binary_erosion((alpha > 16) & (alpha < 240), iterations=2).any())
