"""A region's outline: its shape as a bitmap, and VTracer's curves around that as path data."""

import io
import re
from typing import Any, NamedTuple

import numpy as np
import vtracer
from PIL import Image, ImageFilter
from scipy import ndimage

from rlrepro.studies.logos.v1.tracer.patches import CLEAR
from rlrepro.studies.logos.v1.tracer.plain import BLUR
from rlrepro.studies.logos.v1.tracer.regions import Box, Regions

CURVES: dict[str, dict[str, Any]] = {
    # VTracer's defaults suit shapes at their own size. These follow an enlarged one more closely,
    # with fewer segments.
    "spline": {"corner_threshold": 30, "length_threshold": 40.0, "splice_threshold": 20},
    "polygon": {"mode": "polygon"},
}
_MARGIN = 3  # pixels around a region. Past the image's edge they keep VTracer's corners unseen.
_NUMBER = re.compile(r"-?[\d.]+")


class Shape(NamedTuple):
    left: int
    top: int
    bitmap: bytes  # a BMP file, black inside the shape


def shape(regions: Regions, region: int, box: Box, scale: int) -> Shape:
    """The region at `scale` times the image's size. It runs on under those that are painted
    later, by a pixel or across a whole hole, so that no seam shows between them."""
    rows, columns = (
        np.arange(part.start - _MARGIN, part.stop + _MARGIN).clip(0, limit - 1)
        for part, limit in zip(box, regions.labels.shape, strict=True)
    )
    labels, other, share = (
        values.take(rows, 0).take(columns, 1)
        for values in (regions.labels, regions.other, regions.share)
    )
    inside = labels == region
    gaps, count = ndimage.label(~inside)
    stays_open = np.zeros(count + 1, bool)
    for touched in (gaps[0], gaps[-1], gaps[:, 0], gaps[:, -1], gaps[labels == CLEAR]):
        stays_open[touched] = True
    stays_open[0] = False
    body = ~stays_open[gaps]
    rim = body | (other == region)
    rim[1:] |= body[:-1]
    rim[:-1] |= body[1:]
    rim[:, 1:] |= body[:, :-1]
    rim[:, :-1] |= body[:, 1:]
    cover = rim * ((labels >= region) * (1 - share) + (other >= region) * share)
    image = Image.fromarray((255 * cover + 0.5).astype(np.uint8))
    if scale > 1:
        image = image.resize((scale * image.width, scale * image.height), Image.Resampling.BICUBIC)
        image = image.filter(ImageFilter.GaussianBlur(BLUR))
    file = io.BytesIO()
    image.point([255] * 128 + [0] * 128).save(file, "bmp")
    return Shape(
        scale * (box[1].start - _MARGIN), scale * (box[0].start - _MARGIN), file.getvalue()
    )


def outline(figure: Shape, curves: str) -> str:
    """Path data in relative steps, which take half the bytes of VTracer's own."""
    document = vtracer.convert_raw_image_to_svg(
        figure.bitmap,
        "bmp",
        colormode="binary",
        filter_speckle=2,
        path_precision=1,
        **CURVES[curves],
    )
    loops = []
    for data, shift in re.findall(r'<path d="([^"]*)"[^>]*translate\(([^)]*)\)', document):
        origin = _tenths(shift)[0] + (10 * figure.left, 10 * figure.top)
        for loop in data.split("M")[1:]:
            points = _tenths(loop)
            command, each = ("c", 3) if "C" in loop else ("l", 1)
            steps = points[1:] - points[:-1:each].repeat(each, axis=0)
            if len(steps):
                loops.append(f"M{_written(points[0] + origin)}{command}{_written(steps)}z")
    return "".join(loops)


def _tenths(text: str) -> np.ndarray:
    return (10 * np.array(_NUMBER.findall(text), float)).round().astype(int).reshape(-1, 2)


def _written(tenths: np.ndarray) -> str:
    return " ".join(f"{value / 10:g}" for value in tenths.ravel().tolist()).replace(" -", "-")
