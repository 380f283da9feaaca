"""A document as a PDF, with the same bytes every time."""

import io
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
from reportlab import platypus, rl_config
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from rlrepro.reporting import document as blocks
from rlrepro.reporting.document import Block, Document
from rlrepro.reporting.formats import printable

MARGIN = 45  # points, as are all lengths here
WIDTH, HEIGHT = A4[0] - 2 * MARGIN - 12, A4[1] - 2 * MARGIN - 12
MAX_COLUMNS = 11
REGULAR, BOLD = "DejaVuSans", "DejaVuSans-Bold"
BODY = ParagraphStyle("body", fontName=REGULAR, fontSize=9, leading=12.5, spaceAfter=6)
STRONG = ParagraphStyle("strong", BODY, fontName=BOLD, fontSize=10.5, leading=15, spaceAfter=10)
TITLE = ParagraphStyle("title", STRONG, fontSize=16, leading=21)
HEADING = ParagraphStyle("heading", STRONG, fontSize=12.5, spaceBefore=12, keepWithNext=True)
CAPTION = ParagraphStyle("caption", BODY, fontSize=8, leading=10.5, textColor="#555555")
LEAD = ParagraphStyle("lead", CAPTION, keepWithNext=True)
BULLET = ParagraphStyle("bullet", BODY, leftIndent=12, bulletFontName=REGULAR, spaceAfter=3)
CELL = ParagraphStyle("cell", fontName=REGULAR, fontSize=7.5, leading=9.5)


def pdf(document: Document) -> bytes:
    rl_config.useA85 = 0  # a text encoding of images that only costs time and space
    fonts = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
    for name in {REGULAR, BOLD} - set(pdfmetrics.getRegisteredFontNames()):
        pdfmetrics.registerFont(TTFont(name, fonts / f"{name}.ttf"))
    story = [_paragraph(document.title, TITLE)]
    for block in document.blocks:
        story += _flowables(block)
    file = io.BytesIO()
    margins = {f"{side}Margin": MARGIN for side in ("left", "right", "top", "bottom")}
    template = platypus.SimpleDocTemplate(
        file, pagesize=A4, invariant=True, title=printable(document.title), author="", **margins
    )
    template.build(story, onFirstPage=_number_page, onLaterPages=_number_page)
    return file.getvalue()


def _number_page(canvas: Any, template: Any) -> None:
    canvas.setFont(REGULAR, 8)
    canvas.drawCentredString(A4[0] / 2, MARGIN / 2, str(template.page))


def _paragraph(text: str, style: ParagraphStyle, bullet: str | None = None) -> Any:
    return platypus.Paragraph(escape(printable(text)), style, bulletText=bullet)


def _flowables(block: Block) -> list[Any]:
    match block:
        case blocks.Heading():
            return [_paragraph(block.text, HEADING)]
        case blocks.Paragraph():
            return [_paragraph(block.text, STRONG if block.strong else BODY)]
        case blocks.Code():
            return [_paragraph(line, BODY) for line in block.text.splitlines()]
        case blocks.Bullets():
            return [_paragraph(item, BULLET, "•") for item in block.items]
        case blocks.Videos():
            return [_paragraph(f"{c['caption']} ({c['file']})", BULLET, "•") for c in block.clips]
        case blocks.Table():
            others = range(1, max(2, len(block.header)), MAX_COLUMNS - 1)
            groups = [[0, *range(len(block.header))[at : at + MAX_COLUMNS - 1]] for at in others]
            caption = [_paragraph(block.caption, LEAD)] if block.caption else []
            return caption + [_table(block, columns) for columns in groups]
        case blocks.Picture() if block.png:
            image = platypus.Image(io.BytesIO(block.png), WIDTH, HEIGHT - 110, kind="bound")
            image.keepWithNext = True
            return [image, _paragraph(block.caption, CAPTION)]
    return []


def _table(table: blocks.Table, columns: list[int]) -> Any:
    rows, numeric = [table.header, *table.rows], table.numeric
    widths = [
        9 + max(pdfmetrics.stringWidth(row[column], BOLD, CELL.fontSize) for row in rows)
        for column in columns
    ]
    # Narrow columns keep their width, and the wide ones share what is left.
    room = WIDTH
    for position, index in enumerate(sorted(range(len(widths)), key=widths.__getitem__)):
        widths[index] = min(widths[index], room / (len(widths) - position))
        room -= widths[index]
    styles = {
        (bold, right): ParagraphStyle(
            "", CELL, fontName=BOLD if bold else REGULAR, alignment=2 * right
        )
        for bold in (False, True)
        for right in (False, True)
    }
    cells = [
        [
            _paragraph(row[column], styles[row is table.header, numeric[column]])
            for column in columns
        ]
        for row in rows
    ]
    style = [
        ("LINEBELOW", (0, 1), (-1, -1), 0.25, "#DDDDDD"),
        ("LINEBELOW", (0, 0), (-1, 0), 0.6, "#777777"),
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("LEFTPADDING", (0, 0), (-1, -1), 4),
        ("RIGHTPADDING", (0, 0), (-1, -1), 4),
    ]
    return platypus.Table(
        cells, widths, style=style, repeatRows=1, hAlign="LEFT", spaceAfter=10, splitInRow=1
    )
