"""The stage that draws the logos that `params.yaml` names, and measures every trace of each."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import fields
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from rlrepro import InputError
from rlrepro.studies.logos.v1.artwork import Specimen, packaged
from rlrepro.studies.logos.v1.dataset import (
    FORMAT,
    SPLITS,
    Identity,
    Logo,
    in_turn,
    picture,
    read_logos,
)
from rlrepro.studies.logos.v1.features import describe
from rlrepro.studies.logos.v1.images import Raster, write_png
from rlrepro.studies.logos.v1.nodes import count_nodes
from rlrepro.studies.logos.v1.own_images import from_folder
from rlrepro.studies.logos.v1.similarity import ENLARGED, drawn, similarity, windows
from rlrepro.studies.logos.v1.tracer.settings import DEFAULTS, SETTINGS
from rlrepro.studies.logos.v1.tracer.tracing import Tracer
from rlrepro.toolkit.files import (
    file_digest,
    read_versioned,
    state_folder,
    value_digest,
    write_json,
    write_table,
)
from rlrepro.toolkit.settings import Record, Whole, read_mapping, validated
from rlrepro.toolkit.stages import map_in_workers

log = logging.getLogger(__name__)

DATA, SUMMARY = Path("data/logos"), Path("results/logos")
HARDEST = 3  # logos in the gallery, beside the first of each kind
_MEASURING = ("features.py", "images.py", "nodes.py", "prepare.py", "similarity.py", "tracer/*.py")
_LIBRARIES = ("fonttools", "numpy", "pillow", "resvg_py", "scipy", "vtracer")

Kind = Literal["geometric", "text", "flat", "gradient", "complex", "wordmark", "jpeg"]
Split = Literal["train", "validation", "test"]


class Parameters(Record):
    own: bool = False
    """Study the files in `images` rather than the packaged artwork."""
    images: Path = Path("experiments/logos/images")
    """A folder of PNG and JPEG files."""
    counts: dict[Kind, dict[Split, Whole]] = {}
    """Packaged logos of each kind in each split."""


def prepare(params: Path, workers: int | None = None) -> None:
    section = read_mapping(params).get("logos")
    wanted = validated(Parameters, section, params, lambda keys: ".".join(["logos", *keys]))
    _protect_own_images(wanted, params)
    specimens = from_folder(wanted.images) if wanted.own else packaged(wanted.counts)
    specimens.sort(key=lambda specimen: (specimen.stage, specimen.kind))
    if not specimens:
        raise InputError(f"{params}: logos: set `own: true`, or give `counts` above 0")
    log.info("Tracing %d logos in %d ways each", len(specimens), len(SETTINGS))
    # Processes, since neither VTracer nor resvg releases the GIL.
    rows = map_in_workers(_row, specimens, workers=workers, label=lambda logo: logo.name)
    for stale in DATA.glob("images/*.png"):
        stale.unlink()
    for number, specimen in enumerate(specimens):
        write_png(picture(DATA, number), specimen.image)
    write_json(DATA / "logos.json", {"format": FORMAT, "logos": rows})
    _write_summary(read_logos(DATA))
    for split in SPLITS:
        stages = [specimen.stage for specimen in specimens if specimen.split == split]
        log.info("%s: %d logos, %d of them in stage 1", split, len(stages), stages.count(1))


def _protect_own_images(wanted: Parameters, params: Path) -> None:
    """The stage deletes every PNG in the two folders that it fills with numbered pictures."""
    for folder in (DATA / "images", SUMMARY / "examples"):
        if wanted.own and folder.resolve().is_relative_to(wanted.images.resolve()):
            raise InputError(
                f"{params}: logos.images: this stage replaces the pictures in {folder}; keep yours "
                "in a folder apart from that, such as experiments/logos/images"
            )
        if foreign := sorted(file for file in folder.glob("*.png") if not file.stem.isdigit()):
            raise InputError(f"this stage would delete {foreign[0]}; move it out of {folder}")


def _row(specimen: Specimen) -> dict[str, Any]:
    """Each logo's measures are kept, so that a stage that is killed or extended repeats none."""
    source = specimen.source.encode() if isinstance(specimen.source, str) else specimen.source
    pixels = hashlib.sha256(specimen.image.tobytes() + bytes(source)).hexdigest()
    key = value_digest([pixels, specimen.image.shape, _measuring_code()])[:24]
    file = state_folder(Path.cwd()) / "logos" / f"{key}.json"
    if not file.is_file():
        write_json(file, {"format": 1, "measures": _measured(specimen)})
    identity = {field.name: getattr(specimen, field.name) for field in fields(Identity)}
    return identity | {**read_versioned(file)["measures"]}


@cache
def _measuring_code() -> list[str]:
    files = sorted(file for pattern in _MEASURING for file in Path(__file__).parent.glob(pattern))
    return [*map(file_digest, files), *map(version, _LIBRARIES)]


def _measured(specimen: Specimen) -> dict[str, Any]:
    tracer, source = Tracer(Raster(specimen.image)), specimen.source
    documents = [tracer(setting) for setting in SETTINGS]
    references = {
        "against_input": windows(specimen.image),
        "against_source": (
            drawn(source, tracer.raster, ENLARGED) if isinstance(source, str) else windows(source)
        ),
    }
    nodes = {svg: count_nodes(svg) for svg in set(documents)}
    row: dict[str, Any] = {
        "features": describe(specimen.image),
        "source_nodes": count_nodes(source) if isinstance(source, str) else None,
    }
    for name, reference in references.items():
        found = {
            svg: similarity(drawn(svg, tracer.raster, reference.scale), reference) for svg in nodes
        }
        row[name] = [[*found[svg], nodes[svg]] for svg in documents]
    return row


def _write_summary(logos: Sequence[Logo]) -> None:
    """A row for each logo, and the gallery's inputs: the first test logos, and the hardest."""
    rows = [
        {name: getattr(logo, name) for name in ("number", "name", "kind", "split", "credit")}
        | {"source_nodes": logo.source_nodes}
        | {"gap": round(logo.scores[logo.oracle] - logo.scores[DEFAULTS], 7)}
        | {
            "oracle": SETTINGS.index(logo.oracle),
            "oracle_success": int(logo.is_success(logo.oracle)),
        }
        for logo in logos
    ]
    write_table(SUMMARY / "logos.csv", rows, 10, ())
    for stale in SUMMARY.glob("examples/*.png"):
        stale.unlink()
    tested = in_turn(logos, "test")
    first = tested[: len({logo.kind for logo in tested})]
    hardest = sorted(
        tested, key=lambda logo: logo.against_source[logo.oracle].similarity.colour_ssim
    )
    for logo in (*first, *hardest[:HARDEST]):
        write_png(SUMMARY / "examples" / f"{logo.number}.png", logo.raster().rgb)
