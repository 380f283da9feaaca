"""The logs of one run: monitor files, evaluations, progress tables and TensorBoard's events.

`read_log(folder)` reads them, and `score` gives the run's score and its tables.
"""

import math
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from rlrepro.errors import InputError
from rlrepro.results.readers.binary_files import read_arrays, read_tables
from rlrepro.results.readers.foreign_runs import episode_table, still_standing
from rlrepro.results.readers.headings import key, role
from rlrepro.results.readers.hints import Hints, option
from rlrepro.results.readers.text_files import Opening, body, read_sheet

SPANS = 100  # equal stretches of steps, over which a long log is averaged
_KINDS = re.compile(
    r"(?P<events>tfevents)|(?P<monitor>monitor\.csv$)|(?P<progress>^progress\.(csv|txt)$)"
    r"|(?P<evaluations>evaluations.*\.npz$)",
    re.I,
)
EVALUATING = re.compile(r"(?<![a-z])(eval(uations?)?|test(ing)?|val(idation)?)(?![a-z])", re.I)
_RLLIB = ("env_runners/episode_return_mean", "env_runners/episode_reward_mean")
_RLLIB_TAGS = (*_RLLIB, "episode_reward_mean", "sampler_results/episode_reward_mean")
VALIDATION_TAGS = (
    *("eval/mean_reward", "eval/episodic_return", "validation/return", "AverageTestEpRet"),
    *(f"evaluation/{tag}" for tag in _RLLIB_TAGS),
)
AVERAGED_TAGS = ("rollout/ep_rew_mean", "AverageEpRet", *_RLLIB_TAGS)
EPISODE_TAGS = ("charts/episodic_return", "train/return", "training/return", "episode/return")
_RETURN_TAGS = (*VALIDATION_TAGS, *AVERAGED_TAGS, *EPISODE_TAGS)
_CLEANRL_EVALUATION = "eval/episodic_return"
LATEST = 100  # episodes that score a run which was still learning
# The column of steps in the progress table of Stable-Baselines3, Spinning Up and RLlib.
_STEPS = (
    *("time/total_timesteps", "TotalEnvInteracts", "timesteps_total"),
    *("num_env_steps_sampled_lifetime", "env_runners/num_env_steps_sampled_lifetime"),
)
_DIAGNOSTICS = ("train/", "losses/")
Points = dict[float, float]  # by step


@dataclass(frozen=True)
class Monitor:
    path: Path
    episodes: pd.DataFrame  # return, length and time
    start: float | None  # in Unix seconds
    environment: str | None


