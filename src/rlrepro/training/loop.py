"""The one training loop, for every algorithm and engine."""

import math
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from rlrepro.errors import DivergedError
from rlrepro.experiments.agent_settings import LearnerSettings
from rlrepro.experiments.imports import imported
from rlrepro.experiments.seeds import Stream, derive
from rlrepro.experiments.settings import Settings, Stop
from rlrepro.files import write_atomically
from rlrepro.training import checkpoints
from rlrepro.training.checkpoints import Best, Checkpoint, RunState
from rlrepro.training.divergence import check_update, weights_digest
from rlrepro.training.engines.protocol import CallbackStoppedError, Engine, MultiRoundEngine
from rlrepro.training.engines.table import ENGINES
from rlrepro.training.environments.episode_rows import Row, means, measured
from rlrepro.training.environments.randomness import global_state, seed_globals, set_global_state
from rlrepro.training.environments.shaping import ramp_factor
from rlrepro.training.environments.training import TrainingEnvs
from rlrepro.training.episodes import play
from rlrepro.training.logs import Logs, Progress, action_summary
from rlrepro.training.policy import Policy, policy_files
from rlrepro.training.schedules import (
    Clock,
    clocks_ahead,
    schedules_of,
    smoothed_variance,
    values_at,
)
from rlrepro.training.starts import Trained, read_trained, take_normalization, take_weights

UPDATE_ROWS = 1000
DEFAULT_INTERVALS = 10


@dataclass(frozen=True)
class Ended:
    status: str  # finished, stopped or diverged
    note: str = ""


def build(
    settings: Settings, seed: int, folder: Path, start: Trained | None = None
) -> tuple[TrainingEnvs, Engine]:
    assert isinstance(settings.agent, LearnerSettings)
    agent_seed = derive(seed, Stream.AGENT)
    seed_globals(agent_seed)
    envs = TrainingEnvs(settings, seed, folder / "snapshots")
    with ExitStack() as on_failure:
        on_failure.callback(envs.close)
        if start:
            take_normalization(envs, start)
        engine = imported(ENGINES[settings.agent.engine].engine)(settings, envs, agent_seed)
        if start and settings.init_from:
            take_weights(engine, start, settings.init_from.optimizer)
        on_failure.pop_all()
    return envs, engine


def train(
    settings: Settings,
    seed: int,
    folder: Path,
    before_saving: Callable[[], None] = lambda: None,
    source: Path | None = None,
) -> Row:
    """Train one run in `folder`, from its last checkpoint if it has one, and summarise it.

    `before_saving` may raise, to keep a checkpoint from being written. `source` is the folder of
    the run that it starts from.
    """
    progress = Progress(folder)
    checkpoint = checkpoints.latest(folder, progress.say)
    start = read_trained(settings, source)
    envs, engine = build(settings, seed, folder, start)
    with closing(envs), closing(Logs(folder, checkpoint.log_sizes if checkpoint else {})) as logs:
        run = Run(settings, seed, folder, envs, engine, logs, progress)
        if checkpoint:
            run.resume(checkpoint)
        summary = run.finish(run.learn(before_saving)) | (start.summary if start else {})
        if settings.normalize.rewards != "none":  # for a run that goes on from this one
            summary["reward_statistics"] = envs.reward_statistics()
        return summary


def _stop_holds(stop: Stop | None, scores: Mapping[str, float]) -> bool:
    if stop is None:
        return False
    value = measured(scores, stop.metric)
    return value is not None and stop.holds(value)


