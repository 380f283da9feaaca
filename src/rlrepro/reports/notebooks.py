"""A report within a notebook: its answer as a cell's output, and its figures as objects."""

import base64
import io
import math
from collections.abc import Mapping
from dataclasses import replace
from html import escape
from itertools import cycle
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from rlrepro.analysis.summary import Analysis, analyse
from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.claims import Hypothesis, Target
from rlrepro.experiments.plan import Folders
from rlrepro.experiments.schema import Experiment
from rlrepro.files import read_json, read_json_object
from rlrepro.reports import outline
from rlrepro.reports.charts.marks import Chart
from rlrepro.reports.charts.static import draw_panel, legend_handle
from rlrepro.results.loading import TABLES, Results, load_results
from rlrepro.results.table_files import OPTIONAL

_NAMING_AN_ARM = ("arm", "treatment", "control", "unless")


class Summary(dict[str, Any]):
    """The content of a report's `summary.json`. A notebook shows its verdict and main figure."""

    def __init__(self, folders: Folders) -> None:
        super().__init__(read_json(folders.report / "summary.json"))
        self._folders = folders
        # Read now, since a later run of the experiment replaces it.
        main = [path for path in self["figures"] if "learning-curves" in path] or self["figures"]
        self._figure = (folders.report / main[0]).read_bytes() if main else b""

    @property
    def results(self) -> Results:
        """The experiment's tables, as they now stand in `results/NAME/`."""
        return load_results(self._folders.results)

    def _repr_html_(self) -> str:
        lines = [self["answer"], *(f"Caution: {caution}" for caution in self["cautions"])]
        html = f"<h4>{escape(self['question'] or self['name'])}</h4>"
        html += "".join(f"<p>{escape(line)}</p>" for line in lines)
        picture = base64.b64encode(self._figure).decode()
        return html + f'<img alt="Main figure" src="data:image/png;base64,{picture}">' * bool(
            picture
        )


class _ShownFigure(Figure):
    """A notebook shows it, even before pyplot has been used."""

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png")
        return file.getvalue()


def figures(
    results: Results | Summary, names: Mapping[str, str] | None = None
) -> dict[str, Figure]:
    """The report's figures by name, in the current Matplotlib style. `names` renames arms."""
    results = results.results if isinstance(results, Summary) else results
    for arm in sorted((names or {}).keys() - set(results.arms)):
        raise InputError(f"{results.name} has no arm {arm!r}; {suggestion(arm, results.arms)}")
    names = {arm: (names or {}).get(arm, arm) for arm in results.arms}
    if len(set(names.values())) < len(names):
        raise InputError("two arms would have the same name; give each its own")
    analysis = _as_reported(_renamed(results, names), names)
    colours, palette = analysis.results.colours, matplotlib.rcParams["axes.prop_cycle"]
    swapped: dict[str, str] = {}
    if palette != matplotlib.rcParamsDefault["axes.prop_cycle"] and "color" in palette.keys:
        own = cycle(palette.by_key()["color"])
        swapped = dict(zip(dict.fromkeys(colours.values()), own, strict=False))
    items = (item for draft in outline.drafts(analysis, (), {}, "") for item in draft.items)
    return {
        chart.name: _drawn(
            replace(chart, colours={n: swapped.get(c, c) for n, c in chart.colours.items()})
        )
        for chart in items
        if isinstance(chart, Chart) and chart.panels and not chart.page_only
    }


def _renamed(results: Results, names: Mapping[str, str]) -> Results:
    def by_arm(of: Any) -> dict[str, Any]:
        kept = ("settings", "traits")
        return {key: {names[arm]: v for arm, v in getattr(of, key).items()} for key in kept}

    tables = {name: getattr(results, name) for name in (*TABLES, *OPTIONAL)}
    tables = {name: table.assign(arm=table["arm"].map(names)) for name, table in tables.items()}
    tasks = {task: replace(facts, **by_arm(facts)) for task, facts in results.tasks.items()}
    tuned = {names[arm]: tuning for arm, tuning in results.tuned.items()}
    return replace(results, **by_arm(results), **tables, tasks=tasks, tuned=tuned)


def _with_names(value: Any, names: Mapping[str, str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _with_names(part, names, key) for key, part in value.items()}
    if isinstance(value, list):
        return [_with_names(part, names, key) for part in value]
    return names.get(value, value) if key in _NAMING_AN_ARM else value


def _as_reported(results: Results, names: Mapping[str, str]) -> Analysis:
    """With the report's own verdicts, since they depend on earlier attempts too."""
    folders = Folders(results.folder.absolute().parents[1], results.name)
    summary = read_json_object(folders.report / "summary.json")
    judged, claims = dict[str, Any](), dict[str, Any]()
    for key, kind in (("hypotheses", Hypothesis), ("targets", Target)):
        judged[key] = _with_names(summary.get(key, []), names)
        claims[key] = [
            kind.model_validate({k: v for k, v in entry.items() if k in kind.model_fields})
            for entry in judged[key]
        ]
    seeds = tuple(sorted(set(results.scores["seed"])))
    asked = Experiment.model_construct(
        **claims, arms=dict.fromkeys(results.arms), seeds=seeds, alpha=summary.get("alpha", 0.05)
    )
    analysis = analyse(results, asked)
    for key, entries in judged.items():
        judged[key] = [
            own | entry for own, entry in zip(getattr(analysis, key), entries, strict=True)
        ]
    return replace(analysis, **judged)


def _drawn(chart: Chart) -> Figure:
    """A layout engine places the panels, since the style may have any size of font."""
    width, height = matplotlib.rcParams["figure.figsize"]
    rows, named = (
        math.ceil(len(chart.panels) / chart.across),
        max(len(p.rows) for p in chart.panels),
    )
    width *= (1 + chart.across) / 2
    height *= rows * (0.3 + 0.08 * named) if named else (1 + 2 * rows) / 3
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = _ShownFigure(figsize=(width, height), layout="constrained")
        for place, panel in enumerate(chart.panels, 1):
            axes = figure.add_subplot(rows, chart.across, place)
            draw_panel(axes, panel, chart, width / chart.across - 1)
            axes.set_title(panel.title, wrap=True)
            axes.set_xlabel(panel.x_label, wrap=True)
            axes.set_ylabel("" if panel.rows else panel.y_label)
        if arms := chart.legend:
            handles = [legend_handle(chart, arm, 3) for arm in arms]
            figure.legend(handles, arms, loc="outside upper center", ncols=min(3, len(arms)))
    return figure