@dataclass
class Log:
    """All that the files of one run hold. Where steps go back, the later training counts."""

    hints: Hints = field(default_factory=Hints)
    monitors: list[Monitor] = field(default_factory=list)
    evaluations: tuple[np.ndarray, np.ndarray] | None = None  # steps; returns by step and episode
    # By tag, rows of a step and a value. A vector's environments can end episodes at one step.
    events: dict[str, np.ndarray] = field(default_factory=dict)
    progress: dict[str, Points] = field(default_factory=dict)
    restarted: bool = False
    left_out: list[Path] = field(default_factory=list)  # of evaluations, logged as training is

    def add(self, files: list[Path]) -> None:
        """All the files of the run."""
        written = [_read_events(file) for file in files if kind_of(file) == "events"]
        apart = _of_evaluations([path.parent for _, path, _ in written])
        trained = {tag for _, path, own in written if path.parent not in apart for tag in own}
        for _, path, scalars in sorted(written, key=lambda own: own[:2]):
            if path.parent in apart and any(map(self._scores, trained & set(scalars))):
                self.left_out.append(path)
                continue
            self._add_events(path, scalars)
        if len(arrays := [file for file in files if file.suffix.lower() == ".npz"]) > 1:
            raise InputError(f"{arrays[0]} and {arrays[1]} are of one run; name one of them")
        for path in files:
            if path in arrays:
                self._add_evaluations(path)
            elif kind_of(path) != "events":
                self._add_text(path)
        self.left_out += _of_evaluations([monitor.path for monitor in self.monitors])
        self.monitors = [own for own in self.monitors if own.path not in self.left_out]

    def _add_text(self, path: Path) -> None:
        (sheet, opening), *others = read_tables(path, self.hints).items()
        if others:
            raise InputError(
                f"{path} holds a log, but has several sheets; save each run's log as a file, or "
                f"choose one, as with {option('--where', 'sheet', sheet)}"
            )
        if _monitor_columns(opening):
            self._add_monitor(opening)
        elif is_log(opening):
            self._add_progress(opening)
        elif kind_of(path) == "monitor":
            raise InputError(f"{path} lacks a monitor file's columns r, l and t")
        else:
            raise InputError(f"{path} has no column of steps, such as {_STEPS[0]}")

    @property
    def scalars(self) -> dict[str, Points]:
        """Events hold fewer digits than a progress table, so they only tell what came before."""
        merged: dict[str, Points] = {tag: dict(rows.tolist()) for tag, rows in self.events.items()}
        for tag, points in self.progress.items():
            first = min(points, default=math.inf)
            merged[tag] = {s: v for s, v in merged.get(tag, {}).items() if s < first} | points
        return merged

    def _add_monitor(self, opening: Opening) -> None:
        table = _monitor_rows(opening, self.hints)
        # A monitor that was opened again appends to its file, and counts time from zero.
        falls = table["time"].diff() < 0
        if 4 * falls.sum() < len(table):
            table["time"] += table["time"].shift().where(falls, 0).cumsum()
        start = re.search(r't_start"*: *([\d.e+]+)', opening.text)
        named = re.search(r'env_id"*: *"+(?!None")([^"]+)', opening.text)
        began = float(start[1]) if start else None
        self.monitors.append(Monitor(opening.path, table, began, named[1] if named else None))

    def _add_progress(self, opening: Opening) -> None:
        if opening.header_line == max(opening.rows):
            return  # the run has logged nothing yet
        sheet = read_sheet(opening, self.hints)
        known = {key(tag): tag for tag in _RETURN_TAGS}
        tags = {column: known.get(key(name), name) for column, name in enumerate(sheet.header)}
        wanted = [
            column
            for column, tag in tags.items()
            if key(tag) in known or tag.startswith(_DIAGNOSTICS) or self.hints.columns.get(tag)
        ]
        if (axis := sheet.find(_STEPS)) is None:
            axis = _step_column(sheet.header)
        rows = sheet.numbers([axis or 0, *wanted])
        steps, *values = self._standing(rows[~np.isnan(rows[:, 0])]).T
        for tag in tags.values():
            self.progress.setdefault(tag, {})
        for column, own in zip(wanted, values, strict=True):
            logged = ~np.isnan(steps + own)
            self.progress[tags[column]].update(zip(steps[logged], own[logged], strict=True))

    def _standing(self, rows: np.ndarray, telling: bool = True) -> np.ndarray:
        """Those that no restart went back over. Each begins with its step."""
        kept = still_standing(rows[:, 0]) if len(rows) else np.ones(0, dtype=bool)
        self.restarted |= telling and not kept.all()
        return np.asarray(rows[kept])

    def _add_evaluations(self, path: Path) -> None:
        arrays = read_arrays(path)
        try:
            steps = arrays["timesteps"].astype(float).ravel()
            rows = np.column_stack([steps, arrays["results"].astype(float).reshape(len(steps), -1)])
        except (KeyError, ValueError) as error:
            raise InputError(f"{path} lacks EvalCallback's `timesteps` and `results`") from error
        rows = self._standing(rows)
        self._evaluated(path, rows[:, 0], np.ascontiguousarray(rows[:, 1:]))

    def _evaluated(self, path: Path, steps: np.ndarray, returns: np.ndarray) -> None:
        if not returns.size or not np.isfinite(returns[-1]).all():
            raise InputError(f"{path} has no finite returns in its last evaluation")
        self.evaluations = steps, returns

    def _add_events(self, path: Path, own: dict[str, np.ndarray]) -> None:
        # After training, CleanRL logs each episode of one evaluation with its number as the step.
        played = own.get(_CLEANRL_EVALUATION, np.empty((0, 2)))
        end = max((rows[:, 0].max() for rows in own.values()), default=0)
        if final := 1 < len(played) <= end and played[:, 0].tolist() == list(range(len(played))):
            del own[_CLEANRL_EVALUATION]
        old, scoring = self.events, {tag for tag in own if self._scores(tag)}
        if back := [tag for tag in scoring & set(old) if own[tag][0, 0] < old[tag][-1, 0]]:
            # What the abandoned training logged goes too, though the later one may lack the tag.
            afresh = any(own[tag][0, 0] <= old[tag][0, 0] for tag in back)
            since = -math.inf if afresh else min(own[tag][0, 0] for tag in back)
            old = {tag: rows[rows[:, 0] < since] for tag, rows in old.items()}
            self.restarted, self.evaluations = True, None
        for tag, rows in own.items():
            earlier = old.get(tag, rows[:0])
            rows = np.concatenate([earlier[earlier[:, 0] < rows[0, 0]], rows])
            old[tag] = self._standing(rows, tag in scoring)
        self.events = {tag: rows for tag, rows in old.items() if len(rows)}
        if final:
            self._evaluated(path, np.array([end]), np.array([played[:, 1]]))

    def _scores(self, tag: str) -> bool:
        return tag in _RETURN_TAGS or bool(self.hints.columns.get(tag))

    def training_episodes(self) -> pd.DataFrame:
        """`step` and `return`. Monitors in one folder are the environments of one run."""
        if not any(sizes := [len(monitor.episodes) for monitor in self.monitors]):
            return self.curve(EPISODE_TAGS, repeats=True)
        table = pd.concat([monitor.episodes for monitor in self.monitors], ignore_index=True)
        if None not in (starts := [monitor.start for monitor in self.monitors]):
            table["time"] += np.repeat(np.array(starts), sizes)
        table = table.sort_values("time", kind="stable", ignore_index=True)
        return table.assign(step=table["length"].cumsum()).drop(columns="time")

    def curve(self, tags: tuple[str, ...], repeats: bool = False) -> pd.DataFrame:
        """Of the first of `tags` that has a finite value. `repeats` keeps all at the same step."""
        scalars = self.scalars
        for tag in tags:
            points = sorted(scalars.get(tag, {}).items())
            if repeats and tag in self.events and not self.progress.get(tag):
                points = self.events[tag].tolist()
            if finite := [point for point in points if math.isfinite(point[1])]:
                return pd.DataFrame(finite, columns=["step", "return"], dtype=float)
        return pd.DataFrame(columns=["step", "return"], dtype=float)


