"""The stage that draws the logos, and freezes the default score and the oracle of each."""

import io
import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer
from PIL import Image

from rlrepro.errors import InputError
from rlrepro.files import write_atomically, write_json
from rlrepro.studies.logos.artwork import Specimen, packaged
from rlrepro.studies.logos.command import run
from rlrepro.studies.logos.env.actions import DEFAULTS, Setting, number_of
from rlrepro.studies.logos.env.cache import Scorer
from rlrepro.studies.logos.env.dataset import (
    FORMAT,
    SPLITS,
    Logo,
    cache_folder,
    pictures,
    read_logos,
)
from rlrepro.studies.logos.env.features import describe
from rlrepro.studies.logos.env.objective import objective
from rlrepro.studies.logos.env.upscaling import Pixels
from rlrepro.studies.logos.own_images import from_folder
from rlrepro.studies.logos.parameters import read_parameters
from rlrepro.studies.logos.search import oracle
from rlrepro.studies.logos.workers import spread

log = logging.getLogger(__name__)

EXAMPLES = 5  # of the first stage; one of each later kind


def prepare(
    params: Path = Path("experiments/logos/params.yaml"),
    data: Path = Path("data/logos"),
    summary: Path = Path("results/logos"),
    workers: Annotated[int | None, typer.Option(min=1, help="By default, all cores.")] = None,
) -> None:
    """Write the logos that PARAMS names to DATA, and what reports need of them to SUMMARY."""
    parameters = read_parameters(params)
    specimens = from_folder(parameters.images) if parameters.own else packaged(parameters.counts)
    if not specimens:
        raise InputError(f"{params}: logos: set `own: true`, or give `counts` above 0")
    specimens.sort(key=lambda specimen: (specimen.stage, specimen.kind))
    write_logos(specimens, data, workers)
    write_summary(read_logos(data), summary)
    for split in SPLITS:
        stages = [specimen.stage for specimen in specimens if specimen.split == split]
        log.info("%s: %d logos, %d of them in stage 1", split, len(stages), stages.count(1))


def write_logos(specimens: Sequence[Specimen], folder: Path, workers: int | None = 1) -> None:
    rows = []
    for number, row in enumerate(spread(_searched, specimens, workers)):
        specimen = specimens[number]
        image, source = pictures(folder, number)
        _write_png(image, specimen.image)
        _write_png(source, specimen.source)
        rows.append(row)
        if len(rows) % 25 == 0 or len(rows) == len(specimens):
            log.info("Found the oracle of %d of %d logos", len(rows), len(specimens))
    write_json(folder / "logos.json", {"format": FORMAT, "logos": rows})


def write_summary(logos: Sequence[Logo], folder: Path) -> None:
    """A row for each logo, and the gallery's images: the first test logos, not the best ones."""
    rows = [
        {
            label: getattr(logo, label)
            for label in ("number", "name", "kind", "stage", "split", "credit")
        }
        | {"curved": logo.curved, "gap": round(logo.oracle_score - logo.default_score, 7)}
        | {"oracle": number_of(logo.oracle), "oracle_score": logo.oracle_score}
        | {
            f"oracle_{key}": value
            for key, value in logo.scorer(logo.oracle).source._asdict().items()
        }
        for logo in logos
    ]
    table = pd.DataFrame(rows)
    # A spreadsheet would run a file name that starts like a formula.
    table[["name", "credit"]] = table[["name", "credit"]].replace(r"^([=+@-])", r"'\1", regex=True)
    write_atomically(folder / "logos.csv", table.to_csv(index=False, lineterminator="\n"))
    for stale in folder.glob("examples/*.png"):
        stale.unlink()
    shown: Counter[str] = Counter()
    for logo in logos:
        if logo.split == "test" and shown[logo.kind] < (EXAMPLES if logo.stage == 1 else 1):
            shown[logo.kind] += 1
            _write_png(folder / "examples" / f"{logo.number}.png", logo.scorer.raster.rgb)


def _write_png(path: Path, pixels: Pixels) -> None:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png")
    write_atomically(path, file.getvalue())


def _searched(specimen: Specimen) -> dict[str, Any]:
    scorer = Scorer(specimen.image, specimen.source, cache_folder())
    curved = describe(specimen.source).curved
    default_size = scorer(DEFAULTS).source.size

    def score(setting: Setting) -> float:
        return objective(scorer(setting).source, setting, curved, default_size)

    best = oracle(score)
    labels = ("name", "brand", "kind", "stage", "split", "credit")
    return {label: getattr(specimen, label) for label in labels} | {
        "features": describe(specimen.image)._asdict(),
        "curved": curved,
        "default_size": default_size,
        "default_score": score(DEFAULTS),
        "oracle": best._asdict(),
        "oracle_score": score(best),
    }


if __name__ == "__main__":
    run(prepare)
