"""Which stage of its curriculum a run is in, and when it moves on."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from rlrepro.experiments.settings import Stage
from rlrepro.training.environments.episode_rows import Row, means, measured


class Curriculum:
    """Without stages it stays in one that changes nothing, and logs nothing."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        self.declared = bool(stages)
        self.stages = tuple(stages) or (Stage(name="all"),)
        self._enter(0, step=0)

    def _enter(self, index: int, step: int) -> None:
        self.index, self._start, self._episodes = index, step, 0
        self._latest: deque[Row] = deque(maxlen=self.stages[index].window)
        self._passed = False

    def save(self) -> dict[str, Any]:
        place = {"index": self.index, "start": self._start, "episodes": self._episodes}
        return place | {"latest": list(self._latest), "passed": self._passed}

    def restore(self, saved: dict[str, Any]) -> None:
        self._enter(saved["index"], saved["start"])
        self._episodes, self._passed = saved["episodes"], saved["passed"]
        self._latest.extend(saved["latest"])

    def record(self, stage: int, episode: Row) -> None:
        """Count an episode, unless it started in an earlier stage."""
        if not self.declared or stage != self.index:
            return
        self._episodes += 1
        self._latest.append(episode)
        until = self.stages[stage].until
        if until and len(self._latest) == self._latest.maxlen:
            wanted = {"success", *until, *(f"info.{metric}" for metric in until)}
            rolling = means({k: row[k] for k in wanted if k in row} for row in self._latest)
            values = [(measured(rolling, metric), bound) for metric, bound in until.items()]
            self._passed = all(value is not None and bound.holds(value) for value, bound in values)

    def stays_through(self, step: int) -> bool:
        """Whether the stage is sure to last beyond `step`, whatever the episodes bring."""
        stage = self.stages[self.index]
        may_end = stage.until or (stage.max_steps and step - self._start >= stage.max_steps)
        return self.index == len(self.stages) - 1 or not may_end

    def advance(self, step: int) -> Row | None:
        """Move on if the stage is over, and give its row."""
        if self.index == len(self.stages) - 1:
            return None
        limit = self.stages[self.index].max_steps
        if not (self._passed or (limit and step - self._start >= limit)):
            return None
        row = self.row(step, "thresholds" if self._passed else "max_steps")
        self._enter(self.index + 1, step)
        return row

    def row(self, step: int, reason: str) -> Row:
        name = self.stages[self.index].name
        span = {"stage": name, "start": self._start, "step": step}
        return span | {"reason": reason, "episodes": self._episodes} | means(self._latest)
