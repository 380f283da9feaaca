"""A report as a list of blocks of plain text, which each format escapes and lays out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rlrepro.reports.charts.marks import Chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame, Series

_NUMERIC = re.compile(r"(n/a|under|over| to | of |[-+\d.,e%± ])*(\s\(.*\))?")


@dataclass(frozen=True)
class Caution:
    text: str


@dataclass(frozen=True)
class Links:
    targets: dict[str, str]  # files beside the report, by their text


@dataclass(frozen=True)
class Paragraph:
    text: str
    strong: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Table:
    """On the page, what follows a cell's first line is in small print."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def numeric(self) -> list[bool]:
        """Which columns to align on the right."""
        return [
            all(_NUMERIC.fullmatch(row[column]) for row in self.rows)
            for column in range(len(self.header))
        ]


def column_groups(widths: Mapping[int, float], room: float) -> list[list[int]]:
    """The columns of a table that is too wide, as tables that each repeat the first.

    >>> column_groups({0: 2, 1: 5, 2: 3, 3: 5}, room=10)
    [[0, 1, 2], [0, 3]]
    """
    first, *others = widths
    groups = [[first]]
    for column in others:
        if sum(widths[other] for other in (*groups[-1], column)) > room:
            groups.append([first])
        groups[-1].append(column)
    return groups


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes  # empty if only the page can show it
    pdf: bytes
    chart: Chart | None = None  # what the page draws in place of the PNG


@dataclass(frozen=True)
class Videos:
    gif: str | None  # paths are from the report's folder
    gif_content: bytes
    clips: Sequence[dict[str, Any]]  # `file` and `caption`


Block = Paragraph | Caution | Links | Bullets | Code | Table | Picture | Videos


@dataclass(frozen=True)
class Part:
    heading: str  # the first part has none
    blocks: Sequence[Block]
    folded: bool = False  # until the reader opens it

    @property
    def on_paper(self) -> list[Block]:
        """Without what only the page can show."""
        return [block for block in self.blocks if not isinstance(block, Picture) or block.png]


@dataclass(frozen=True)
class Document:
    name: str
    title: str
    colours: dict[str, str]
    parts: Sequence[Part]

    @property
    def pictures(self) -> list[Picture]:
        return [b for part in self.parts for b in part.on_paper if isinstance(b, Picture)]

    @property
    def has_videos(self) -> bool:
        return any(isinstance(block, Videos) for part in self.parts for block in part.blocks)


@dataclass(frozen=True)
class Section:
    """A part of the report, shown in every format. All its text is plain text, never markup.

    Tables and figures are keyed by their captions. A table's index is shown only if it has a
    name. A figure is a `rlrepro.charts.Chart`, which the page draws interactively, or a
    `matplotlib.figure.Figure(figsize=(9, 4))`: the report's style is in force while the function
    runs.

    `scores` adds metrics that hypotheses and targets can name as `info.NAME`. Each is a Series
    with one number per run, indexed by arm and seed, or in a suite by arm, task and seed.

    A section that `leads` stands right under the verdict, and its first paragraph joins the answer.
    """

    title: str
    paragraphs: Sequence[str] = ()
    tables: Mapping[str, "DataFrame"] = field(default_factory=dict)
    figures: Mapping[str, "Chart | Figure"] = field(default_factory=dict)
    scores: Mapping[str, "Series"] = field(default_factory=dict)
    leads: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.paragraphs, str):
            self.__dict__["paragraphs"] = [self.paragraphs]  # it is frozen
