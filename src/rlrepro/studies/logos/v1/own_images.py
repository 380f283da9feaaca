"""Makes the study's logos from a user's folder of images."""

import logging
import re
from dataclasses import replace
from pathlib import Path

from rlrepro import InputError
from rlrepro.studies.logos.v1.artwork import WIDE, Specimen, damaged, lot
from rlrepro.studies.logos.v1.features import describe
from rlrepro.studies.logos.v1.images import as_raster, fitted, image_files, read_image

log = logging.getLogger(__name__)

KINDS = ("simple", "medium", "complex")  # stages 1 to 3
MAX_IMAGES = 2000
_DEAL = ("train", "validation", "test", "train", "test")


def from_folder(folder: Path) -> list[Specimen]:
    """Brands are dealt to the splits, each split is cut into thirds by complexity, and every third
    logo gets a damaged copy."""
    if not folder.is_dir():
        raise InputError(f"images: {folder} is not a folder")
    paths = image_files(folder)
    if len(paths) > MAX_IMAGES:
        raise InputError(f"{folder} has {len(paths):,} images; the limit is {MAX_IMAGES:,}")
    unique: dict[bytes, Specimen] = {}
    for path in paths:
        try:
            specimen = _specimen(path, path.relative_to(folder))
        except InputError as error:
            log.warning("%s is left out: %s", path, error)
            continue
        if unique.setdefault(specimen.image.tobytes(), specimen) is not specimen:
            log.warning("%s is left out: it is a copy of another image", path)
    brands = sorted({specimen.brand for specimen in unique.values()}, key=lot)
    if len(brands) < 3:
        raise InputError(
            f"{folder} has usable images of {len(brands)} brands, and the three splits need one "
            "each. A brand is a subfolder, or else a file's name up to its first space, - or _"
        )
    splits = {brand: _DEAL[place % len(_DEAL)] for place, brand in enumerate(brands)}
    specimens = []
    for split in dict.fromkeys(_DEAL):
        members = [specimen for specimen in unique.values() if splits[specimen.brand] == split]
        for rank, specimen in enumerate(sorted(members, key=_complexity)):
            third = 3 * rank // len(members)
            specimens.append(replace(specimen, split=split, kind=KINDS[third], stage=third + 1))
            if rank % 3 == 0:
                specimens.append(damaged(specimens[-1]))
    return specimens


def _specimen(path: Path, relative: Path) -> Specimen:
    image = as_raster(fitted(read_image(path), WIDE)).seen
    brand = relative.parts[0] if relative.parent.name else re.split(r"[-_ @.]", relative.stem)[0]
    name = relative.as_posix()
    return Specimen(name, brand.casefold(), "", 0, "", name, image, image)


def _complexity(specimen: Specimen) -> float:
    features = describe(specimen.image)
    return features["edges"] + features["colours"] + features["parts"] + features["shading"]
