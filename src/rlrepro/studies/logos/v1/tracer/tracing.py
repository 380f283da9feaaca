"""One image to SVG under any setting. Settings share whatever work they have in common."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from rlrepro.studies.logos.v1.images import Raster
from rlrepro.studies.logos.v1.tracer.boundaries import Boundary, boundaries
from rlrepro.studies.logos.v1.tracer.curves import fit_boundaries
from rlrepro.studies.logos.v1.tracer.outlines import Layers, layers, path_data
from rlrepro.studies.logos.v1.tracer.palette import NOISES, Floats, sharpened, tones
from rlrepro.studies.logos.v1.tracer.patches import Patches, patches
from rlrepro.studies.logos.v1.tracer.plain import trace
from rlrepro.studies.logos.v1.tracer.regions import Regions, regions
from rlrepro.studies.logos.v1.tracer.settings import Setting

T = TypeVar("T")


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
        self._known: dict[tuple[Any, ...], Any] = {}

    def __call__(self, setting: Setting) -> str:
        """An SVG document of the raster's own size."""
        palette, gradients, tolerance = setting
        if palette == "none":
            return trace(self.raster)
        # Where no gradient is found, the setting without them gives the same.
        gradients = gradients and any(len(f.stops) > 1 for f in self._regions(palette, True).fills)
        return self._document(palette, gradients, tolerance)

    @_once
    def _snapped(self, palette: str) -> tuple[Floats, Patches]:
        image = tones(self.raster)
        if palette == "noisy":
            image = sharpened(image)
        return image, patches(image, NOISES[palette])

    @_once
    def _regions(self, palette: str, gradients: bool) -> Regions:
        return regions(*self._snapped(palette), NOISES[palette], gradients)

    @_once
    def _layers(self, palette: str, gradients: bool) -> tuple[list[Boundary], Layers]:
        found = self._regions(palette, gradients)
        edges = boundaries(self._snapped(palette)[0], found)
        return edges, layers(found, edges)

    @_once
    def _document(self, palette: str, gradients: bool, tolerance: float) -> str:
        fills, (edges, stack) = (
            self._regions(palette, gradients).fills,
            self._layers(palette, gradients),
        )
        fitted = fit_boundaries(edges, tolerance)
        height, width, _ = self.raster.rgb.shape
        size = f'width="{width}" height="{height}"'
        lines = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}">']
        if stack.canvas:
            lines.append(fills[0].element("rect", size))
        for region in stack.sides:
            if data := path_data(region, stack, fitted):
                lines.append(fills[region].element("path", f'd="{data}"'))
        return "\n".join([*lines, "</svg>\n"])
