"""The environments of a run with `env.simulator: compiled`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlrepro.errors import DivergedError
from rlrepro.experiments.seeds import Stream
from rlrepro.training.environments.building import reset_options
from rlrepro.training.environments.compiled import check_simulator
from rlrepro.training.environments.compiled_batch import CompiledBatch
from rlrepro.training.environments.episode_rows import Row, require_finite
from rlrepro.training.environments.normalization import EPSILON, PRIOR, Moments
from rlrepro.training.environments.supervision import STEP, environment_call
from rlrepro.training.environments.training import Ending, Episode, Saved, Step, TrainingEnvs
from rlrepro.training.kernels.compilation import prepare
from rlrepro.training.simulators import scaling, stepping
from rlrepro.training.simulators.generators import entropy_of
from rlrepro.training.simulators.scaling import Scalers
from rlrepro.training.simulators.stepping import FAULT, STATE, Tally, advance, settle

_METHODS = {"none": scaling.UNSCALED, "returns": scaling.BY_RETURNS, "window": scaling.BY_WINDOW}
_STRETCH = 4096  # steps of all copies together in one call, which the supervisor sees as one


class CompiledEnvs(TrainingEnvs):
    """The kernels keep the episodes and the statistics, and `state` mirrors what others read."""

    batch: CompiledBatch
    _prepared: Any = None  # the engine's kernel, so that no call with a time limit compiles it

    def _open(self, kwargs: dict[str, Any]) -> CompiledBatch:
        check_simulator(self._settings)
        return CompiledBatch(self._settings.env, self.n_envs)

    def _begin(self) -> None:
        settings, count, self._copies = self._settings, self.n_envs, self.batch.copies
        names = list(self.batch.description.parameters({}, {}))
        self._tally = Tally(
            limit=self.batch.description.limit,
            factor=float(settings.reward.scale * settings.reward.environment),
            number_column=names.index("episode") if settings.env.numbered else -1,
            entropy=entropy_of(self._seed, Stream.TRAINING),
            upcoming=np.zeros(len(names)),
            everyone=np.ones(count, np.bool_),
            numbers=np.full(count, -1),
            lengths=np.zeros(count, np.int64),
            returns=self.state.returns,
            dones=np.ones(count, np.bool_),
            shaped=np.zeros(count),
            rewards=np.zeros(count, np.float32),
            observations=np.zeros_like(self._copies.observations),
            last=np.zeros_like(self._copies.observations),
        )
        self._scalers = self._fresh_scalers()
        self._enter_stage()
        self.state.running = [self._episode(index, 0) for index in range(count)]
        self.infos = [{}] * count
        prepare(advance, self._copies, self._tally)
        prepare(settle, self._copies, self._tally, self._scalers, False)
        self._settle(rewarded=False)

    def _fresh_scalers(self) -> Scalers:
        normalize, figures = self._settings.normalize, np.zeros(1, scaling.FIGURES)
        self._figures = figures[0]
        for name, value in {
            "epsilon": EPSILON,
            "gamma": self.state.reward_scaler.gamma,
            "clip_observations": normalize.clip_observations,
            "clip_rewards": normalize.clip_rewards,
            "method": _METHODS[normalize.rewards],
            "observations": PRIOR,
            "returns": PRIOR,
            "variance": 1,
            "deviation": 1,
        }.items():
            figures[name] = value
        width = self._copies.observations.shape[1] if normalize.observations else 0
        window = np.zeros(normalize.window if normalize.rewards == "window" else 0)
        row = figures.view(np.float64).reshape(1, -1)
        return Scalers(row, np.zeros(width), np.ones(width), np.zeros(self.n_envs), window)

    def set_discount(self, gamma: float) -> None:
        self._figures["gamma"] = gamma

    def reward_statistics(self) -> Row:
        figures, method = self._figures, self._settings.normalize.rewards
        mean, variance, count = figures["mean"], figures["variance"], figures["returns"]
        if method == "window":
            mean, variance = figures["centre"], figures["deviation"] ** 2
            count = min(figures["seen"], len(self._scalers.window))
        own = {"mean": float(mean), "variance": float(variance), "count": float(count)}
        return {"method": method, **own}

    def adopt_statistics(self, observations: dict[str, Moments], rewards: Row | None) -> None:
        scalers, figures, scaler = self._scalers, self._figures, self.state.reward_scaler
        for moments in observations.values():
            scalers.means[:], scalers.variances[:] = moments.mean, moments.variance
            figures["observations"] = moments.count
        if rewards:
            window = scaler.adopt(rewards)
            scalers.window[: len(window)], figures["seen"] = window, len(window)
            figures["total"], figures["squares"] = math.fsum(window), math.fsum(window * window)
            figures["mean"], figures["variance"] = rewards["mean"], rewards["variance"]
            figures["returns"] = rewards["count"]
            figures["centre"], figures["deviation"] = scaler.centre, scaler.deviation
        self._mirror()
        self._tally.observations[:] = self.state.observation_scaler(self._copies.observations)
        self._mirror()

    def _enter_stage(self) -> None:
        curriculum = self.state.curriculum
        stage = curriculum.stages[curriculum.index]
        options = reset_options(self._settings.env, 0) | stage.options
        parameters = self.batch.description.parameters(stage.kwargs, options)
        self._tally.upcoming[:] = list(parameters.values())

    def _episode(self, index: int, number: int) -> Episode:
        """The kernels derive its seed, and it is saved as arrays, not as actions to replay."""
        paid = dict.fromkeys(self._settings.reward.terms, 0.0)
        return Episode(number, 0, self.state.curriculum.index, None, paid)

    def _fail(self) -> None:
        if not np.isfinite(self._copies.actions).all():
            raise DivergedError("action")
        require_finite(self._copies.rewards, "reward")
        require_finite(self._copies.observations, "observation")

    def _settle(self, rewarded: bool = True) -> None:
        with environment_call:
            outcome = settle(self._copies, self._tally, self._scalers, rewarded)
        if outcome == FAULT:
            self._fail()
        self._mirror()

    def _mirror(self) -> None:
        state, scalers, figures = self.state, self._scalers, self._figures
        state.raw, self.raw_rewards = self._copies.observations.copy(), self._tally.shaped.copy()
        self.observations = self._tally.observations.copy()
        for moments in state.observation_scaler.moments.values():
            moments.mean, moments.variance = scalers.means, scalers.variances
            moments.count = float(figures["observations"])
        if self._settings.normalize.rewards != "none":
            state.reward_scaler.centre = float(figures["centre"])
            state.reward_scaler.deviation = float(figures["deviation"])

    def step(self, actions: NDArray[Any]) -> Step:
        state, copies, tally = self.state, self._copies, self._tally
        actions = np.array(actions)
        copies.actions[:] = actions.reshape(copies.actions.shape)
        environment_call.counters[STEP] = state.steps + self.n_envs
        with environment_call:
            outcome = advance(copies, tally)
            if self.batch.description.simulator.info and outcome != FAULT:
                self.infos = [self.batch.info(row) for row in copies.states]
        if outcome == FAULT:
            self._fail()
        state.recent_actions.append(actions)
        if self._settings.reward.terms:
            taken = actions.tolist() if self._discrete else actions
            tally.shaped[:] = self._shape(copies.rewards, taken, copies.observations)
        state.steps += self.n_envs

        ended = np.flatnonzero(tally.dones).tolist() if outcome else []
        for i in ended:
            self._record(i, tally.returns.item(i), tally.lengths.item(i), self.infos[i])
        if stage_row := state.curriculum.advance(state.steps):
            self.stage_rows.append(stage_row)
            self._enter_stage()
        for i in ended:
            state.running[i] = self._episode(i, state.running[i].number + 1)
        self._settle()
        endings = [Ending(i, tally.last[i].copy(), not copies.terminated[i]) for i in ended]
        return Step(self.observations, tally.rewards.copy(), tally.dones.copy(), endings)

    @property
    def steps_in_kernel(self) -> bool:
        curriculum = self.state.curriculum
        return not self._settings.reward.terms and curriculum.index == len(curriculum.stages) - 1

    def run_in_kernel(self, kernel: Callable[..., Any], steps: int, *arguments: Any) -> None:
        """Let `kernel` take `steps` steps of every copy, by `stepping.step_in_kernel`.

        It takes (copies, tally, scalers, endings, start, stop, *arguments). It gives the step that
        it reached, which is short of `stop` only at a fault, and the rows of `endings` before that.
        The caller adds the actions to `state.recent_actions`.
        """
        state, count, copies = self.state, self.n_envs, self._copies
        stretch, first = min(max(1, _STRETCH // count), steps), state.steps
        width = copies.states.shape[1] if self.batch.description.simulator.info else 0
        endings = np.empty((stretch * count, STATE + width))
        shared = copies, self._tally, self._scalers, endings
        self._prepared = self._prepared or prepare(kernel, *shared, 0, 0, *arguments)
        for start in range(0, steps, stretch):
            stop = min(start + stretch, steps)
            environment_call.counters[STEP] = first + start * count
            with environment_call:
                reached, rows = self._prepared(*shared, start, stop, *arguments)
                infos = [self.batch.info(row) for row in endings[:rows, STATE:]]
            for row, info in zip(endings[:rows, :STATE].tolist(), infos, strict=True):
                index = int(row[stepping.COPY])
                state.steps = first + (int(row[stepping.STEP]) + 1) * count
                self._record(index, row[stepping.RETURN], int(row[stepping.LENGTH]), info)
                state.running[index] = self._episode(index, state.running[index].number + 1)
            state.steps = first + reached * count
            self._mirror()
            if reached < stop:
                environment_call.counters[STEP] = state.steps + count
                self._fail()

    def _arrays(self) -> list[NDArray[Any]]:
        parts = (*self._copies, *self._tally, *self._scalers)
        return [part for part in parts if isinstance(part, np.ndarray)]

    def save(self) -> Saved:
        return self.state.save(), self._arrays()

    def restore(self, saved: Saved) -> bool:
        state, contents = saved
        self.state.restore(state)
        for array, content in zip(self._arrays(), contents, strict=True):
            array[...] = content
        self.state.returns = self._tally.returns
        environment_call.counters[STEP] = self.state.steps
        self._mirror()
        return True
