"""The settings of one arm: what `base` and each entry of `arms` resolve to."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from rlrepro.errors import suggestion
from rlrepro.experiments.agent_settings import (
    AgentSettings,
    InitFrom,
    LearnerSettings,
    OnPolicySettings,
)
from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.fields import (
    AnyCase,
    Bound,
    Count,
    ImportPath,
    Integer,
    Metric,
    Name,
    Number,
    OneOrMany,
    Positive,
    Record,
    Whole,
    as_switch,
    lower_case,
    merged,
)

MAX_ENVS = 4096
MAX_ROLLOUT = 100_000_000
MAX_EPISODES = 1_000_000


class Wrapper(Record):
    """A Gymnasium wrapper. A bare import path will do."""

    wrapper: ImportPath
    """A class or function that takes the environment first."""
    kwargs: dict[str, Any] = {}
    """Its further arguments. One that is annotated `Callable` takes an import path."""

    @model_validator(mode="before")
    @classmethod
    def _bare_path(cls, data: Any) -> Any:
        return {"wrapper": data} if isinstance(data, str) else data


class AtariSettings(Record):
    """The standard Atari set-up. Scores, curves and videos are whole games with true points."""

    frame_stack: Annotated[Count, Field(le=64)] = 4
    """Frames in an observation."""
    frame_skip: Count = 4
    """Frames for which an action is repeated, in place of the number that the id registers."""
    screen_size: Annotated[Integer, Field(ge=36, le=1024)] = 84
    """The side of a grey frame, in pixels."""
    noop_max: Whole = 30
    """A game starts with up to this many frames without an action."""
    terminal_on_life_loss: bool = True
    """Training sees the loss of a life as the end of an episode."""
    clip_reward: bool = True
    """Training sees only the sign of each reward."""


def _switched(value: Any) -> Any:
    """`true` asks for a record with its defaults, and `false` for none."""
    return {True: {}, False: None, None: value}[as_switch(value)]


class EnvSettings(Record):
    """The environment."""

    id: str
    """A Gymnasium id. `my_module:MyEnv-v0` first imports the module from the working folder."""
    simulator: Annotated[Literal["gymnasium", "compiled"], AnyCase] = "gymnasium"
    """`compiled` trains and validates in a [compiled
    simulator](environments.md#compiled-simulators). Test episodes and videos always use the
    Gymnasium environment."""
    n_envs: Annotated[Count, Field(le=MAX_ENVS)] = 1
    """Copies stepped side by side in training."""
    pairs: Whole = Field(default=0, exclude_if=lambda pairs: not pairs)
    """Games in which the agent [takes both sides](training.md#self-play) in training. Each side
    is one of `n_envs`, and its steps count towards the budget."""
    kwargs: dict[str, Any] = {}
    """Arguments of the environment's constructor."""
    options: dict[str, Any] = {}
    """Passed to every `reset` as `options`."""
    numbered: bool = False
    """Also pass the episode's number as `options["episode"]`, so that validation and test
    episodes (0, 1, 2, ...) can go through a data set."""
    pass_seed: bool = False
    """Also pass the run's seed as `options["run_seed"]`, so that each seed can have data or
    frozen models of its own. It is None in the trial episodes of `plan` and `doctor`."""
    max_episode_steps: Count | None = None
    """A time limit in place of the registered one."""
    atari: Annotated[AtariSettings | None, BeforeValidator(_switched)] = None
    """`true` gives a game the [standard set-up](environments.md#atari), and keys change it."""
    wrappers: Annotated[tuple[Wrapper, ...], OneOrMany] = ()
    """Wrappers, innermost first."""
    processes: Annotated[Whole, Field(le=256)] = 0
    """Processes that [share a run's copies](training.md#one-run-on-several-cores), for slow
    simulators. 0 steps them all in the run's own."""

    @field_validator("kwargs")
    @classmethod
    def _headless(cls, kwargs: dict[str, Any]) -> dict[str, Any]:
        if kwargs.get("render_mode") == "human":
            raise ValueError("remove render_mode: runs open no window, and videos are made anyway")
        return kwargs

    @model_validator(mode="after")
    def _skips_once(self) -> "EnvSettings":
        if self.atari is not None and "frameskip" in self.kwargs:
            raise ValueError("atari skips the frames; write atari.frame_skip for kwargs.frameskip")
        return self

    def changed(self, changes: dict[str, Any]) -> "EnvSettings":
        return EnvSettings.model_validate(merged(self.model_dump(), changes))


def _reward_method(value: Any) -> Any:
    return {True: "returns", False: "none", None: lower_case(value)}[as_switch(value)]


class NormalizeSettings(Record):
    """Running normalisation of what the agent sees. Scores are never normalised."""

    observations: bool = False
    """Standardise Box observations by their running mean and deviation. Images are left alone."""
    rewards: Annotated[Literal["none", "returns", "window"], BeforeValidator(_reward_method)] = (
        "none"
    )
    """`returns` (or `true`) divides by the deviation of the discounted return, as `VecNormalize`
    does. `window` subtracts the mean and divides by the deviation of the latest rewards."""
    window: Annotated[Count, Field(le=10_000_000)] = 10_000
    """Steps in that window."""
    clip_observations: Positive = 10.0
    """Limit of a normalised observation."""
    clip_rewards: Positive = 10.0
    """Limit of a normalised reward."""


class Ramp(Record):
    """A factor that rises in a line from 0 to 1."""

    start: Whole = 0
    """The step until which it is 0."""
    end: Whole
    """The step from which it is 1."""

    @model_validator(mode="after")
    def _ordered(self) -> "Ramp":
        if self.start > self.end:
            raise ValueError("start is after end; swap them")
        return self


class Term(Record):
    """One shaping term, worth weight * ramp * multipliers * value."""

    weight: Number = 1.0
    """Its weight, unless the curriculum's stage sets another."""
    function: ImportPath | None = None
    """`(observation, action, next_observation, info) -> value`. Without it the value is
    `info["reward_terms"][NAME]`, and 0 on steps that leave it out."""
    ramp: Ramp | None = None
    """When the term fades in."""
    multipliers: dict[str, Number] = {}
    """Factors that apply on steps where `info[KEY]` is true."""


class RewardSettings(Record):
    """The reward trained on: scale * (environment * the environment's reward + the terms)."""

    scale: Number = 1.0
    """Factor on the whole reward."""
    environment: Number = 1.0
    """Weight of the environment's own reward."""
    terms: dict[Name, Term] = {}
    """Shaping terms by name."""


class Stage(Record):
    """One stage of a curriculum. An episode keeps the stage that it started in."""

    name: Name
    """Its name in logs and figures."""
    kwargs: dict[str, Any] = {}
    """Changes to `env.kwargs`. They must leave the spaces as they are."""
    options: dict[str, Any] = {}
    """Changes to `env.options`."""
    weights: dict[str, Number] = {}
    """Changes to the weights of `reward.terms`."""
    self_play: bool = False
    """Pass the folder of one of the run's earlier snapshots, drawn for each episode, as
    `options["opponent"]`. The environment opens it with `rlrepro.load`. It is None until the
    first checkpoint."""
    until: dict[Metric, Bound] = {}
    """The stage ends when all these hold for the means over its latest episodes: `return`,
    `shaped_return`, `length`, `success_rate`, or a number in the last `info`, such as `win`."""
    window: Count = 100
    """Episodes in those means. The stage lasts at least this many, short of `max_steps`."""
    max_steps: Count | None = None
    """The stage ends after this many steps of its own, whatever the means."""


class Stop(Bound):
    """Ends a run once a validation reaches a target."""

    metric: Metric = "return"
    """`return`, `length`, `success_rate`, or a number in the last `info`."""


class EvaluationSettings(Record):
    """Validation on the way, and the test at the end."""

    episodes: Annotated[Count, Field(le=MAX_EPISODES)] = 100
    """Test episodes per run."""
    every: Count | None = None
    """Steps between validations. By default a tenth of the budget."""
    every_episodes: Count | None = None
    """Training episodes between validations, in place of `every`."""
    validation_episodes: Annotated[Whole, Field(le=MAX_EPISODES)] = 10
    """Episodes in each validation. 0 turns validation off."""
    env: dict[str, Any] = {}
    """Changes to `env` for the test episodes alone. They retrain nothing."""
    on_seen_items: bool = False
    """Allow `numbered` test episodes whose items the agent trains on, or picks its model by."""
    validation_env: dict[str, Any] = {}
    """Changes to `env` for the validation episodes alone."""
    model: Annotated[Literal["final", "best"], AnyCase] = "final"
    """Test the final model, or the one with the highest validation return."""
    deterministic: bool = True
    """Take the policy's most likely action rather than a sample. DQN samples with its last
    epsilon, and TD3 has only one action to give."""
    threshold: Number | None = None
    """The return that counts as a success, and that `steps_to_threshold` waits for. By default
    the environment's registered `reward_threshold`."""


class Settings(Record):
    """One arm."""

    env: EnvSettings
    """The environment."""
    agent: AgentSettings = Field(default=None, validate_default=True)
    """The algorithm and its hyperparameters."""
    steps: Count | None = None
    """The budget in environment steps. A run finishes the rollout in which it passes it."""
    episodes: Count | None = None
    """The budget in training episodes. With `steps` too, whichever is spent first."""
    stop: Stop | None = None
    """An early stop."""
    checkpoint_every: Count | None = None
    """Steps between checkpoints. By default a tenth of the budget."""
    snapshots: bool = False
    """Keep the policy of every checkpoint under `snapshots/STEP/`. Self-play turns it on."""
    normalize: NormalizeSettings = NormalizeSettings()
    """Normalisation."""
    reward: RewardSettings = RewardSettings()
    """Scaling and shaping."""
    curriculum: tuple[Stage, ...] = ()
    """Stages in order. The last one lasts until the budget is spent."""
    evaluation: EvaluationSettings = EvaluationSettings()
    """Validation and test."""
    stall_timeout: Positive = 300.0
    """Seconds that one call into the environment may take before its run fails, and that a
    `command` may go without printing or logging anything."""
    revision: str | None = Field(default=None, exclude_if=lambda commit: commit is None)
    """A commit, branch, tag or DVC experiment. The arm takes the project's code, files and presets
    [as they were there](check.md#a-revision-as-an-arm). Write it on an arm."""

    @property
    def learns(self) -> bool:
        return isinstance(self.agent, LearnerSettings | CommandSettings)

    @property
    def has_own_score(self) -> bool:
        """Whether another program trains it, and gives no policy to test."""
        return isinstance(self.agent, CommandSettings) and self.agent.load is None

    @property
    def init_from(self) -> InitFrom | None:
        return self.agent.init_from if isinstance(self.agent, LearnerSettings) else None

    @property
    def uses_compiled_simulator(self) -> bool:
        return self.learns and "compiled" in (self.env.simulator, self.validation_env.simulator)

    @property
    def validation_env(self) -> EnvSettings:
        return self.env.changed(self.evaluation.validation_env)

    @property
    def test_env(self) -> EnvSettings:
        return self.env.changed(self.evaluation.env | {"simulator": "gymnasium"})

    @model_validator(mode="after")
    def _consistent(self) -> "Settings":
        env, evaluation = self.env, self.evaluation
        if isinstance(self.agent, LearnerSettings) and self.steps is None and self.episodes is None:
            raise ValueError("there is no budget; add `steps: 100_000` (or `episodes`) to base")
        if (
            isinstance(self.agent, OnPolicySettings)
            and self.agent.n_steps * self.env.n_envs > MAX_ROLLOUT
        ):
            raise ValueError(f"a rollout is limited to {MAX_ROLLOUT:,} steps; lower agent.n_steps")
        if 2 * env.pairs > env.n_envs:
            raise ValueError(f"a pair takes two copies; raise env.n_envs to {2 * env.pairs}")
        if env.pairs and (env.wrappers or env.atari or env.simulator == "compiled"):
            raise ValueError("env.pairs takes no wrappers, atari or compiled simulator; remove one")
        if evaluation.every and evaluation.every_episodes:
            raise ValueError("evaluation has both `every` and `every_episodes`; keep one")
        if lower_case(evaluation.env.get("simulator", "gymnasium")) != "gymnasium":
            raise ValueError("test episodes always use Gymnasium; remove evaluation.env.simulator")
        if not evaluation.validation_episodes and (self.stop or evaluation.model == "best"):
            raise ValueError(
                "`stop` and `evaluation.model: best` need validation; "
                "raise evaluation.validation_episodes above 0"
            )
        if len({stage.name for stage in self.curriculum}) < len(self.curriculum):
            raise ValueError("two curriculum stages have one name; rename one")
        for stage in self.curriculum:
            if stage is not self.curriculum[-1] and not (stage.until or stage.max_steps):
                raise ValueError(f"stage {stage.name!r} never ends; give it until or max_steps")
            for term in stage.weights.keys() - self.reward.terms.keys():
                raise ValueError(
                    f"stage {stage.name!r} weights {term!r}, which is not in reward.terms; "
                    + suggestion(term, self.reward.terms)
                )
        return self
