"""Text and tables as LaTeX that needs only booktabs, and compiles with any engine."""

import re
import unicodedata
from collections.abc import Sequence

from anyascii import anyascii

from rlrepro.reports.document import Table, column_groups
from rlrepro.reports.formats import printable

LINE = 88  # characters of a table that fit across a page 5.5 inches wide
WIDEST = 36  # characters of a column, beyond which its cells wrap
GAP = 2  # characters between columns
PAGE = 44  # lines of a table
_INTERVAL = re.compile(r"\s(?=\()")
# pylatexenc's table will not do: it has commands, such as \cyrzh, that need further packages.
_SYMBOLS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"},
    **{"`": r"\textasciigrave{}", "[": "{[}", "]": "{]}", "*": "{*}", "ß": r"\ss{}"},
    **{"±": r"$\pm$", "\u00d7": r"$\times$", "≤": r"$\leq$", "≥": r"$\geq$", "→": r"$\to$"},
    **{"\u2013": "--", "\u2014": "---", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}"},
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_SYMBOLS |= {
    letter: f"$\\{name}$"
    for letter, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK_NAMES.split(), strict=True)
}


def escape(text: str) -> str:
    r"""Text that stays text. What pdfLaTeX has no letters for is spelt in Latin ones.

    >>> print(escape("50% of my_arm & \\input{x} --out é λ 学"))
    50\% of my\_arm \& \textbackslash{}input\{x\} -{}-out \'{e} $\lambda$ Xue
    """
    words = unicodedata.normalize("NFC", printable(text)).split(" ")
    return " ".join(map(_word, words))


def _word(word: str) -> str:
    """A word that is wider than any column may break after its separators."""
    pieces = re.split(r"(?<=[/_:,])|(?<=\D\.)", word) if len(word) > WIDEST - 8 else [word]
    escaped = ("".join(map(_character, _without_ligatures(piece))) for piece in pieces if piece)
    return r"\allowbreak{}".join(escaped)


def _without_ligatures(text: str) -> list[str]:
    return re.findall(r"--+|.", text)


def _character(character: str) -> str:
    if character.startswith("--"):
        return "{}".join(character)
    if character.isascii() or character in _SYMBOLS:
        return _SYMBOLS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return "".join(map(_character, anyascii(character)))


def table(content: Table, label: str, first_spans: bool = False) -> str:
    """One float, or several where it is too wide or too long for a page.

    With `first_spans`, each row's first cell is a sentence that gets a line of its own.
    """
    start = int(first_spans)
    widths = {column: _width(content, column) for column in range(start, len(content.header))}
    if sum(width + GAP for width in widths.values()) > LINE + GAP:
        widths = {column: _width(content, column, stacked=True) for column in widths}
    floats: list[str] = []
    for columns in column_groups({c: width + GAP for c, width in widths.items()}, LINE + GAP):
        shown = {column: widths[column] for column in columns}
        for rows in _pages(content.rows, shown, first_spans):
            caption = content.caption + " (Continued.)" * bool(floats)
            name = label + (f"-{len(floats) + 1}" if floats else "")
            floats.append(_float(content, rows, shown, first_spans, caption, name))
    return "\n".join(floats)


def _width(content: Table, column: int, stacked: bool = False) -> int:
    """A column's name may wrap. If `stacked`, an interval in brackets goes below its value."""
    name, texts = content.header[column], [row[column] for row in content.rows]
    if stacked and content.numeric[column]:
        texts = [part for text in texts for part in _INTERVAL.split(text)]
    cells = max(map(len, texts))
    return min(WIDEST, max(cells, min(len(name), 14), *map(len, name.split())))


def _pages(
    rows: Sequence[Sequence[str]], widths: dict[int, int], first_spans: bool
) -> list[list[Sequence[str]]]:
    pages: list[list[Sequence[str]]] = [[]]
    lines = 0
    for row in rows:
        height = max(
            1 + 1.2 * len(row[c]) // width if len(row[c]) > width else 1
            for c, width in widths.items()
        )
        height += (2 + len(row[0]) // LINE) * first_spans
        if pages[-1] and lines + height > PAGE:
            pages, lines = [*pages, []], 0
        pages[-1].append(row)
        lines += int(height)
    return pages


def _float(
    content: Table,
    rows: Sequence[Sequence[str]],
    widths: dict[int, int],
    first_spans: bool,
    caption: str,
    label: str,
) -> str:
    numeric = content.numeric

    def line(row: Sequence[str]) -> str:
        cells = (_cell(row[column], width, numeric[column]) for column, width in widths.items())
        return " & ".join(cells) + r" \\"

    body: list[str] = []
    for row in rows:
        if first_spans:
            body += [r"\addlinespace"] * bool(body)
            sentence = rf"\parbox[t]{{0.95\linewidth}}{{\raggedright {escape(row[0])}\strut}}"
            body.append(rf"\multicolumn{{{len(widths)}}}{{@{{}}l@{{}}}}{{{sentence}}} \\")
        body.append(line(row))
    aligns = "".join("r" if numeric[column] else "l" for column in widths)
    kind, width = "tabular", "{@{}"
    if first_spans:  # the columns spread out beneath the sentences
        kind, width = "tabular*", r"{\linewidth}{@{\extracolsep{\fill}}"
    lines = [
        r"\begin{table*}[tp]",
        r"\centering",
        rf"\caption{{{escape(caption)}}}",
        rf"\label{{tab:{label}}}",
        r"\smallskip\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\begin{{{kind}}}{width}{aligns}@{{}}}}",
        *(r"\toprule", line(content.header), r"\midrule", *body, r"\bottomrule"),
        rf"\end{{{kind}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _cell(text: str, width: int, numeric: bool) -> str:
    escaped = escape(text)
    # A negative number gets a minus sign in place of the hyphen.
    escaped = re.sub(r"(?<![^ (])-\d+(\.\d+)?(?=,\d|[ )]|$)", r"$\g<0>$", escaped)
    if len(text) <= width:
        return escaped
    if numeric and _INTERVAL.search(text):
        stacked = r" \\ ".join(_INTERVAL.split(escaped, maxsplit=1))
        return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{stacked}\end{{tabular}}"
    side = r"\raggedleft" if numeric else r"\raggedright"
    return rf"\parbox[t]{{{0.55 * width:.1f}em}}{{{side} {escaped}\strut}}"
