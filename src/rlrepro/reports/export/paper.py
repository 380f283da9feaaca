"""The folder `paper/` of an archive, and the README that explains the whole."""

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

import jinja2

from rlrepro.analysis.summary import Analysis
from rlrepro.reports import formats
from rlrepro.reports.charts.marks import Chart
from rlrepro.reports.charts.static import report_style
from rlrepro.reports.document import Section, Table
from rlrepro.reports.export import latex
from rlrepro.reports.export.figures import paper_figures
from rlrepro.reports.export.tables import paper_tables
from rlrepro.reports.outline import main_drafts, section_draft

T = TypeVar("T")
Rewrite = Callable[[str], str]


def paper_files(
    analysis: Analysis, sections: Sequence[Section], statement: dict[str, str], rewrite: Rewrite
) -> dict[str, bytes | str]:
    """Every text passes through `rewrite` before it is escaped or drawn."""
    tables, colours = paper_tables(analysis), analysis.results.colours
    items = [item for draft in main_drafts(analysis) for item in draft.items]
    for place, section in enumerate(sections, 1):
        # Only a Chart has data to export, and can be drawn at another width.
        own = {caption: one for caption, one in section.figures.items() if isinstance(one, Chart)}
        draft = section_draft(replace(section, figures=own), place, colours)
        tables[f"section-{place}"] = [item for item in draft.items if isinstance(item, Table)]
        items += draft.items
    sources = {
        name: _latex_of(name, shown, spans=name == "verdicts" and bool(analysis.hypotheses))
        for name, found in rewritten(tables, rewrite).items()
        if (shown := [table for table in found if table.rows])
    }
    with report_style():
        charts = rewritten([item for item in items if isinstance(item, Chart)], rewrite)
        figures = [figure for chart in charts for figure in paper_figures(chart)]
    statement = rewritten(statement, rewrite)
    title = rewrite(analysis.experiment.question.strip() or analysis.results.name)
    return {
        **{f"paper/tables/{name}.tex": source for name, source in sources.items()},
        **{f"paper/figures/{figure.name}.pdf": figure.pdf for figure in figures},
        **{f"paper/figures/{figure.name}.csv": figure.csv for figure in figures},
        "paper/statement.md": render("statement.md.j2", statement=statement),
        "paper/statement.tex": render("statement.tex.j2", statement=statement),
        "paper/preview.tex": render("preview.tex.j2", title=title, tables=sources, figures=figures),
    }


def _latex_of(name: str, tables: Sequence[Table], spans: bool) -> str:
    labels = [name, *(f"{name}{place}" for place in range(2, len(tables) + 1))]
    return "\n".join(latex.table(t, label, spans) for t, label in zip(tables, labels, strict=True))


def rewritten(value: T, rewrite: Rewrite) -> T:
    """Records, lists and mappings, with `rewrite` applied to each text in them.

    >>> rewritten({"a": [Table("b", ["c"], [])]}, str.upper)
    {'A': [Table(caption='B', header=['C'], rows=[])]}
    """
    new: Any = value
    if isinstance(value, str):
        new = rewrite(value)
    elif isinstance(value, list | tuple):
        new = type(value)(rewritten(item, rewrite) for item in value)
    elif isinstance(value, dict):
        new = {rewritten(key, rewrite): rewritten(item, rewrite) for key, item in value.items()}
    elif is_dataclass(value) and not isinstance(value, type):
        parts = {
            field.name: rewritten(getattr(value, field.name), rewrite) for field in fields(value)
        }
        new = replace(value, **parts)
    return new


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rlrepro.reports.export"),
        variable_start_string="<<",  # braces belong to LaTeX
        variable_end_string=">>",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"md": formats.escape_markdown, "tex": latex.escape}
    return environment.get_template(template).render(**values)
