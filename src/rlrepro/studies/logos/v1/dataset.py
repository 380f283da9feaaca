"""A prepared set of logos: `logos.json` with the measures of every trace, and each input as PNG."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import zip_longest
from pathlib import Path

import numpy as np
from PIL import Image

from rlrepro import InputError
from rlrepro.studies.logos.v1.features import Features
from rlrepro.studies.logos.v1.images import Raster
from rlrepro.studies.logos.v1.similarity import Similarity
from rlrepro.studies.logos.v1.tracer.settings import DEFAULTS, SETTINGS, Setting
from rlrepro.studies.logos.v1.tries import Try
from rlrepro.toolkit.files import read_versioned

FORMAT = 3
SPLITS = ("train", "validation", "test")
PREPARE = "python -m rlrepro.studies.logos.v1 prepare"
SMALL_GAP = 0.005
WORST_REWARD = -1.0  # so that one logo cannot outweigh all the others


@dataclass(frozen=True)
class Identity:
    name: str
    brand: str  # all logos of a brand are in one split
    kind: str
    stage: int
    split: str
    credit: str


@dataclass(frozen=True)
class Logo(Identity):
    folder: Path
    number: int
    features: Features  # of the input
    source_nodes: int | None  # None if the source is no SVG
    against_input: dict[Setting, Try]
    against_source: dict[Setting, Try]

    @cached_property
    def scores(self) -> dict[Setting, float]:
        free = self.source_nodes or 1
        return {setting: each.score(free) for setting, each in self.against_source.items()}

    @cached_property
    def oracle(self) -> Setting:
        return max(SETTINGS, key=self.scores.__getitem__)

    def gap_closed(self, setting: Setting) -> float:
        return gap_closed(self.scores[setting], self.scores[DEFAULTS], self.scores[self.oracle])

    def is_success(self, setting: Setting) -> bool:
        return self.against_source[setting].is_success(self.source_nodes)

    def raster(self) -> Raster:
        return Raster(np.array(Image.open(picture(self.folder, self.number))))


def gap_closed(score: float, default: float, oracle: float) -> float:
    """The share of the way from the defaults to the oracle, but at least `WORST_REWARD`.

    A gap under `SMALL_GAP` counts as `SMALL_GAP`, measured down from the oracle.

    >>> round(gap_closed(0.93, default=0.90, oracle=0.94), 3)
    0.75
    >>> round(gap_closed(0.90, default=0.90, oracle=0.901), 3)
    0.8
    """
    return max(1 - (oracle - score) / max(oracle - default, SMALL_GAP), WORST_REWARD)


def picture(folder: Path, number: int) -> Path:
    return folder / "images" / f"{number}.png"


def read_logos(folder: Path) -> tuple[Logo, ...]:
    index = folder.resolve() / "logos.json"
    if not index.is_file():
        raise InputError(f"{folder} holds no logos.json; make it with `{PREPARE}`")
    return _read(index, index.stat().st_mtime_ns)


@cache  # the copies of an environment then share their logos
def _read(index: Path, modified: int) -> tuple[Logo, ...]:
    document = read_versioned(index, FORMAT)
    if document["format"] != FORMAT:
        raise InputError(
            f"{index} has other measures than Logos-v1 needs; make it again with `{PREPARE}`"
        )
    logos = []
    for number, row in enumerate(document["logos"]):
        for reference in ("against_input", "against_source"):
            row[reference] = {
                setting: Try(setting, Similarity(*measures), nodes)
                for setting, (*measures, nodes) in zip(SETTINGS, row[reference], strict=True)
            }
        logos.append(Logo(folder=index.parent, number=number, **row))
    return tuple(logos)


def in_turn(logos: Sequence[Logo], split: str, stage: int = 4) -> list[Logo]:
    """The logos of a split up to a stage of the curriculum, one of each kind in turn, so that the
    first n are as balanced as they can be."""
    kinds: dict[str, list[Logo]] = {}
    for logo in logos:
        if logo.split == split and logo.stage <= stage:
            kinds.setdefault(logo.kind, []).append(logo)
    if not kinds:
        raise InputError(f"there are no {split} logos up to stage {stage}; add more images")
    return [logo for row in zip_longest(*kinds.values()) for logo in row if logo]
