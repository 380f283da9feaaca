"""One image to SVG under any setting. Settings share whatever work they have in common."""

import hashlib
import math
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
from scipy import ndimage

from rlrepro.studies.logos.v1.images import Raster
from rlrepro.studies.logos.v1.tracer.outlines import Shape, outline, shape
from rlrepro.studies.logos.v1.tracer.palette import TOLERANCES, Floats, sharpened, tones
from rlrepro.studies.logos.v1.tracer.patches import Patches, patches
from rlrepro.studies.logos.v1.tracer.plain import trace
from rlrepro.studies.logos.v1.tracer.regions import Regions, regions
from rlrepro.studies.logos.v1.tracer.settings import Setting

SMALL = 256  # regions of a smaller image are enlarged to this size, before any upscaling
# Upscaling is cut back to stay within these. Past them it costs time and bytes, and does not show.
MAX_SIDE = 2048
MAX_AREA = 36_000_000  # pixels in the boxes of all regions

T = TypeVar("T")
Shapes = tuple[int, list[Shape | None]]


def _once(method: Callable[..., T]) -> Callable[..., T]:
    """As `functools.cache`, but the arrays are freed with their tracer."""

    def remembered(tracer: "Tracer", *arguments: Any) -> T:
        if (key := (method, *arguments)) not in tracer._known:
            tracer._known[key] = method(tracer, *arguments)
        return cast(T, tracer._known[key])

    return remembered


class Tracer:
    def __init__(self, raster: Raster) -> None:
        self.raster = raster
        alpha = raster.alpha
        self._opacity = np.ones(raster.rgb.shape[:2]) if alpha is None else alpha / 255
        self._known: dict[tuple[Any, ...], Any] = {}
        self._outline = cache(outline)

    def __call__(self, setting: Setting) -> str:
        """An SVG document of the raster's own size."""
        if setting.palette == "none":
            return trace(self.raster, setting.upscale)
        height, width, _ = self.raster.rgb.shape
        fills = self._regions(setting.palette, setting.gradients).fills[1:]
        scale, shapes = self._shapes(setting.palette, setting.gradients, setting.upscale)
        canvas = f"M0 0h{scale * width}v{scale * height}H0z"
        lines = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {scale * width} {scale * height}">'
        ]
        for fill, figure in zip(fills, shapes, strict=True):
            if data := self._outline(figure, setting.curves) if figure else canvas:
                # Named by its content, so that two SVGs pasted into one page cannot clash.
                name = "g" + hashlib.sha256(fill.markup("", scale)[1].encode()).hexdigest()[:8]
                paint, gradient = fill.markup(name, scale)
                lines.append(f'{gradient}<path fill="{paint}" d="{data}"/>')
        return "\n".join([*lines, "</svg>\n"])

    @_once
    def _snapped(self, palette: str) -> tuple[Floats, Patches]:
        image = tones(self.raster.rgb)
        if palette == "noisy":
            image = sharpened(image)
        return image, patches(image, self._opacity > 0.5, TOLERANCES[palette])

    @_once
    def _regions(self, palette: str, gradients: bool) -> Regions:
        image, found = self._snapped(palette)
        return regions(image, self._opacity, found, TOLERANCES[palette], gradients)

    @_once
    def _shapes(self, palette: str, gradients: bool, upscale: int) -> Shapes:
        """The scale, and each region's shape at it. None stands for the whole canvas, which the
        first region of an opaque image fills."""
        found = self._regions(palette, gradients)
        boxes = dict(enumerate(ndimage.find_objects(found.labels), 1))
        canvas = [boxes.pop(1)] if found.labels.all() else []
        area = sum(found.labels[box].size for box in boxes.values())
        side = max(found.labels.shape)
        wanted = upscale * max(1, SMALL // side)
        scale = max(1, min(wanted, MAX_SIDE // side, math.isqrt(MAX_AREA // (area + 1))))
        shapes = [shape(found, region, box, scale) for region, box in boxes.items()]
        return scale, [*[None] * len(canvas), *shapes]
