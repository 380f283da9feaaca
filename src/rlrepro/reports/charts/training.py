"""Charts of what happened during training."""

from dataclasses import replace

import numpy as np

from rlrepro.analysis.curves import Curves, curves_by_arm, drawdown, moving_average
from rlrepro.reports.charts.marks import CROWD, Band, Chart, Line, Mark, Panel, Rule, on_bands
from rlrepro.results.differences import learns
from rlrepro.results.loading import Results

STEPS = "Environment steps"
MAX_ARMS = 24
MAX_PANELS = 9
MEANS = "A thick line is an arm's mean over its seeds."
SEEDS = "Its band is the 95% interval, and thin lines are seeds."
LEVELS = "A dashed level is the test return of an arm that does not learn."
# Title, the y axis, and the columns of updates.csv that hold it in different algorithms.
DIAGNOSTICS = (
    ("Policy loss", "Loss", ("policy_gradient_loss", "policy_loss", "actor_loss")),
    ("Value loss", "Loss", ("value_loss", "critic_loss")),
    ("Total loss", "Loss", ("loss",)),
    ("Entropy", "Nats", ("entropy_loss",)),
    ("KL divergence of an update", "Nats", ("approx_kl",)),
    ("Clip fraction", "Share of samples", ("clip_fraction",)),
    ("Explained variance", "Share of variance", ("explained_variance",)),
    ("Deviation of the policy", "Action units", ("std",)),
)


def learning_curves(results: Results) -> Chart:
    training = curves_by_arm(results.training, "return", moving_average)
    validation = curves_by_arm(results.validation, "return")
    levels = baseline_levels(results)
    panels = [
        returns(title, curves, levels, stage_rules(results, list(curves)))
        for title, curves in (("Training episodes", training), ("Validation", validation))
        if curves
    ]
    caption = MEANS + on_bands(panels, SEEDS)
    if training and validation:  # one wild validation must not flatten all the rest
        (low, high), (lowest, highest) = (panel.y_range or (0, 0) for panel in panels)
        returned = [curves.values for curves in validation.values()]
        usual = np.nanquantile(np.concatenate(returned, axis=None), 0.1)
        floor = min(2 * low - high, usual, *(values[:, -1].min() for values in returned))
        if lowest < floor - 0.5 * (highest - floor):
            top = np.nanmax([*levels.values(), *(c.values.max() for c in validation.values())])
            panels[1] = replace(panels[1], y_range=padded(np.array([floor, top])))
            caption += " The lowest validation returns lie below the axis."
    if training:
        caption += " Training returns are moving averages over a twentieth of the run."
    if levels:
        caption += f" {LEVELS}"
    if stage_rules(results, list(training)):
        caption += " A dotted line is the median start of a curriculum stage."
    if any(curves.ends.min() < 0.95 * curves.ends.max() for curves in training.values()):
        caption += " A run that ended early keeps its last value in the mean."
    return Chart("learning-curves", caption, panels, results.colours)


def curves_of_each_arm(results: Results) -> Chart:
    """For more arms than one panel can hold with their seeds."""
    by_arm = curves_by_arm(results.training, "return", moving_average)
    by_arm = by_arm or curves_by_arm(results.validation, "return")
    panels = []
    if len(by_arm) > CROWD and any(len(curves.seeds) > 1 for curves in by_arm.values()):
        shared = padded(np.concatenate([curves.values.ravel() for curves in by_arm.values()]))
        for arm, curves in list(by_arm.items())[:MAX_ARMS]:
            panel = returns(arm, {arm: curves}, {}, stage_rules(results, [arm]))
            panels.append(replace(panel, y_range=shared))
    caption = MEANS + on_bands(panels, SEEDS)
    if len(by_arm) > MAX_ARMS:
        caption += f" The first {MAX_ARMS} of {len(by_arm)} arms are shown."
    return Chart("learning-curves-by-arm", caption, panels, results.colours, 4)


def diagnostics(results: Results) -> Chart:
    panels = []
    for title, label, columns in DIAGNOSTICS:
        sign = np.negative if title == "Entropy" else None  # the loss is minus the entropy
        curves: dict[str, Curves] = {}
        for column in columns:
            curves = curves_by_arm(results.updates, column, sign) | curves
        if curves:
            panel = over_time(results, title, label, curves)
            lowest = min(arm.values.min() for arm in curves.values())
            if title == "Explained variance" and lowest < -1:
                panel = replace(panel, y_range=(-1.05, 1.05))
            elif (label == "Loss" or "approx_kl" in columns) and _spans_decades(curves):
                values = np.concatenate([arm.values.ravel() for arm in curves.values()])
                means = np.concatenate([arm.mean for arm in curves.values()])
                floor = means[means > 0].min() / 3
                panel = replace(panel, y_label=f"{label} (log scale)")
                panel = replace(panel, log_y=True, y_range=(floor, 1.5 * values.max()))
            panels.append(panel)
    caption = f"Losses and diagnostics of the updates. {on_lines(panels)}"
    return Chart("updates", caption, panels, results.colours, 3)


def schedules(results: Results) -> Chart:
    scheduled = [c.removeprefix("schedule.") for c in results.updates if c.startswith("schedule.")]
    panels = []
    for name in dict.fromkeys([*scheduled, "learning_rate", "exploration_rate", "ent_coef"]):
        curves = curves_by_arm(results.updates, name)
        curves |= curves_by_arm(results.updates, f"schedule.{name}")
        for arm, settings in results.settings.items():  # arms that hold it constant
            constant = settings.get("agent", {}).get(name)
            if curves and arm not in curves and isinstance(constant, int | float):
                ends = np.array([0, max(other.steps[-1] for other in curves.values())])
                curves[arm] = Curves(ends, [0], np.full((1, 2), constant), ends[1:])
        if name in scheduled or any(np.ptp(arm.values) > 1e-12 for arm in curves.values()):
            panels.append(over_time(results, name, "Value", curves))
    caption = "Every setting that changes during training, as the updates used it."
    return Chart("schedules", caption, [p for p in panels if p.marks], results.colours, 3)


