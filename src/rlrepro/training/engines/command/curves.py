"""Another program's logs, as the logs that every run has."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from rlrepro.errors import InputError
from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.settings import Settings
from rlrepro.files import write_atomically
from rlrepro.formatting import listing
from rlrepro.results.readers import logs
from rlrepro.results.readers.hints import Hints, Pairs
from rlrepro.training.engines.command.policy import BY_EPISODES, OWN_SCORE
from rlrepro.training.environments.episode_rows import Row
from rlrepro.training.logs import log_file

_LENGTHS = ("charts/episodic_length",)
_CLEANRL = "charts/SPS"  # which all its scripts log


@dataclass(frozen=True)
class Curves:
    episodes: list[Row]
    updates: list[Row]
    validation: list[Row]
    own_score: list[Row]  # the episodes that score it, unless those are its last in training
    scored_by: str  # in words; empty if nothing was logged that could score it
    steps: int
    non_finite: str  # a loss or a return whose last value is not a number, with its step
    tags: list[str]

    def require_score(self) -> None:
        if self.scored_by:
            return
        if _CLEANRL in self.tags and not any("return" in tag for tag in self.tags):
            raise InputError(
                "its logs hold no returns. CleanRL's scripts log them only under Gymnasium 0.29, "
                "so start it with the Python of an environment that has gymnasium==0.29.1"
            )
        if self.tags:
            raise InputError(
                f"its logs hold no returns, only {listing(self.tags, limit=30)}; "
                "name the right one in agent.returns"
            )
        raise InputError(
            "its command logged no returns; have it write TensorBoard events, a monitor.csv or a "
            "progress.csv into {folder}, or set agent.working_folder: run"
        )

    def write(self, run: Path) -> None:
        tables = {"episodes": self.episodes, "updates": self.updates, "validation": self.validation}
        for name, rows in (tables | {OWN_SCORE: self.own_score}).items():
            write_atomically(log_file(run, name), "".join(f"{json.dumps(r)}\n" for r in rows))

    def summary(self) -> Row:
        return {
            "status": "diverged" if self.non_finite else "finished",
            "note": self.non_finite and f"non-finite {self.non_finite}",
            "steps": self.steps,
            "episodes": len(self.episodes),
            "updates": len(self.updates),
            "weights": None,
            "best_step": None,
            "scored_by": self.scored_by,
        }


def read_curves(folder: Path, settings: Settings) -> Curves:
    """Raises `InputError` if a log in `folder` is damaged."""
    assert isinstance(settings.agent, CommandSettings)
    tag, threshold = settings.agent.returns, settings.evaluation.threshold
    # The role makes a reader keep a column that it does not know.
    log = logs.read_log(folder, Hints(columns=Pairs("", ((tag, "curve"),) if tag else ())))
    scalars, scored = log.scalars, logs.score(log, logs.LATEST)
    tables = scored[2] if scored else {}
    episodes = _rows(log.curve((tag,), repeats=True) if tag else log.training_episodes())
    if tag and not episodes:
        scored_by, own_score = "", []
    elif "validation" in tables:
        scored_by = "its last evaluation"
        own_score = _rows(tables.get("test", tables["validation"][["return"]].tail(1)))
    elif episodes:
        scored_by, own_score = BY_EPISODES, []
    else:
        scored_by = "its last mean training return" if scored else ""
        own_score = [{"return": scored[0]}] if scored else []
    lengths = log.curve(_LENGTHS, repeats=True)
    if lengths["step"].tolist() == [row["step"] for row in episodes]:
        for row, length in zip(episodes, lengths["return"], strict=True):
            row["length"] = int(length)
    for row in episodes:
        row |= {} if threshold is None else {"success": int(row["return"] >= threshold)}
    episodes = episodes or _rows(log.curve(logs.AVERAGED_TAGS))
    validation = _rows(tables.get("validation", pd.DataFrame()))
    returns = (tag, *logs.EPISODE_TAGS, *logs.AVERAGED_TAGS, *logs.VALIDATION_TAGS)
    watched = {n: max(p.items()) for n, p in scalars.items() if p and (n in returns or _is_loss(n))}
    broken = (f"{n} at step {int(s)}" for n, (s, v) in watched.items() if not math.isfinite(v))
    ends = [max(points) for points in scalars.values() if points]
    ends += [rows[-1]["step"] for rows in (episodes, validation) if rows]
    return Curves(
        episodes,
        _rows(logs.diagnostics(log)),
        validation,
        own_score,
        scored_by,
        steps=int(max(ends, default=0)),
        non_finite=next(broken, ""),
        tags=list(scalars),
    )


def _is_loss(tag: str) -> bool:
    return tag.endswith(("_loss", "/loss"))


def _rows(table: pd.DataFrame) -> list[Row]:
    """With the step first, counts as integers, and nothing that is not finite."""
    names = sorted(table.columns, key=lambda name: name != "step")
    return [
        {
            name: int(value) if name in ("step", "length", "episode") else value
            for name, value in zip(names, values, strict=True)
            if math.isfinite(value)
        }
        for values in table[names].to_numpy(float).tolist()
    ]
