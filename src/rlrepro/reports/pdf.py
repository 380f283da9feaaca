"""A document as a PDF, with the same bytes every time."""

import io
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from itertools import zip_longest
from pathlib import Path

import matplotlib
from fpdf import FPDF, Align, FontFace
from PIL import Image

from rlrepro.reports import document as blocks
from rlrepro.reports.charts import fonts
from rlrepro.reports.document import Block, Document
from rlrepro.reports.formats import printable

MARGIN = 51  # points, as are all lengths here
WIDTH, HEIGHT = 595.28 - 2 * MARGIN, 841.89 - 2 * MARGIN  # of A4
PADDING = 4
SENTENCE = 90  # the least width of a column of sentences
SMALLEST = 4.0
SQUEEZE = 0.85  # the share of its width to which a table may shrink, rather than split
TALLEST = 30  # lines of a cell, were every letter square; a row cannot cross a page


@dataclass(frozen=True)
class Style:
    size: float
    after: float = 0
    emphasis: str = ""
    grey: int = 0
    fill: str = ""
    bullet: str = ""
    needs: float = 0  # room on the page, so that it stays with what it introduces


BODY = Style(9, after=6)
STRONG = Style(10.5, after=10, emphasis="B")
TITLE = replace(STRONG, size=16)
HEADING = replace(STRONG, size=12.5)
CAUTION = replace(BODY, fill="#FFF8DC")
CAPTION = Style(8, after=6, grey=85)
LEAD = replace(CAPTION, needs=60)
BULLET = Style(9, after=3, bullet="•")
CELL = Style(7.5)
HEADER = replace(CELL, emphasis="B")


class _Pages(FPDF):
    def __init__(self) -> None:
        super().__init__(unit="pt", format="A4")
        self.width_of = cache(self._width_of)

    def _width_of(self, text: str, style: Style) -> float:
        self.set_font(fonts.USUAL, style.emphasis, style.size)
        return float(self.get_string_width(text))

    def footer(self) -> None:
        self.set_y(-MARGIN / 2 - 8)
        self.set_font(fonts.USUAL, size=8)
        self.set_text_color(0)
        self.cell(0, text=str(self.page), align="C")


def pdf(document: Document) -> bytes:
    pages = _blank("".join(map(_shown, _texts(document))))
    pages.set_title(printable(document.title))
    _write(pages, document.title, TITLE)
    for part in document.parts:
        if part.heading and part.on_paper:
            pages.ln(8)
            _write(pages, part.heading, replace(HEADING, needs=_room_for(part.on_paper[0]) + 40))
        for block in part.on_paper:
            if isinstance(block, blocks.Picture):
                _make_room(pages, _room_for(block))
                pages.image(io.BytesIO(block.png), Align.C, h=_height(block))
            for text, style in _lines(block):
                _write(pages, text, style)
            if isinstance(block, blocks.Table):
                _tables(pages, block)
    return bytes(pages.output())


def _blank(text: str) -> _Pages:
    """A first page, with the fonts that `text` needs."""
    pages = _Pages()
    pages.set_creation_date(datetime(2000, 1, 1, tzinfo=UTC))
    pages.alias_nb_pages("")  # or {nb} in a user's text would become a number
    pages.set_margin(MARGIN)
    pages.c_margin = 0
    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    pages.add_font(fonts.USUAL, "", folder / "DejaVuSans.ttf")
    pages.add_font(fonts.USUAL, "B", folder / "DejaVuSans-Bold.ttf")
    others = fonts.families(text)[1:]
    for family in others:
        pages.add_font(family, "", fonts.file_of(family))
    pages.set_fallback_fonts(others, exact_match=False)
    # Shaping joins letters and writes from right to left. It is slow, and Latin needs neither.
    if others or any(unicodedata.bidirectional(c) in ("R", "AL", "NSM") for c in set(text)):
        pages.set_text_shaping(True, features={"liga": False, "kern": False})
    pages.add_page()
    return pages


def _shown(text: str) -> str:
    return fonts.legible(printable(text))


def _texts(document: Document) -> Iterator[str]:
    yield document.title
    for part in document.parts:
        yield part.heading
        for block in part.on_paper:
            yield from (text for text, _ in _lines(block))
            if isinstance(block, blocks.Table):
                yield from (cell for row in (block.header, *block.rows) for cell in row)


def _lines(block: Block) -> list[tuple[str, Style]]:
    """A block's running text."""
    match block:
        case blocks.Paragraph():
            return [(block.text, STRONG if block.strong else BODY)]
        case blocks.Caution():
            return [(f"Caution: {block.text}", CAUTION)]
        case blocks.Code():
            return [(line, BODY) for line in block.text.splitlines()]
        case blocks.Bullets():
            return [(item, BULLET) for item in block.items]
        case blocks.Videos():
            return [(f"{clip['caption']} ({clip['file']})", BULLET) for clip in block.clips]
        case blocks.Table() if block.caption:
            return [(block.caption, LEAD)]
        case blocks.Picture():
            return [(block.caption, CAPTION)]
    return []


