"""The logs of one run: monitor files, evaluations, progress tables and TensorBoard's events.

`read_log(folder)` reads them, and `score` gives the run's score and its tables.
"""

import math
import re
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from rlrepro.errors import InputError
from rlrepro.results.readers.foreign_runs import episode_table
from rlrepro.results.readers.headings import key
from rlrepro.results.readers.hints import Hints
from rlrepro.results.readers.text_files import MAX_BYTES, Opening, body, read_opening, read_sheet

SPANS = 100  # equal stretches of steps, over which a long log is averaged
LOG_NAME = re.compile(r"tfevents|monitor\.csv$|^progress\.(csv|txt)$|evaluations.*\.npz$", re.I)
_RLLIB = ("env_runners/episode_return_mean", "env_runners/episode_reward_mean")
_RLLIB_TAGS = (*_RLLIB, "episode_reward_mean", "sampler_results/episode_reward_mean")
VALIDATION_TAGS = (
    *("eval/mean_reward", "eval/episodic_return", "validation/return", "AverageTestEpRet"),
    *(f"evaluation/{tag}" for tag in _RLLIB_TAGS),
)
AVERAGED_TAGS = ("rollout/ep_rew_mean", "AverageEpRet", *_RLLIB_TAGS)
EPISODE_TAGS = ("charts/episodic_return", "train/return", "training/return", "episode/return")
_CLEANRL_EVALUATION = "eval/episodic_return"
LATEST = 100  # episodes that score a run which was still learning
# The column of steps in the progress table of Stable-Baselines3, Spinning Up and RLlib.
_STEPS = (
    *("time/total_timesteps", "TotalEnvInteracts", "timesteps_total"),
    *("num_env_steps_sampled_lifetime", "env_runners/num_env_steps_sampled_lifetime"),
)
_DIAGNOSTICS = ("train/", "losses/")
Points = dict[float, float]  # by step