def kind_of(file: Path) -> str | None:
    """`events`, `monitor`, `progress` or `evaluations`, if its name is that of a log."""
    return found.lastgroup if (found := _KINDS.search(file.name)) else None


def read_log(folder: Path, hints: Hints | None = None) -> Log:
    """Every log at any depth in `folder`, as one run's. It is empty if there is none."""
    log = Log(hints or Hints())
    log.add([file for file in sorted(folder.rglob("[!.]*")) if file.is_file() and kind_of(file)])
    return log


def _of_evaluations(paths: list[Path]) -> list[Path]:
    """Those whose names set them apart from the others, which are then of training."""
    shared = len(os.path.commonpath(paths)) if paths else 0
    apart = [path for path in paths if EVALUATING.search(str(path)[shared:])]
    return apart if len(apart) < len(paths) else []


def _read_events(path: Path) -> tuple[float, Path, dict[str, np.ndarray]]:
    """When the file was begun, and its steps and values by tag."""
    from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
    from tensorboard.util.tensor_util import make_ndarray

    own: dict[str, list[tuple[float, float]]] = {}
    begun = 0.0
    for event in EventFileLoader(str(path)).Load():
        begun = begun or event.wall_time
        for value in event.summary.value:
            tag = value.tag.removeprefix("ray/tune/")
            if value.metadata.plugin_data.plugin_name == "scalars" or tag in own:
                number = float(make_ndarray(value.tensor).ravel()[0])
                own.setdefault(tag, []).append((event.step, number))
    return begun, path, {tag: np.array(points) for tag, points in own.items()}


def is_log(opening: Opening) -> bool:
    """A table with an arm or a seed among its columns is one of scores, whatever else it has."""
    keys, kind = set(map(key, opening.header)), kind_of(opening.path)
    tagged = not keys.isdisjoint(map(key, (*VALIDATION_TAGS, *AVERAGED_TAGS)))
    labelled = not keys.isdisjoint(("arm", "algorithm", "algo", "seed"))
    if kind == "monitor" or _monitor_columns(opening):
        return True
    if keys.isdisjoint(map(key, _STEPS)):
        return bool(kind and tagged and _step_column(opening.header) is not None)
    return bool(kind or key(_STEPS[0]) in keys or (tagged and not labelled))


def _step_column(header: list[str]) -> int | None:
    """The one that counts steps, or else epochs."""
    columns = [column for column, name in enumerate(header) if role(name) == "step"]
    return max(columns, key=lambda column: "step" in key(header[column]), default=None)