def _height(picture: blocks.Picture) -> float:
    width, height = Image.open(io.BytesIO(picture.png)).size
    return min(height, height * WIDTH / width, HEIGHT - 110)


def _room_for(block: Block) -> float:
    """For its start. A picture stays with its caption."""
    return _height(block) + 50 if isinstance(block, blocks.Picture) else LEAD.needs


def _make_room(pages: _Pages, height: float) -> None:
    if pages.will_page_break(height):
        pages.add_page()


def _width(pages: _Pages, text: str, style: Style) -> float:
    """Letter by letter, as lines are broken. Joined letters mostly take less."""
    return sum(pages.width_of(letter, style) for letter in text)


def _widest_word(pages: _Pages, text: str, style: Style) -> float:
    """Scripts that are written without spaces may break anywhere."""
    words = (word for word in text.split() if word.isascii() or len(word) < 20)
    return max((_width(pages, word, style) for word in words), default=0)


def _size(pages: _Pages, text: str, style: Style, room: float) -> float:
    """Letters shrink, down to SMALLEST, where a name would otherwise break."""
    need = _widest_word(pages, text, style)
    return max(SMALLEST, style.size * room / (need + 1)) if need > room else style.size


def _write(pages: _Pages, text: str, style: Style) -> None:
    text, indent, leading = _shown(text), 12 * bool(style.bullet), 1.38 * style.size
    _make_room(pages, max(style.needs, leading))
    pages.set_font(fonts.USUAL, style.emphasis, _size(pages, text, style, WIDTH - indent))
    with pages.use_font_face(FontFace(color=style.grey, fill_color=style.fill or None)):
        if style.bullet:
            pages.cell(indent, leading, style.bullet)
        pages.multi_cell(0, leading, text, align="L", fill=bool(style.fill), new_x="LMARGIN")
    pages.ln(style.after)


def _tables(pages: _Pages, table: blocks.Table) -> None:
    """Columns whose longest words do not fit side by side go on in a further table."""
    rows = [list(map(_shown, row)) for row in (table.header, *table.rows)]
    least, whole = [], []
    for name, *texts in zip(*rows, strict=True):
        cells = [(name, HEADER), *((text, CELL) for text in set(texts))]
        words = max(_widest_word(pages, *cell) for cell in cells)
        line = max(_width(pages, *cell) for cell in cells)
        words = max(words, SENTENCE if line > 2 * SENTENCE else 0)
        least.append(min(words + 2 * PADDING + 1, WIDTH / 2))
        whole.append(line + 2 * PADDING + 1)
    if WIDTH < sum(least) < WIDTH / SQUEEZE:  # `_size` makes the longest words smaller
        least = [width * (WIDTH - 0.1) / sum(least) for width in least]
    aligns = ["R" if numeric else "L" for numeric in table.numeric]
    for columns in blocks.column_groups(dict(enumerate(least)), WIDTH):
        widths = _widths([least[c] for c in columns], [whole[c] for c in columns])
        part = [[row[c] for c in columns] for row in rows]
        _table(pages, part, widths, [aligns[c] for c in columns])


def _table(pages: _Pages, rows: list[list[str]], widths: list[float], aligns: list[str]) -> None:
    _make_room(pages, 40)
    pages.set_draw_color(190)
    pages.set_line_width(0.25)
    with pages.table(
        align="L",
        width=min(sum(widths), pages.epw),
        col_widths=widths,
        text_align=aligns,
        v_align="T",
        line_height=9.5,
        padding=(3, PADDING),
        borders_layout="HORIZONTAL_LINES",
    ) as table:
        for texts in (piece for row in rows for piece in _short_rows(row, widths)):
            style, row = CELL if table.rows else HEADER, table.row()
            for text, width in zip(texts, widths, strict=True):
                size = _size(pages, text, style, width - 2 * PADDING)
                row.cell(text, style=FontFace(emphasis=style.emphasis, size_pt=size))
        pages.set_font(fonts.USUAL, size=CELL.size)
    pages.ln(10)


def _short_rows(row: list[str], widths: list[float]) -> Iterator[Sequence[str]]:
    """A cell that might be taller than a page goes on in further rows."""
    limits = (int(TALLEST * width / CELL.size) for width in widths)
    cells = (textwrap.wrap(text, n) or [""] for text, n in zip(row, limits, strict=True))
    return zip_longest(*cells, fillvalue="")


def _widths(least: list[float], whole: list[float]) -> list[float]:
    """Columns that lack little get it all, and the others share what is left.

    >>> [round(width) for width in _widths([50, 100, 100], [60, 900, 900])]
    [60, 217, 217]
    """
    widths, room = list(least), WIDTH - sum(least)
    order = sorted(range(len(least)), key=lambda column: whole[column] - least[column])
    for position, column in enumerate(order):
        added = min(whole[column] - least[column], room / (len(order) - position))
        widths[column] += added
        room -= added
    return widths