@dataclass
class Log:
    """All that the files of one run hold."""

    hints: Hints = field(default_factory=Hints)
    episodes: list[pd.DataFrame] = field(default_factory=list)  # per monitor: return, length, time
    starts: list[float | None] = field(default_factory=list)  # per monitor, in Unix seconds
    environments: set[str] = field(default_factory=set)  # that the monitors name
    evaluations: tuple[np.ndarray, np.ndarray] | None = None  # steps; returns by step and episode
    events: dict[str, Points] = field(default_factory=dict)  # by tag
    # By tag and step, since the environments of a vector can end their episodes together.
    every_event: dict[str, dict[float, list[float]]] = field(default_factory=dict)
    progress: dict[str, Points] = field(default_factory=dict)

    def add(self, path: Path, opening: Opening | None = None) -> None:
        if path.suffix.lower() == ".npz":
            if self.evaluations:
                raise InputError(f"{path.parent} has two evaluation files; name one of them")
            self._add_evaluations(path)
        elif "tfevents" in path.name:
            self._add_events(path)
        elif _monitor_columns(opening := opening or read_opening(path, self.hints)):
            self._add_monitor(opening)
        elif is_log(opening):
            self._add_progress(opening)
        elif path.name.lower().endswith("monitor.csv"):
            raise InputError(f"{path} lacks a monitor file's columns r, l and t")
        else:
            raise InputError(f"{path} has no column of steps, such as {_STEPS[0]}")

    @property
    def scalars(self) -> dict[str, Points]:
        """Events hold fewer digits than a progress table, so they only tell what came before."""
        merged = dict(self.events)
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
        self.episodes.append(table)
        start = re.search(r't_start"*: *([\d.e+]+)', opening.text)
        self.starts.append(float(start[1]) if start else None)
        if (named := re.search(r'env_id"*: *"+([^"]+)', opening.text)) and named[1] != "None":
            self.environments.add(named[1])

    def _add_progress(self, opening: Opening) -> None:
        if opening.header_line == max(opening.rows):
            return  # the run has logged nothing yet
        sheet = read_sheet(opening, self.hints)
        known = {key(tag): tag for tag in (*VALIDATION_TAGS, *AVERAGED_TAGS, *EPISODE_TAGS)}
        tags = {column: known.get(key(name), name) for column, name in enumerate(sheet.header)}
        wanted = [
            column
            for column, tag in tags.items()
            if key(tag) in known or tag.startswith(_DIAGNOSTICS) or self.hints.columns.get(tag)
        ]
        steps, *values = sheet.numbers([sheet.find(_STEPS) or 0, *wanted]).T
        for tag in tags.values():
            self.progress.setdefault(tag, {})
        for column, own in zip(wanted, values, strict=True):
            logged = ~np.isnan(steps + own)
            self.progress[tags[column]].update(zip(steps[logged], own[logged], strict=True))

    def _add_evaluations(self, path: Path) -> None:
        try:
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            if size <= MAX_BYTES:
                with np.load(path, allow_pickle=False) as arrays:
                    steps = arrays["timesteps"].astype(float).ravel()
                    returns = arrays["results"].astype(float).reshape(len(steps), -1)
        except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, EOFError) as error:
            raise InputError(
                f"{path} is not an EvalCallback's evaluations.npz with plain arrays `timesteps` "
                "and `results`; pickled arrays are never loaded"
            ) from error
        if size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB")
        if not returns.size or not np.isfinite(returns[-1]).all():
            raise InputError(f"{path} has no finite returns in its last evaluation")
        self.evaluations = steps, returns

    def _add_events(self, path: Path) -> None:
        from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
        from tensorboard.util.tensor_util import make_ndarray

        own: dict[str, dict[float, list[float]]] = {}
        for event in EventFileLoader(str(path)).Load():
            for value in event.summary.value:
                tag = value.tag.removeprefix("ray/tune/")
                if value.metadata.plugin_data.plugin_name == "scalars" or tag in own:
                    number = float(make_ndarray(value.tensor).ravel()[0])
                    own.setdefault(tag, {}).setdefault(event.step, []).append(number)
        # After training, CleanRL logs each episode of one evaluation with its number as the step.
        played, end = own.get(_CLEANRL_EVALUATION, {}), max(map(max, own.values()), default=0)
        if 1 < len(played) <= end and list(played) == list(range(len(played))):
            returns = [values[-1] for values in own.pop(_CLEANRL_EVALUATION).values()]
            if not np.isfinite(returns).all():
                raise InputError(f"{path} has no finite returns in its last evaluation")
            self.evaluations = np.array([end], float), np.array([returns])
        for tag, points in own.items():  # a later file replaces the steps that it repeats
            self.every_event.setdefault(tag, {}).update(points)
            self.events.setdefault(tag, {}).update({s: values[-1] for s, values in points.items()})

    def training_episodes(self) -> pd.DataFrame:
        """`step` and `return`. Monitors in one folder are the environments of one run."""
        if not any(map(len, self.episodes)):
            return self.curve(EPISODE_TAGS, repeats=True)
        table = pd.concat(self.episodes, ignore_index=True)
        if None not in self.starts:
            table["time"] += np.repeat(np.array(self.starts), list(map(len, self.episodes)))
        table = table.sort_values("time", kind="stable", ignore_index=True)
        return table.assign(step=table["length"].cumsum()).drop(columns="time")

    def curve(self, tags: tuple[str, ...], repeats: bool = False) -> pd.DataFrame:
        """Of the first of `tags` that has a finite value. `repeats` keeps all at the same step."""
        scalars = self.scalars
        for tag in tags:
            points = sorted(scalars.get(tag, {}).items())
            if repeats and not self.progress.get(tag):
                points = [(step, v) for step, _ in points for v in self.every_event[tag][step]]
            if finite := [point for point in points if math.isfinite(point[1])]:
                return pd.DataFrame(finite, columns=["step", "return"], dtype=float)
        return pd.DataFrame(columns=["step", "return"], dtype=float)


def read_log(folder: Path, hints: Hints | None = None) -> Log:
    """Every log at any depth in `folder`, as one run's. It is empty if there is none."""
    log = Log(hints or Hints())
    for file in sorted(folder.rglob("*")):
        if file.is_file() and LOG_NAME.search(file.name):
            log.add(file)
    return log


def is_log(opening: Opening) -> bool:
    """A table with an arm or a seed among its columns is one of scores, whatever else it has."""
    keys = set(map(key, opening.header))
    tagged = not keys.isdisjoint(map(key, (*VALIDATION_TAGS, *AVERAGED_TAGS)))
    named = bool(LOG_NAME.search(opening.path.name)) or key(_STEPS[0]) in keys
    labelled = not keys.isdisjoint(("arm", "algorithm", "algo", "seed"))
    stepped = not keys.isdisjoint(map(key, _STEPS))
    return bool(_monitor_columns(opening)) or (stepped and (named or (tagged and not labelled)))


def was_learning(log: Log) -> bool:
    """Whether the first and last fifth of the episodes differ by over four standard errors."""
    returns = log.training_episodes()["return"].to_numpy()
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
    table = pd.DataFrame(sheet.numbers([sheet.find([name]) or 0 for name in "rlt"]), columns=names)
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