class Run:
    def __init__(
        self,
        settings: Settings,
        seed: int,
        folder: Path,
        envs: TrainingEnvs,
        engine: Engine,
        logs: Logs,
        progress: Progress,
    ) -> None:
        assert isinstance(settings.agent, LearnerSettings)
        self.settings, self.agent, self.seed, self.folder = settings, settings.agent, seed, folder
        self.envs, self.engine, self.logs, self.progress = envs, engine, logs, progress
        self.schedules = schedules_of(settings.agent)
        steady = "gamma" not in self.schedules  # rounds that are taken together share a discount
        self.multi_round = engine if steady and isinstance(engine, MultiRoundEngine) else None
        self.state = RunState()
        progress.start(None)

    def learn(self, before_saving: Callable[[], None]) -> Ended:
        finite = self.engine.weights()
        while self.state.clock.progress < 1:
            if self.progress.due:
                self._write_progress()
            try:
                diagnostics, values, rounds = self._take_rounds()
                if diagnostics:
                    check_update(diagnostics, updated := self.engine.weights())
                    finite = updated
            except DivergedError as error:
                self.engine.set_weights(finite)
                return Ended("diverged", f"non-finite {error} at step {self.envs.state.steps}")
            except CallbackStoppedError:
                return Ended("stopped", "a callback returned False")
            self._advance(diagnostics, rounds)
            clock, marks = self.state.clock, self.state.marks
            intervals = self._intervals(clock.step, clock.progress)
            due = {job for job, count in intervals.items() if count > marks.get(job, 0)}
            if diagnostics and "log" in due:
                marks["log"] = intervals["log"]
                self._log_update(diagnostics, values)
            if self.state.clock.progress >= 1:
                break
            if "validation" in due:
                marks["validation"] = intervals["validation"]
                scores = self._run_validation()
                if _stop_holds(self.settings.stop, scores):
                    return Ended("stopped", "validation reached the target")
            if "checkpoint" in due:
                marks["checkpoint"] = intervals["checkpoint"]
                before_saving()
                self._save_checkpoint()
        return Ended("finished")

    def _take_rounds(self) -> tuple[dict[str, float], dict[str, float], int]:
        """Collect and update: the last round's diagnostics and scheduled values, and the count."""
        clocks = [self.state.clock]
        if self.multi_round:
            clocks = clocks_ahead(self.multi_round, self.settings, clocks[0], self._is_due)
        values = [values_at(self.schedules, clock) for clock in clocks]
        if self.multi_round and len(clocks) > 1:
            return (
                self.multi_round.take_rounds(values, clocks[-1].progress),
                values[-1],
                len(clocks),
            )
        if "gamma" in self.schedules:
            self.envs.set_discount(values[0]["gamma"])
        self.engine.collect(values[0], clocks[0].progress)
        return self.engine.update(), values[0], 1

    def _is_due(self, step: int, progress: float) -> bool:
        intervals = self._intervals(step, progress)
        return any(count > self.state.marks.get(job, 0) for job, count in intervals.items())

    def _advance(self, diagnostics: Mapping[str, float], rounds: int = 1) -> None:
        """Move the clock on, and log what the environments finished."""
        done, clock, settings = self.envs.state, self.state.clock, self.settings
        budgets = ((done.steps, settings.steps), (done.episodes, settings.episodes))
        latest = diagnostics.get("explained_variance")
        self.state.clock = Clock(
            step=done.steps,
            updates=clock.updates + (rounds if diagnostics else 0),
            progress=min(1.0, max(spent / budget for spent, budget in budgets if budget)),
            explained_variance=smoothed_variance(self.agent, clock.explained_variance, latest),
        )
        if episodes := self.envs.episode_rows:
            returns = self.state.recent_returns + [row["return"] for row in episodes]
            self.state.recent_returns = returns[-100:]
        for name, rows in (("episodes", episodes), ("stages", self.envs.stage_rows)):
            self.logs.append(name, rows)
            rows.clear()

    def _intervals(self, step: int, progress: float) -> dict[str, int]:
        """How many of each periodic job's intervals have gone by."""
        settings, done = self.settings, self.envs.state
        validations = saves = int(progress * DEFAULT_INTERVALS)
        if settings.evaluation.every:
            validations = step // settings.evaluation.every
        elif settings.evaluation.every_episodes:
            validations = done.episodes // settings.evaluation.every_episodes
        if settings.checkpoint_every:
            saves = step // settings.checkpoint_every
        log_rows = int(progress * UPDATE_ROWS)
        return {"log": log_rows, "validation": validations, "checkpoint": saves}

    def _log_update(self, diagnostics: Mapping[str, float], values: Mapping[str, float]) -> None:
        clock, actions = self.state.clock, self.envs.state.recent_actions
        row: Row = {"step": clock.step, "update": clock.updates}
        row |= {name: float(v) for name, v in sorted(diagnostics.items()) if math.isfinite(v)}
        for name, schedule in self.schedules.items():
            if not isinstance(schedule, float):
                row[f"schedule.{name}"] = values[name]
        for name, term in self.settings.reward.terms.items():
            if term.ramp:
                row[f"schedule.ramp.{name}"] = ramp_factor(term.ramp, clock.step)
        self.logs.append("updates", [row | action_summary(self.envs.action_space, actions)])
        actions.clear()

    def _write_progress(self) -> None:
        self.logs.flush()
        clock, returns = self.state.clock, self.state.recent_returns
        self.progress.write(clock.step, self.envs.state.episodes, clock.progress, returns)

    def _run_validation(self) -> dict[str, float]:
        """Play and log the validation episodes, keep the best policy so far, and give the means."""
        evaluation, state = self.settings.evaluation, self.state
        if not evaluation.validation_episodes or state.validated == state.clock.step:
            return {}
        scaler = self.envs.state.observation_scaler
        policy = Policy(
            self.engine.actor(), self.envs.translation, scaler, evaluation.deterministic
        )
        episodes = range(evaluation.validation_episodes)
        scores = means(play(policy, self.settings, self.seed, Stream.VALIDATION, episodes))
        state.validated = step = state.clock.step
        self.logs.append(
            "validation", [{"step": step, "episodes": self.envs.state.episodes} | scores]
        )
        if state.best is None or scores["return"] >= state.best.score:
            state.best = Best(
                scores["return"], step, policy_files(self.engine, self.agent, self.envs)
            )
        return scores

    def _keep_models(self, last: bool = True) -> str:
        """Write the latest and the best policy, and log the digest of the weights."""
        step, latest = self.state.clock.step, policy_files(self.engine, self.agent, self.envs)
        folders = {self.folder: latest}
        if self.state.best:
            folders[self.folder / "best"] = self.state.best.files
        if self.settings.snapshots or any(stage.self_play for stage in self.settings.curriculum):
            folders[self.folder / "snapshots" / str(step)] = latest
            self.envs.state.opponents.append(step)
        for folder, files in folders.items():
            durable = last or folder.parent.name == "snapshots"  # the others are written again
            for name, content in files.items():
                write_atomically(folder / name, content, durable)
        digest = weights_digest(self.engine.weights())
        self.logs.append("checkpoints", [{"step": step, "weights": digest}])
        return digest

    def _save_checkpoint(self) -> None:
        self._keep_models(last=False)
        saved = (self.envs.save(), self.engine.save(), global_state(), self.logs.secure())
        checkpoints.save(self.folder, Checkpoint(self.state, *saved))

    def resume(self, checkpoint: Checkpoint) -> None:
        self.state = checkpoint.state
        step = self.state.clock.step
        self.progress.start(step)
        self.progress.say(f"resumed from the checkpoint at step {step:,}")
        if not self.envs.restore(checkpoint.envs):
            self.state.exact = False
            self.progress.say(
                "the environment is not deterministic: replaying its episode did not arrive at "
                "the saved observation. The run goes on from new episodes, marked as not exact"
            )
        self.engine.restore(checkpoint.engine)
        set_global_state(checkpoint.generators)

    def finish(self, ended: Ended) -> Row:
        self._advance({})
        self.engine.finish()
        self._run_validation()
        curriculum, clock, best = self.envs.state.curriculum, self.state.clock, self.state.best
        if curriculum.declared:
            self.logs.append("stages", [curriculum.row(clock.step, "end")])
        digest = self._keep_models()
        self.logs.secure()
        self._write_progress()
        return {
            "status": ended.status,
            "note": ended.note,
            "exact": self.state.exact,
            "steps": clock.step,
            "episodes": self.envs.state.episodes,
            "updates": clock.updates,
            "weights": digest,
            "best_step": best.step if best else None,
        }
