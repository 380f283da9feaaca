"""A document as Markdown, plain text and an offline page. Users' text stays text in each."""

import base64
import re
import textwrap
from functools import cache
from importlib import resources
from typing import Any

import jinja2
import pandas as pd

from rlrepro.reports.charts import interactive
from rlrepro.reports.document import Document, Table


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def markdown(document: Document) -> str:
    return render("report.md.j2", document=document)


def plain_text(document: Document) -> str:
    return render("report.txt.j2", document=document)


def page(document: Document) -> str:
    library = resources.files("plotly") / "package_data" / "plotly.min.js"
    plotly, dark = library.read_text(encoding="utf-8"), interactive.dark_colours(document.colours)
    return render("report.html.j2", document=document, plotly=plotly, dark=dark)


def spreadsheet(table: pd.DataFrame) -> str:
    """CSV in which no text starts a formula.

    >>> spreadsheet(pd.DataFrame({"arm": ["=1+1"], "return": [-2.5]})).split()
    ['arm,return', "'=1+1,-2.5"]
    """

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[-=+@]", cell) else cell

    text = table.map(inert).rename(columns=inert).to_csv(index=False, lineterminator="\n")
    return str(text)


def escape_markdown(text: str) -> str:
    r"""One line in which GitHub finds no markup.

    >>> print(escape_markdown("1. <b>a|b</b> *costs*\n$5 in my_arm"))
    1\. &lt;b&gt;a\|b&lt;/b&gt; \*costs\* \$5 in my_arm
    """
    text = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    text = re.sub(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    text = re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", text)
    return re.sub(r"^[-+=](?![\d.])", r"\\\g<0>", text)


def printable(text: str) -> str:
    """One line, without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "", " ".join(text.split()))


def text_table(table: Table) -> str:
    """Aligned columns, or a record per row where cells hold sentences."""
    rows = [list(map(printable, row)) for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    if sum(widths) > 120 and max(widths) > 40:
        records = [
            "\n".join(
                _wrap(f"{name}: {cell}", "    ") for name, cell in zip(rows[0], row, strict=True)
            )
            for row in rows[1:]
        ]
        return "\n\n".join(records)
    rows.insert(1, ["-" * width for width in widths])
    aligns = [str.rjust if numeric else str.ljust for numeric in table.numeric]
    return "\n".join(
        "  ".join(
            align(cell, width) for cell, width, align in zip(row, widths, aligns, strict=True)
        ).rstrip()
        for row in rows
    )


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(printable(text), 100, subsequent_indent=indent, break_on_hyphens=False)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rlrepro.reports"),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "md": escape_markdown,
        "indent_code": lambda text: textwrap.indent(text, "    "),
        "base64": lambda content: base64.b64encode(content).decode(),
        "on_dark": interactive.on_dark,
        "plot": interactive.plot,
        "text_table": text_table,
        "wrap": _wrap,
    }
    return environment
