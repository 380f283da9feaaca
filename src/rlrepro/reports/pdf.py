"""A document as a PDF, with the same bytes every time."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib
from reportlab import platypus, rl_config
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from rlrepro.reports import document as blocks
from rlrepro.reports.document import Block, Document
from rlrepro.reports.fonts import Lettering
from rlrepro.reports.formats import printable

MARGIN = 45  # points, as are all lengths here
WIDTH, HEIGHT = A4[0] - 2 * MARGIN - 12, A4[1] - 2 * MARGIN - 12
PADDING = 4
SENTENCE = 90  # the least width of a column of sentences
SMALLEST = 4.0
SQUEEZE = 0.85  # the share of its width to which a table may shrink, rather than split
REGULAR, BOLD = "DejaVuSans", "DejaVuSans-Bold"
BODY = ParagraphStyle("body", fontName=REGULAR, fontSize=9, leading=12.5, spaceAfter=6)
STRONG = ParagraphStyle("strong", BODY, fontName=BOLD, fontSize=10.5, leading=15, spaceAfter=10)
TITLE = ParagraphStyle("title", STRONG, fontSize=16, leading=21)
HEADING = ParagraphStyle("heading", STRONG, fontSize=12.5, spaceBefore=12, keepWithNext=True)
CAUTION = ParagraphStyle("caution", BODY, backColor="#FFF8DC", borderPadding=2, spaceAfter=9)
CAPTION = ParagraphStyle("caption", BODY, fontSize=8, leading=10.5, textColor="#555555")
LEAD = ParagraphStyle("lead", CAPTION, keepWithNext=True)
BULLET = ParagraphStyle("bullet", BODY, leftIndent=12, bulletFontName=REGULAR, spaceAfter=3)
CELL = ParagraphStyle("cell", fontName=REGULAR, fontSize=7.5, leading=9.5)


def pdf(document: Document) -> bytes:
    rl_config.useA85 = 0  # a text encoding of images that only costs time and space
    fonts = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
    for name in {REGULAR, BOLD} - set(pdfmetrics.getRegisteredFontNames()):
        pdfmetrics.registerFont(TTFont(name, fonts / f"{name}.ttf"))
    texts = [printable(text) for text in _texts(document)]
    lettering = Lettering([*texts, *(word for text in texts for word in text.split())])
    story = [_paragraph(document.title, TITLE, lettering)]
    for part in document.parts:
        if part.heading and part.on_paper:
            story.append(_paragraph(part.heading, HEADING, lettering))
        for block in part.on_paper:
            story += _flowables(block, lettering)
    file = io.BytesIO()
    margins = {f"{side}Margin": MARGIN for side in ("left", "right", "top", "bottom")}
    template = platypus.SimpleDocTemplate(
        file, pagesize=A4, invariant=True, title=printable(document.title), author="", **margins
    )
    template.build(story, onFirstPage=_number_page, onLaterPages=_number_page)
    return file.getvalue()


def _texts(document: Document) -> Iterator[str]:
    yield document.title
    for part in document.parts:
        yield part.heading
        for block in part.on_paper:
            yield from (text for text, _ in _lines(block))
            if isinstance(block, blocks.Table):
                yield from (cell for row in (block.header, *block.rows) for cell in row)


def _lines(block: Block) -> list[tuple[str, ParagraphStyle]]:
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


def _number_page(canvas: Any, template: Any) -> None:
    canvas.setFont(REGULAR, 8)
    canvas.drawCentredString(A4[0] / 2, MARGIN / 2, str(template.page))


def _widest_word(text: str, style: ParagraphStyle, lettering: Lettering) -> float:
    """Scripts that are written without spaces may break anywhere."""
    words = (word for word in printable(text).split() if word.isascii() or len(word) < 20)
    return max((lettering.width(w, style.fontName, style.fontSize) for w in words), default=0)


def _paragraph(text: str, style: ParagraphStyle, lettering: Lettering, room: float = WIDTH) -> Any:
    """Its letters shrink, down to SMALLEST, where a name would otherwise break."""
    bullet = "•" if style is BULLET else None
    if (need := _widest_word(text, style, lettering) + style.leftIndent) > room:
        style = ParagraphStyle(
            "", style, fontSize=max(SMALLEST, style.fontSize * room / (need + 1))
        )
    return platypus.Paragraph(lettering.markup(printable(text)), style, bulletText=bullet)


def _flowables(block: Block, lettering: Lettering) -> list[Any]:
    lines = [_paragraph(text, style, lettering) for text, style in _lines(block)]
    if isinstance(block, blocks.Table):
        return lines + _tables(block, lettering)
    if isinstance(block, blocks.Picture):
        image = platypus.Image(io.BytesIO(block.png), WIDTH, HEIGHT - 110, kind="bound")
        image.keepWithNext = True
        return [image, *lines]
    return lines


def _tables(table: blocks.Table, lettering: Lettering) -> list[Any]:
    """Columns whose longest words do not fit side by side go on in a further table."""
    rows = [table.header, *table.rows]
    styles = [
        [
            ParagraphStyle("", CELL, fontName=font, alignment=2 * numeric)
            for numeric in table.numeric
        ]
        for font in (BOLD, REGULAR)
    ]
    least, whole = [], []
    for column in range(len(table.header)):
        cells = [(printable(row[column]), styles[row is not table.header][column]) for row in rows]
        words = max(_widest_word(text, style, lettering) for text, style in cells)
        line = max(lettering.width(text, style.fontName, CELL.fontSize) for text, style in cells)
        words = max(words, SENTENCE if line > 2 * SENTENCE else 0)
        least.append(min(words + 2 * PADDING + 1, WIDTH / 2))
        whole.append(line + 2 * PADDING + 1)
    if WIDTH < sum(least) < WIDTH / SQUEEZE:  # `_paragraph` makes the longest words smaller
        least = [width * (WIDTH - 0.1) / sum(least) for width in least]
    groups = [[0]]
    for column in range(1, len(least)):
        if sum(least[other] for other in (*groups[-1], column)) > WIDTH:
            groups.append([0])
        groups[-1].append(column)
    style = [
        ("LINEBELOW", (0, 1), (-1, -1), 0.25, "#DDDDDD"),
        ("LINEBELOW", (0, 0), (-1, 0), 0.6, "#777777"),
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("LEFTPADDING", (0, 0), (-1, -1), PADDING),
        ("RIGHTPADDING", (0, 0), (-1, -1), PADDING),
    ]
    made = []
    for columns in groups:
        widths = _widths([least[c] for c in columns], [whole[c] for c in columns])
        paragraphs = [
            [
                _paragraph(row[c], styles[row is not table.header][c], lettering, w - 2 * PADDING)
                for c, w in zip(columns, widths, strict=True)
            ]
            for row in rows
        ]
        options = {"repeatRows": 1, "hAlign": "LEFT", "spaceAfter": 10, "splitInRow": 1}
        made.append(platypus.Table(paragraphs, widths, style=style, **options))
    return made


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