def stability(results: Results) -> Chart:
    training = results.training
    panels = []
    if {"return", "episodes"} <= set(training):
        earned = (training["return"] * training["episodes"]).fillna(0)
        total = earned.groupby([training["arm"], training["seed"]]).cumsum()
        between = {
            arm: replace(curves, seeds=[0], values=curves.spread[None])
            for arm, curves in curves_by_arm(training, "return", moving_average).items()
            if len(curves.seeds) > 1
        }
        several = training[training["episodes"] > 1]
        within = curves_by_arm(several, "return_std", moving_average)
        panels = [
            over_time(results, title, label, curves)
            for title, label, curves in (
                (
                    "Cumulative reward",
                    "Sum of returns",
                    curves_by_arm(training.assign(t=total), "t"),
                ),
                ("Volatility within a run", "SD of episodes' returns", within),
                (
                    "Fall from the run's best",
                    "Return lost",
                    curves_by_arm(training, "return", drawdown),
                ),
                ("Spread between seeds", "SD of seeds' returns", between),
            )
            if curves
        ]
    caption = f"Reward and its stability over the training episodes. {on_lines(panels)}"
    return Chart("stability", caption, panels, results.colours)


def episode_metrics(results: Results, wanted: list[str]) -> Chart:
    """The hypotheses' own metrics come before the other numbers in `info`."""
    labels = {"length": "Steps", "success": "Share of episodes", "shaped_return": "Return"}
    columns = [*labels, *(f"info.{metric.removeprefix('info.')}" for metric in wanted)]
    for prefix in ("term.", "info."):
        columns += [column for column in results.training if column.startswith(prefix)]
    panels: list[Panel] = []
    for column in dict.fromkeys(columns):
        if len(panels) < MAX_PANELS and (
            curves := curves_by_arm(results.training, column, moving_average)
        ):
            panels.append(over_time(results, column, labels.get(column, "Per episode"), curves))
    caption = f"Other measures of the training episodes, as moving averages. {on_lines(panels)}"
    return Chart("training-episodes", caption, panels, results.colours, 3)


def over_time(results: Results, title: str, label: str, by_arm: dict[str, Curves]) -> Panel:
    marks: list[Mark] = [replace(rule, text="") for rule in stage_rules(results, list(by_arm))]
    for arm, curves in by_arm.items():
        if len(curves.seeds) > 1 and len(by_arm) <= CROWD:
            low, high = curves.values.min(axis=0), curves.values.max(axis=0)
            marks.append(Band(curves.steps, low, high, arm))
        marks.append(Line(curves.steps, curves.mean, arm))
    return Panel(title, STEPS, label, marks)


def on_lines(panels: list[Panel]) -> str:
    return MEANS + on_bands(panels, "Its band spans the lowest to the highest seed.")


def stage_rules(results: Results, arms: list[str]) -> list[Rule]:
    """Each stage is named once, at the first arm that has it."""
    rules: list[Rule] = []
    if "start" in results.stages and len(arms) <= CROWD:
        later = results.stages[results.stages["arm"].isin(arms) & (results.stages["start"] > 0)]
        starts = later.groupby(["arm", "stage"], sort=False)["start"].median()
        for (arm, stage), start in starts.items():
            named = any(rule.text == str(stage) for rule in rules)
            rules.append(Rule(start, "" if named else str(stage), arm))
    return rules


def baseline_levels(results: Results) -> dict[str, float]:
    """Baselines' test returns, unless the test is in another environment than the curves."""
    return {
        arm: results.per_seed(arm).mean()
        for arm, settings in results.settings.items()
        if not learns(settings) and not settings.get("evaluation", {}).get("env")
    }


def returns(
    title: str,
    by_arm: dict[str, Curves],
    levels: dict[str, float],
    rules: list[Rule],
    seeds: bool = True,
) -> Panel:
    marks: list[Mark] = [*rules]
    for arm, curves in by_arm.items():
        if len(curves.seeds) > 1 and len(by_arm) <= CROWD:
            runs = zip(curves.seeds, curves.values, curves.ends, strict=True)
            for seed, values, end in runs if seeds else ():
                ran = curves.steps <= end
                marks.append(
                    Line(curves.steps[ran], values[ran], arm, "seed", f"{arm}, seed {seed}")
                )
            mean, half_width = curves.mean, curves.half_width
            marks.append(Band(curves.steps, mean - half_width, mean + half_width, arm))
        marks.append(Line(curves.steps, curves.mean, arm))
    last = max(curves.steps[-1] for curves in by_arm.values())
    marks += [Line([0, last], [level] * 2, arm, "level") for arm, level in levels.items()]
    values = np.concatenate([*(c.values.ravel() for c in by_arm.values()), [*levels.values()]])
    return Panel(title, STEPS, "Return", marks, y_range=padded(values))


def padded(values: np.ndarray, share: float = 0.06) -> tuple[float, float]:
    """A range that holds every seed. The interval of two or three seeds can be far wider."""
    low, high = np.nanmin(values), np.nanmax(values)
    room = share * (high - low) or 1.0
    return low - room, high + room


def _spans_decades(by_arm: dict[str, Curves]) -> bool:
    means = np.concatenate([curves.mean for curves in by_arm.values()])
    # A total loss can dip below zero, which a log scale shows as a line that leaves the panel.
    return bool(0 < 100 * np.percentile(means, 10) < means.max())
