"""A user's images to SVG files, with an honest account of how like its image each one is."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from typer import format_filename

from rlrepro import InputError
from rlrepro.studies.logos.v1 import format_1
from rlrepro.studies.logos.v1.images import as_raster, fitted, image_files, read_image
from rlrepro.studies.logos.v1.policy import Policy
from rlrepro.studies.logos.v1.similarity import Similarity, drawn, similarity, windows
from rlrepro.studies.logos.v1.tracer.plain import trace
from rlrepro.studies.logos.v1.tracer.settings import DEFAULTS, Setting
from rlrepro.studies.logos.v1.tries import SIZE_WEIGHT
from rlrepro.toolkit.files import write_atomically


@dataclass(frozen=True)
class Vectorised:
    svg: str
    setting: str
    likeness: Similarity  # against the input
    defaults: Similarity
    default_size: int  # bytes
    notes: list[str]


def destinations(inputs: Sequence[Path], out: Path | None) -> dict[Path, Path]:
    """The SVG for each image. `a.png` and `a.jpg` side by side keep their suffixes."""
    by_identity: dict[Path, tuple[Path, Path]] = {}
    for given in inputs:
        folder, images = (given, image_files(given)) if given.is_dir() else (given.parent, [given])
        for image in images:
            place = out / image.relative_to(folder) if out else image
            by_identity.setdefault(image.parent.resolve() / image.name, (image, place))
    if not by_identity:
        raise InputError(f"there are no PNG or JPEG files in {', '.join(map(str, inputs))}")
    places = dict(by_identity.values())
    if out and out.suffix.lower() == ".svg" and not out.is_dir():
        if len(places) > 1:
            raise InputError(f"{out} is one file, for {len(places)} images; give --out a folder")
        return dict.fromkeys(places, out)
    if out and out.is_file():
        raise InputError(f"{out} is a file; give --out a folder, or a name that ends in .svg")
    stems = Counter(_identity(place.with_suffix("")) for place in places.values())
    taken: dict[str, Path] = {}
    for image, place in places.items():
        shared = stems[_identity(place.with_suffix(""))] > 1
        svg = places[image] = place.with_name(f"{place.name if shared else place.stem}.svg")
        if (other := taken.setdefault(_identity(svg), image)) != image:
            raise InputError(f"{other} and {image} would both become {svg}; rename one")
    return places


def _identity(path: Path) -> str:
    return str(path.resolve()).casefold()  # as on Windows and macOS


def convert(
    image: Path, svg: Path, policy: Policy | format_1.Policy, max_side: int, overwrite: bool
) -> str:
    """Write the SVG and describe it."""
    picture = read_image(image)
    try:
        if svg.exists() and not overwrite:
            raise InputError(f"{format_filename(svg)} exists; --overwrite replaces it")
        result = vectorise(picture, policy, max_side)
        write_atomically(svg, result.svg)
    except OSError as error:
        raise InputError(f"cannot write {format_filename(svg)} ({error.strerror})") from error
    ours, theirs = result.likeness, result.defaults
    lines = [
        f"{format_filename(image)} -> {format_filename(svg)}",
        f"settings: {result.setting}",
        f"colour SSIM {ours.ssim:.3f}, colour error {ours.colour_error:.2f}, "
        f"{len(result.svg):,} bytes "
        f"(defaults: {theirs.ssim:.3f}, {theirs.colour_error:.2f}, {result.default_size:,})",
        *(f"note: {note}" for note in result.notes),
    ]
    return "\n  ".join(lines)


def vectorise(image: Image.Image, policy: Policy | format_1.Policy, max_side: int) -> Vectorised:
    """The policy's trace, unless that of VTracer's defaults is more like the image."""
    reduced = fitted(image, max_side)
    raster = as_raster(reduced)
    reference = windows(raster.seen)
    setting, svg = policy.best_trace(raster)
    plain = trace(
        raster, path_precision=None
    )  # unlike the study's own, with all VTracer's decimals
    likeness, defaults = (similarity(drawn(each, raster), reference) for each in (svg, plain))
    # Copying an input's noise makes a trace more like it, so there the extra bytes count too.
    noisy = isinstance(setting, Setting) and setting.palette == "noisy"
    if defaults.ssim - noisy * SIZE_WEIGHT * math.log2(len(plain) / len(svg)) > likeness.ssim:
        setting, svg, likeness = DEFAULTS, plain, defaults
    notes = []
    if faults := likeness.faults():
        notes.append(f"this trace is poor, so look at it before you use it: {'; '.join(faults)}")
    if reduced.size != image.size:
        size = 'width="{}" height="{}"'
        stretched = size.format(*image.size) + ' preserveAspectRatio="none"'
        svg = svg.replace(size.format(*reduced.size), stretched, 1)
        notes.append(f"traced and measured at {reduced.width}x{reduced.height}; see --max-side")
    if raster.alpha is not None and _translucent(raster.alpha):
        notes.append("a trace has no partial transparency: those areas are now opaque or clear")
    return Vectorised(svg, str(setting), likeness, defaults, len(plain), notes)


def _translucent(alpha: np.ndarray) -> bool:
    """Whether there is more partial alpha than an anti-aliased rim."""
    return bool(ndimage.binary_erosion((alpha > 16) & (alpha < 240), iterations=2).any())
