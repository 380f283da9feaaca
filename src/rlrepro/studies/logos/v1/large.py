"""The stage that sets the command against VTracer, on a logo of each kind at 2,000 pixels."""

import io
from functools import partial
from pathlib import Path
from typing import Any

import vtracer
from PIL import Image

from rlrepro.studies.logos.v1.artwork import STAGES, Specimen, packaged
from rlrepro.studies.logos.v1.images import Raster
from rlrepro.studies.logos.v1.nodes import count_nodes
from rlrepro.studies.logos.v1.policy import read_policy
from rlrepro.studies.logos.v1.similarity import drawn, similarity
from rlrepro.studies.logos.v1.vectorising import vectorise
from rlrepro.toolkit.files import write_table
from rlrepro.toolkit.stages import map_in_workers

SIDE = 2000


def compare(policy: Path, out: Path, workers: int | None = None) -> None:
    logos = packaged({kind: {"test": 1} for kind in STAGES}, SIDE)
    logos.sort(key=lambda logo: (logo.stage, logo.kind))
    measure = partial(measured, policy=policy)
    write_table(
        out, map_in_workers(measure, logos, workers=workers, label=lambda logo: logo.name), 6, ()
    )


def measured(logo: Specimen, policy: Path) -> dict[str, Any]:
    """Both traces against the source, at their own size. VTracer gets no argument but the image."""
    image, file = Image.fromarray(logo.image), io.BytesIO()
    image.save(file, "png")
    documents = {
        "": vectorise(image.convert("RGBA"), read_policy(policy), SIDE).svg,
        "default_": vtracer.convert_raw_image_to_svg(file.getvalue(), "png"),
    }
    assert isinstance(logo.source, str)
    raster = Raster(logo.image)
    reference = drawn(logo.source, raster)
    row = {"name": logo.name, "kind": logo.kind, "source_nodes": count_nodes(logo.source)}
    for prefix, svg in documents.items():
        found = similarity(drawn(svg, raster), reference)
        row |= {f"{prefix}colour_ssim": found.colour_ssim, f"{prefix}nodes": count_nodes(svg)}
    return row