def shows_learning(returns: np.ndarray) -> bool:
    """Whether the first and last fifth differ by four standard errors."""
    if (fifth := len(returns) // 5) < 5:
        return False
    first, last = returns[:fifth], returns[-fifth:]
    return bool(abs(last.mean() - first.mean()) > 4 * np.sqrt((first.var() + last.var()) / fifth))


def score(log: Log, last: int) -> tuple[float, str, dict[str, pd.DataFrame]] | None:
    """The run's score, how it was taken, and its tables. `last` is 0 for all episodes."""
    episodes, averaged = log.training_episodes(), log.curve(AVERAGED_TAGS)
    tables = {"validation": log.curve(VALIDATION_TAGS), "updates": diagnostics(log)}
    if len(episodes) and (last or log.evaluations or len(tables["validation"])):
        tables["training"] = _spans(episodes)
    elif len(averaged):
        tables["training"] = _spans(averaged)[["step", "return"]]
    if chosen := [tag for tag in log.scalars if log.hints.columns.get(tag) == "score"]:
        if not len(curve := log.curve(tuple(chosen))):
            return None
        tables["validation"] = curve
        value, scored_by = curve["return"].iloc[-1], f"the last value of {chosen[0]}"
    elif log.evaluations:
        steps, returns = log.evaluations
        tables["validation"] = pd.DataFrame({"step": steps, "return": returns.mean(axis=1)})
        tables["test"] = episode_table(returns[-1])
        value, scored_by = returns[-1].mean(), "the last evaluation"
    elif len(tables["validation"]):
        value, scored_by = tables["validation"]["return"].iloc[-1], "the last evaluation"
    elif len(episodes):
        tables["test"] = episode_table(episodes["return"].to_numpy()[-last:])
        value = tables["test"]["return"].mean()
        scored_by = f"the mean of the last {last} episodes" if last else "the mean of all episodes"
    elif len(averaged):
        value, scored_by = averaged["return"].iloc[-1], "the last logged mean training return"
    else:
        return None
    return float(value), scored_by, {name: rows for name, rows in tables.items() if len(rows)}


def _monitor_columns(opening: Opening) -> list[int]:
    keys = list(map(key, opening.header))
    if not keys and kind_of(opening.path) == "monitor" and len(opening.rows[min(opening.rows)]) > 2:
        return [0, 1, 2]
    return [keys.index(name) for name in "rlt"] if set("rlt") <= set(keys) else []


def _monitor_rows(opening: Opening, hints: Hints) -> pd.DataFrame:
    """`return`, `length` and `time`, without a last line that was still being written."""
    names, columns = ["return", "length", "time"], _monitor_columns(opening)
    if opening.header_line == max(opening.rows):
        return pd.DataFrame(columns=names, dtype=float)
    if opening.separator == ",":  # as the monitor wrote it, so no cell need be held as text
        with suppress(ValueError):
            table = body(opening, usecols=columns, dtype=float)[columns].set_axis(names, axis=1)
            if np.isfinite(table.iloc[:-1]).all(axis=None) and not np.isinf(table).any(axis=None):
                return table.dropna()
    sheet = read_sheet(opening, hints)
    table = pd.DataFrame(sheet.numbers(list(map(sheet.places.index, columns))), columns=names)
    for row in np.flatnonzero(table.iloc[:-1].isna().any(axis="columns")):
        raise InputError(f"{sheet.path}, line {sheet.lines[row]}: r, l or t is missing")
    return table.dropna()


def diagnostics(log: Log) -> pd.DataFrame:
    """Stable-Baselines3's `train/` and CleanRL's `losses/` diagnostics."""
    columns = {
        tag.partition("/")[2]: pd.Series(points, dtype=float)
        for tag, points in log.scalars.items()
        if points and tag.startswith(_DIAGNOSTICS) and tag not in (*EPISODE_TAGS, "train/step")
    }
    if "entropy" in columns:
        columns["entropy_loss"] = -columns.pop("entropy")
    table = pd.DataFrame(columns).rename_axis("step").reset_index()
    if table.empty:
        return table
    return table.drop(columns="step").groupby(_span_ends(table["step"])).mean().reset_index()


def _spans(episodes: pd.DataFrame) -> pd.DataFrame:
    groups = episodes.drop(columns="step").groupby(_span_ends(episodes["step"]))
    returns = groups["return"]
    spread = {
        "return_std": returns.std(ddof=0),
        "return_min": returns.min(),
        "return_max": returns.max(),
    }
    return groups.mean().assign(episodes=groups.size(), **spread).reset_index()


def _span_ends(steps: pd.Series) -> pd.Series:
    width = max(1, math.ceil(steps.max() / SPANS))
    return (np.ceil(steps / width) * width).clip(upper=steps.max())
