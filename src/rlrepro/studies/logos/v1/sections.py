"""The study's sections of a report. They read `results/NAME` and `results/logos`."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image
from statsmodels.stats.proportion import proportion_confint

from rlrepro import InputError, Results, Section
from rlrepro.studies.logos.v1.dataset import PREPARE
from rlrepro.studies.logos.v1.images import Raster, draw
from rlrepro.studies.logos.v1.nodes import count_nodes
from rlrepro.studies.logos.v1.similarity import (
    ENLARGED,
    MAX_OUTLINE_ERROR,
    MAX_WRONG,
    NOTICEABLE,
    PLAIN,
    drawn,
    similarity,
    windows,
)
from rlrepro.studies.logos.v1.tracer.settings import DEFAULTS, SETTINGS
from rlrepro.studies.logos.v1.tracer.tracing import Tracer
from rlrepro.studies.logos.v1.tries import MAX_NODE_RATIO, NODE_WEIGHT, OUTLINE_WEIGHT
from rlrepro.toolkit.sections import median_seed

SUMMARY = Path("results/logos")
TARGET = 0.8
_MEASURES = {
    "success": "success",
    "gap_closed": "gap closed",
    "ssim": "SSIM",
    "colour_ssim": "colour SSIM",
    "outline_error": "outline error",
    "colour_error": "colour error",
    "traces": "traces",
}
_CREDIT = (
    "Icons are from Simple Icons (CC0), in their brand colours or with a gradient added, and "
    "wordmarks from Gil Barbara's SVG Logos (CC0); the marks belong to their owners. Emoji are "
    "from Twemoji, copyright Twitter, Inc. and other contributors, under CC BY 4.0 "
    "(https://creativecommons.org/licenses/by/4.0/). All are rasterised and traced here, in the "
    "gallery and the videos."
)


def scores(results: Results) -> Section:
    episodes = _episodes(results)
    logos, by_arm = episodes.drop_duplicates("number"), episodes.groupby("arm", sort=False)
    table = by_arm[list(_MEASURES)].mean().rename(columns=_MEASURES)
    table["median nodes"] = by_arm["nodes"].median()
    table["median of nodes / source's"] = by_arm["node_ratio"].median()
    warned = episodes.groupby(["arm", "success"], sort=False)["warned"].mean().unstack()
    warned = warned.reindex(index=results.arms, columns=[0, 1])
    warned.columns = ["of the failures", "of the successes"]
    return Section(
        "Scores on the test logos",
        [
            f"A success has at most {MAX_NODE_RATIO} times the nodes of its source SVG. Drawn at "
            f"{ENLARGED} times the size, its outlines are on average within {MAX_OUTLINE_ERROR} "
            "pixels of the source's. Over the windows of 8x8 pixels that show the logo, its mean "
            f"colour error (CIE76) is at most {NOTICEABLE}, and at most {MAX_WRONG:.0%} of the "
            f"windows are off by over {PLAIN:g}. A logo with no SVG is compared with its undamaged "
            "image, and may have any number of nodes.",
            f"The objective is the colour SSIM, minus {OUTLINE_WEIGHT} times the outline error in "
            f"pixels of the input, minus {NODE_WEIGHT} for each doubling of the nodes beyond the "
            f"source's. The gap runs from VTracer's defaults to the best of the {len(SETTINGS)} "
            f"settings for that logo, the oracle, and averages {logos['gap'].mean():.3f}. The "
            f"oracle is a success on {logos['oracle_success'].mean():.1%} of the {len(logos)} "
            "logos.",
            "`rlrepro-vectorise` has no source. It calls a trace poor when its outlines or "
            "colours fail against its input, and the second table shows how well that finds the "
            "failures.",
        ],
        tables={
            "Means over logos and seeds": table.dropna(axis="columns").round(3),
            "Share of traces that would be called poor": warned.round(3),
        },
    )


def kinds(results: Results) -> Section:
    episodes = _episodes(results)
    names = list(episodes.sort_values("number")["kind"].unique())
    tables = {
        f"{title} by kind": episodes.pivot_table(metric, "arm", "kind").loc[results.arms, names]
        for metric, title in [
            ("success", "Success rate"),
            ("gap_closed", "Gap closed"),
            ("ssim", "SSIM"),
        ]
    }
    rows = -(-len(names) // 3)
    figure = Figure(
        figsize=(9, 0.6 + rows * (0.6 + 0.24 * len(results.arms))), layout="constrained"
    )
    panels = figure.subplots(rows, min(3, len(names)), sharex=True, sharey=True, squeeze=False)
    for axes, kind in zip(panels.flat, names, strict=False):
        count = episodes.loc[episodes["kind"] == kind, "number"].nunique()
        for arm, rate in tables["Success rate by kind"][kind].items():
            ends = proportion_confint(rate * count, count, method="wilson")
            axes.plot(ends, [arm, arm], color=results.colours[arm])
            axes.plot(rate, arm, "o", color=results.colours[arm])
        axes.axvline(TARGET, color="grey", linestyle=":")
        axes.set(title=f"{kind} ({count} logos)", xlim=(-0.03, 1.03))
    figure.supxlabel("share of successes", fontsize="medium")
    panels[0, 0].invert_yaxis()
    for axes in panels.flat[len(names) :]:
        axes.remove()
    caption = f"Successes, with 95% Wilson intervals over logos. The dotted line is {TARGET:.0%}."
    return Section(
        "Results by kind of logo",
        tables={title: table.round(3) for title, table in tables.items()},
        figures={caption: figure},
    )


def gallery(results: Results) -> Section:
    episodes, arm = _episodes(results), results.arms[0]
    seed = median_seed(results.per_seed(arm))
    rows = episodes[(episodes["arm"] == arm) & (episodes["seed"] == seed)].drop_duplicates("number")
    pictured = rows[[_example(results, number).is_file() for number in rows["number"]]]
    first = pictured.drop_duplicates("kind")
    figures = {
        "The first test logo of each kind, whatever its score": first,
        "The other test logos on which the oracle is least like the source": pictured.drop(
            first.index
        ),
    }
    worst = rows.nsmallest(5, "colour_ssim").set_index("name").rename_axis("logo")
    worst["setting"] = [str(SETTINGS[int(number)]) for number in worst["setting"]]
    packaged = rows["credit"].str.endswith(("(Simple Icons)", "(Twemoji)", "(SVG Logos)")).any()
    columns = ["kind", "colour_ssim", "outline_error", "nodes", "setting"]
    return Section(
        "Gallery",
        [
            f"Traces by seed {seed} of {arm}, its median seed. The titles measure each trace "
            "against the input beside it, as the command does.",
            *[_CREDIT] * int(packaged),
        ],
        tables={"That seed's five worst logos": worst[columns].rename(columns=_MEASURES).round(3)},
        figures={
            caption: _traces(results, shown, arm)
            for caption, shown in figures.items()
            if len(shown)
        },
    )


def _traces(results: Results, logos: pd.DataFrame, arm: str) -> Figure:
    figure = Figure(figsize=(8, 2.3 * len(logos)), layout="constrained")
    grid = figure.subplots(len(logos), 3, squeeze=False)
    for panels, logo in zip(grid, logos.itertuples(), strict=True):
        tracer = Tracer(Raster(np.array(Image.open(_example(results, logo.number)))))
        title = f"input: {logo.kind}\n{textwrap.fill(logo.credit, 40)}"
        _show(panels[0], tracer.raster.rgb, title)
        height, width, _ = tracer.raster.rgb.shape
        settings = [("VTracer's defaults", DEFAULTS), (arm, SETTINGS[int(logo.setting)])]
        for axes, (label, setting) in zip(panels[1:], settings, strict=True):
            svg = tracer(setting)
            found = similarity(drawn(svg, tracer.raster), windows(tracer.raster.rgb))
            title = f"{label}: {'poor' if found.faults() else 'close'}\n"
            title += f"colour SSIM {found.colour_ssim:.3f}, {count_nodes(svg):,} nodes"
            _show(axes, draw(svg, width, height), title)
    return figure


def _show(axes: Any, pixels: np.ndarray, title: str) -> None:
    axes.imshow(pixels)
    axes.set_title(title, fontsize=8, parse_math=False)
    axes.set_axis_off()


def _episodes(results: Results) -> pd.DataFrame:
    """The test episodes, each with what is known of its logo."""
    if "info.nodes" not in results.test:
        raise InputError("these results count no nodes; train again, or empty `report.sections`")
    file = _summary(results) / "logos.csv"
    logos = pd.read_csv(file, keep_default_na=False, dtype={"name": str, "credit": str})
    test = results.test.rename(columns=lambda column: column.removeprefix("info."))
    rows = test.astype({"logo": int}).merge(logos, "left", left_on="logo", right_on="number")
    return rows.assign(node_ratio=rows["nodes"] / pd.to_numeric(rows["source_nodes"]))


def _example(results: Results, number: int) -> Path:
    return _summary(results) / "examples" / f"{number}.png"


def _summary(results: Results) -> Path:
    """Beside the results, or under the working folder for results that went elsewhere."""
    for folder in (results.folder.with_name(SUMMARY.name), SUMMARY):
        if (folder / "logos.csv").is_file():
            return folder
    raise InputError(f"{SUMMARY} holds no logos.csv; run `{PREPARE}`")
