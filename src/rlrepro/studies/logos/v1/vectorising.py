"""A user's images to SVG files, with an honest account of how like its image each one is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from typer import format_filename

from rlrepro import InputError
from rlrepro.studies.logos.v1.earlier_policies import VTracerPolicy
from rlrepro.studies.logos.v1.images import as_raster, fitted, image_files, read_image
from rlrepro.studies.logos.v1.nodes import count_nodes
from rlrepro.studies.logos.v1.policy import Policy
from rlrepro.studies.logos.v1.similarity import drawn, similarity, windows
from rlrepro.studies.logos.v1.tracer.plain import trace
from rlrepro.studies.logos.v1.tracer.settings import DEFAULTS
from rlrepro.studies.logos.v1.tries import Try
from rlrepro.toolkit.files import write_atomically


@dataclass(frozen=True)
class Vectorised:
    svg: str
    setting: str
    ours: Try  # against the input
    defaults: Try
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
    image: Path, svg: Path, policy: Policy | VTracerPolicy, max_side: int, overwrite: bool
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
    lines = [
        f"{format_filename(image)} -> {format_filename(svg)}",
        f"settings: {result.setting}",
        f"{_described(result.ours)}, {len(result.svg):,} bytes",
        f"VTracer's defaults: {_described(result.defaults)}",
        *(f"note: {note}" for note in result.notes),
    ]
    return "\n  ".join(lines)


def _described(attempt: Try) -> str:
    _, likeness, nodes = attempt
    return (
        f"{nodes:,} nodes, colour SSIM {likeness.colour_ssim:.3f}, "
        f"colour error {likeness.colour_error:.2f}"
    )


def vectorise(image: Image.Image, policy: Policy | VTracerPolicy, max_side: int) -> Vectorised:
    """The policy's trace, unless that of VTracer's defaults scores better against the image."""
    reduced = fitted(image, max_side)
    raster = as_raster(reduced)
    reference = windows(raster.seen)
    setting, svg = policy.best_trace(raster)
    plain = trace(raster, path_precision=None)  # with all VTracer's decimals, unlike the study's
    ours, defaults = (
        Try(DEFAULTS, similarity(drawn(each, raster), reference), count_nodes(each))
        for each in (svg, plain)
    )
    if defaults.score() > ours.score():
        setting, svg, ours = DEFAULTS, plain, defaults
    notes = []
    if faults := ours.similarity.faults():
        notes.append(f"this trace is poor, so look at it before you use it: {'; '.join(faults)}")
    if reduced.size != image.size:
        size = 'width="{}" height="{}"'
        stretched = size.format(*image.size) + ' preserveAspectRatio="none"'
        svg = svg.replace(size.format(*reduced.size), stretched, 1)
        notes.append(f"traced and measured at {reduced.width}x{reduced.height}; see --max-side")
    if raster.alpha is not None and (setting == DEFAULTS or isinstance(policy, VTracerPolicy)):
        notes.append("VTracer made this trace, so each pixel is either opaque or clear")
    return Vectorised(svg, str(setting), ours, defaults, notes)
