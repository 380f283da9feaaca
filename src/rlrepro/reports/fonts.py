"""Text that ReportLab cannot set by itself, as a small font made for one PDF.

ReportLab reads only TrueType outlines, and neither joins letters nor writes from right to left.
Matplotlib does all three. So it draws each such word, and the drawing becomes one glyph. A Chinese,
Japanese or Korean character is a glyph of its own, and can be searched for as usual.
"""

import io
import re
import unicodedata
from collections.abc import Iterable
from html import escape
from itertools import count, groupby

import numpy as np
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from rlrepro.files import value_digest
from rlrepro.reports.charts import fonts

EM = 1000  # units
LONGEST = 24  # characters in a glyph, whose coordinates must fit 16 bits
PRIVATE_USE = 0xE000
_PEN = {
    Path.MOVETO: "moveTo",
    Path.LINETO: "lineTo",
    Path.CURVE3: "qCurveTo",
    Path.CURVE4: "curveTo",
}


class Lettering:
    """Sets the `texts` that it is made with, and no others."""

    def __init__(self, texts: Iterable[str]) -> None:
        drawn = sorted({piece for text in texts for piece, own in _pieces(text) if own})
        codes = count(PRIVATE_USE)
        self._characters = {p: p if len(p) == 1 else chr(next(codes)) for p in drawn}
        self._font = f"Drawn{value_digest(drawn)[:8]}"
        if drawn:
            file = _font_file(self._font, self._characters)
            pdfmetrics.registerFont(TTFont(self._font, file))

    def markup(self, text: str) -> str:
        return "".join(
            f'<font name="{self._font}">{self._characters[piece]}</font>' if own else escape(piece)
            for piece, own in _pieces(text)
        )

    def width(self, text: str, font: str, size: float) -> float:
        return sum(
            pdfmetrics.stringWidth(*((self._characters[p], self._font) if own else (p, font)), size)
            for p, own in _pieces(text)
        )


def _kind(character: str) -> str:
    if unicodedata.bidirectional(character) in ("R", "AL") or "\u064b" <= character <= "\u065f":
        return "leftward"
    if fonts.is_usual(character):
        return "usual"
    return "square" if unicodedata.east_asian_width(character) in "WF" else "joined"


def _pieces(text: str) -> list[tuple[str, bool]]:
    """The text from left to right, and for each piece whether it is a glyph of its own."""
    if text.isascii():
        return [(text, False)]
    runs: list[tuple[str, str]] = []
    for kind, characters in groupby(fonts.legible(text), _kind):
        run = "".join(characters)
        last = [(earlier, piece.isspace()) for earlier, piece in runs[-2:]]
        if kind == "leftward" and last == [(kind, False), ("usual", True)]:  # a phrase goes on
            run = runs.pop(-2)[1] + runs.pop()[1] + run
        runs.append((kind, run))
    pieces = []
    for kind, run in runs:
        pattern = {"usual": ".+", "square": "."}.get(
            kind, rf".{{1,{LONGEST}}}(?= |$)| |.{{{LONGEST}}}"
        )
        found = [(piece, kind != "usual" and piece != " ") for piece in re.findall(pattern, run)]
        pieces += found[::-1] if kind == "leftward" else found
    return pieces


def _font_file(name: str, characters: dict[str, str]) -> io.BytesIO:
    glyphs, metrics = {".notdef": TTGlyphPen(None).glyph()}, {".notdef": (EM // 2, 0)}
    for piece, character in characters.items():
        font = FontProperties(family=fonts.families(piece), size=EM)
        vertices, codes = text_to_path.get_text_path(font, piece)
        outline = TTGlyphPen(None)
        pen, left = Cu2QuPen(outline, 1), 0
        if len(codes):
            vertices = np.array(vertices) * EM / text_to_path.FONT_SCALE
            left = round(vertices[np.array(codes) != Path.CLOSEPOLY, 0].min())
            for points, code in Path(vertices, codes).iter_segments(simplify=False):
                if code == Path.CLOSEPOLY:
                    pen.closePath()
                else:
                    getattr(pen, _PEN[code])(*map(tuple, points.reshape(-1, 2)))
        width = text_to_path.get_text_width_height_descent(piece, font, ismath=False)[0]
        if _kind(piece[0]) == "square":
            width = EM
        glyph = f"u{ord(character):04X}"
        glyphs[glyph], metrics[glyph] = outline.glyph(), (round(width), left)
    builder = FontBuilder(EM, isTTF=True)
    builder.updateHead(created=0, modified=0)
    builder.font.recalcTimestamp = False
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(c): f"u{ord(c):04X}" for c in characters.values()})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(metrics)
    builder.setupHorizontalHeader(ascent=760, descent=-240)
    builder.setupNameTable({"familyName": name, "styleName": "Regular", "psName": name})
    builder.setupOS2(fsType=0, sTypoAscender=760, sTypoDescender=-240)
    builder.setupPost()
    file = io.BytesIO()
    builder.save(file)
    file.seek(0)
    return file
