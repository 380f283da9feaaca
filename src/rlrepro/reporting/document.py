"""A report as a list of blocks of plain text, which each format escapes and lays out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rlrepro.visualization.charts import Chart

_NUMERIC = re.compile(r"(n/a|under| to | of |[-+\d.,e%± ])*( \(.*\))?")


@dataclass(frozen=True)
class Heading:
    text: str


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
    clips: Sequence[dict[str, Any]]  # `file` and `caption`


Block = Heading | Paragraph | Bullets | Code | Table | Picture | Videos


@dataclass(frozen=True)
class Document:
    name: str
    title: str
    colours: dict[str, str]
    blocks: Sequence[Block]

    @property
    def pictures(self) -> list[Picture]:
        return [block for block in self.blocks if isinstance(block, Picture) and block.png]
