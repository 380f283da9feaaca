"""The algorithms and their `agent` settings, which have Stable-Baselines3's names and defaults."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Union

from pydantic import BeforeValidator, ConfigDict, Discriminator, Field, Tag, model_validator

from rlrepro.errors import suggestion
from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.fields import (
    AnyCase,
    Count,
    Fraction,
    ImportPath,
    Integer,
    NonNegative,
    OneOrMany,
    Positive,
    Record,
    Whole,
    is_import_path,
)
from rlrepro.experiments.schedule_settings import Argument, Discount, Lambda, Scheduled

# They say where the source is, and a key holds what it is.
WHEREABOUTS = {"arm", "experiment", "task", "model", "normalization"}
_LIBRARIES = ("stable_baselines3:", "stable_baselines3.", "sb3_contrib:", "sb3_contrib.")


class InitFrom(Record):
    """The [trained agent](training.md#starting-from-a-trained-agent) that each run starts from. A
    bare name is an arm's, and a bare path that of a model or an experiment."""

    arm: str | None = None
    """Each seed starts from the same seed of this arm, which is trained first if need be."""
    experiment: str | None = None
    """The file that has the arm, or the name of one beside this file. By default this file."""
    task: str | None = None
    """The arm's task. By default the one at hand, if the source has tasks."""
    checkpoint: Annotated[Literal["final", "best"], AnyCase] = "final"
    """The arm's final model, or the one with the highest validation return."""
    model: str | None = None
    """One `model.zip` for every seed, in place of an arm."""
    normalization: str | None = None
    """That model's saved `VecNormalize`, if it is not a `vecnormalize.pkl` beside it."""
    optimizer: bool = False
    """Take the optimiser's moments too."""

    @model_validator(mode="before")
    @classmethod
    def _bare_source(cls, data: Any) -> Any:
        if not isinstance(data, str):
            return data
        name = data.lower()
        is_model = name.endswith(".zip") or "/" in name
        key = "experiment" if name.endswith((".yaml", ".yml")) else "model" if is_model else "arm"
        return {key: data}

    @model_validator(mode="after")
    def _one_source(self) -> "InitFrom":
        of_a_run = self.arm or self.experiment or self.task or self.checkpoint == "best"
        if self.model and of_a_run:
            raise ValueError("`model` goes without arm, experiment, task and checkpoint; keep one")
        if not (self.model or self.arm or self.experiment):
            raise ValueError("name an arm, an experiment or a model, as in {arm: pretrained}")
        if self.normalization and not self.model:
            raise ValueError("an arm brings its own normalisation; remove `normalization`")
        return self


class Callback(Record):
    """A Stable-Baselines3 callback. A bare import path will do."""

    callback: ImportPath
    """The callback's class."""
    kwargs: dict[str, Any] = {}
    """Arguments of the class."""

    @model_validator(mode="before")
    @classmethod
    def _bare_path(cls, data: Any) -> Any:
        return {"callback": data} if isinstance(data, str) else data


class ActionNoise(Record):
    """Noise added to continuous actions while training."""

    kind: Annotated[Literal["normal", "ornstein-uhlenbeck"], AnyCase] = "normal"
    """The noise process."""
    sigma: Positive = 0.1
    """Its deviation, for actions scaled to [-1, 1]."""


class RandomSettings(Record):
    """A baseline that samples the action space."""

    algorithm: Literal["random"]
    """The baseline's kind."""


class ScriptedSettings(Record):
    """A baseline written or fitted outside the harness."""

    algorithm: Literal["scripted"]
    """The baseline's kind."""
    policy: ImportPath
    """A function `(env, observation) -> action`, or a class made anew for each episode whose
    instances are called that way."""
    policy_kwargs: dict[str, Any] = {}
    """Further arguments of the function, or the arguments of the class."""


class LearnerSettings(Record):
    """What every learning algorithm takes."""

    HARNESS_KEYS: ClassVar = frozenset(
        {"algorithm", "engine", "kernels", "device", "mixed_precision"}
        | {"policy", "policy_kwargs", "callbacks", "init_from"}
    )

    algorithm: str
    """`ppo` (the default), `a2c`, `dqn`, `sac`, `td3`, `random`, `scripted`, `command` or an import
    path."""
    engine: Annotated[Literal["auto", "fused", "sb3"], AnyCase] = "auto"
    """`auto` takes the fused engine where it can do the job, and otherwise the stock one."""
    kernels: Annotated[Literal["pinned", "native"], AnyCase] = "pinned"
    """`native` takes the stock engine, and lets torch pick its fastest kernels for the CPU at
    hand. Bits then repeat on that kind of CPU only."""
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = "auto"
    """`auto` keeps small MLPs on the CPU, and gives larger networks a GPU if there is one."""
    mixed_precision: bool = False
    """Multiply in bfloat16, on the stock engine. It is meant for a GPU, and runs on a CPU too."""
    policy: str | None = None
    """A policy that the algorithm names, such as `CnnPolicy`, or the import path of a class.
    By default it follows from the observation space."""
    policy_kwargs: dict[str, Any] = {}
    """Arguments of the policy, such as `net_arch`. `activation_fn` is `tanh`, `relu` or another
    name in `torch.nn`, and keys that end in `_class` hold import paths."""
    callbacks: Annotated[tuple[Callback, ...], OneOrMany] = ()
    """Callbacks, which see every step. They need the stock engine."""
    init_from: InitFrom | None = None
    """A trained agent to go on from: another arm, another experiment's, or a `model.zip`."""

    @property
    def own_policy(self) -> bool:
        """Whether `policy` is an import path."""
        return is_import_path(self.policy or "")

    @property
    def own_algorithm(self) -> bool:
        """Whether it is a class from outside Stable-Baselines3 and sb3-contrib."""
        return self.algorithm not in ALGORITHMS and not self.algorithm.startswith(_LIBRARIES)

    @property
    def steerable(self) -> bool:
        """Whether a user's code holds the model while it trains, and so may change its values."""
        own = (not entry.callback.startswith(_LIBRARIES) for entry in self.callbacks)
        return self.own_algorithm or any(own)

    def hyperparameters(self) -> dict[str, Any]:
        """The settings that are arguments of the algorithm's class."""
        return {key: value for key, value in self if key not in self.HARNESS_KEYS}


class OnPolicySettings(LearnerSettings):
    """What PPO and A2C share."""

    gamma: Discount = 0.99
    """Discount per step."""
    ent_coef: Scheduled = 0.0
    """Weight of the entropy bonus."""
    vf_coef: NonNegative = 0.5
    """Weight of the value loss."""
    max_grad_norm: Positive = 0.5
    """Gradients are scaled down to this norm."""
    use_sde: bool = False
    """Explore with state-dependent noise (continuous actions)."""
    sde_sample_freq: Integer = -1
    """Steps between draws of that noise; -1 draws once per rollout."""
    if TYPE_CHECKING:  # each has a default of its own
        n_steps: int


class PPOSettings(OnPolicySettings):
    """Proximal policy optimisation."""

    HARNESS_KEYS: ClassVar = LearnerSettings.HARNESS_KEYS | {"objective", "objective_kwargs"}

    learning_rate: Scheduled = 3e-4
    """Adam's step size."""
    n_steps: Count = 2048
    """Steps per environment in each rollout."""
    batch_size: Count = 64
    """Steps in a minibatch."""
    n_epochs: Count = 10
    """Passes over each rollout."""
    gae_lambda: Lambda = 0.95
    """GAE's trade between bias and variance."""
    clip_range: Scheduled = 0.2
    """How far the probability ratio may move from 1."""
    clip_range_vf: Scheduled | None = None
    """How far the value may move in an update."""
    normalize_advantage: bool = True
    """Standardise advantages in each minibatch."""
    target_kl: Positive | None = None
    """End an update once the approximate KL divergence passes 1.5 times this."""
    objective: ImportPath | None = None
    """A function `(minibatch, **objective_kwargs) -> loss`, in the place of the clipped
    surrogate."""
    objective_kwargs: Annotated[
        dict[str, Argument], BeforeValidator(lambda given: given or {})
    ] = {}
    """Further arguments of that function. Each can be a schedule."""

    @model_validator(mode="after")
    def _arguments_have_a_function(self) -> "PPOSettings":
        if self.objective_kwargs and not self.objective:
            raise ValueError("objective_kwargs has no objective; name one, or write it as null")
        return self


class A2CSettings(OnPolicySettings):
    """Advantage actor-critic."""

    learning_rate: Scheduled = 7e-4
    """The optimiser's step size."""
    n_steps: Count = 5
    """Steps per environment in each rollout."""
    gae_lambda: Lambda = 1.0
    """GAE's trade between bias and variance."""
    rms_prop_eps: Positive = 1e-5
    """RMSprop's epsilon."""
    use_rms_prop: bool = True
    """RMSprop rather than Adam."""
    normalize_advantage: bool = False
    """Standardise advantages in each rollout."""


def _frequency(value: Any) -> Any:
    """A number of steps is a bare number, so that it has one spelling."""
    if not isinstance(value, list | tuple):
        return value
    unit = str(value[-1]).lower().removesuffix("s") if len(value) == 2 else ""
    if unit not in ("step", "episode"):
        raise ValueError(f"write a number of steps, or a pair such as [1, episode], not {value}")
    return value[0] if unit == "step" else (value[0], unit)


TrainFreq = Annotated[
    Annotated[
        Annotated[Count, Tag("<steps>")]
        | Annotated[tuple[Count, Literal["episode"]], Tag("<episodes>")],
        Discriminator(lambda value: "<episodes>" if isinstance(value, list | tuple) else "<steps>"),
    ],
    BeforeValidator(_frequency),
]


class OffPolicySettings(LearnerSettings):
    """What DQN, SAC and TD3 share."""

    gamma: Discount = 0.99
    """Discount per step."""
    buffer_size: Count = 1_000_000
    """Steps that the replay buffer holds."""
    learning_starts: Whole = 100
    """Random steps before the first update."""
    gradient_steps: Annotated[Integer, Field(ge=-1)] = 1
    """Minibatches per update; -1 takes one for each step collected."""
    n_steps: Count = 1
    """Length of the multi-step return."""
    replay_buffer_class: str | None = None
    """`HerReplayBuffer` for hindsight experience replay, or the import path of a class."""
    replay_buffer_kwargs: dict[str, Any] = {}
    """Its arguments, such as `n_sampled_goal`."""
    optimize_memory_usage: bool = False
    """Keep each observation once. It needs `handle_timeout_termination: false` among those."""


class DQNSettings(OffPolicySettings):
    """Deep Q-learning."""

    learning_rate: Scheduled = 1e-4
    """Adam's step size."""
    batch_size: Count = 32
    """Steps in a minibatch."""
    tau: Fraction = 1.0
    """Share of the network copied into its target."""
    train_freq: TrainFreq = 4
    """Steps per environment between updates, or episodes as in `[1, episode]`."""
    target_update_interval: Count = 10_000
    """Steps between copies into the target network."""
    exploration_fraction: Annotated[Fraction, Field(gt=0)] = 0.1
    """Share of the budget over which epsilon falls."""
    exploration_initial_eps: Fraction = 1.0
    """Epsilon at the start."""
    exploration_final_eps: Fraction = 0.05
    """Epsilon after its fall."""
    max_grad_norm: Positive = 10.0
    """Gradients are scaled down to this norm."""


class ContinuousSettings(OffPolicySettings):
    """What SAC and TD3 share."""

    batch_size: Count = 256
    """Steps in a minibatch."""
    tau: Fraction = 0.005
    """Share of the networks copied into their targets at each update."""
    train_freq: TrainFreq = 1
    """Steps per environment between updates, or episodes as in `[1, episode]`."""
    action_noise: ActionNoise | None = None
    """Exploration noise."""


class SACSettings(ContinuousSettings):
    """Soft actor-critic."""

    learning_rate: Scheduled = 3e-4
    """Adam's step size."""
    ent_coef: Annotated[str, Field(pattern=r"^auto(_[\d.]+)?$")] | Scheduled = "auto"
    """Weight of the entropy; `auto` learns it, and `auto_0.1` learns it from 0.1."""
    target_update_interval: Count = 1
    """Minibatches between copies into the target networks, counted over the whole run."""
    target_entropy: Literal["auto"] | float = "auto"
    """The entropy that a learned weight aims for."""
    use_sde: bool = False
    """Explore with state-dependent noise."""
    sde_sample_freq: Integer = -1
    """Steps between draws of that noise; -1 draws once per rollout."""
    use_sde_at_warmup: bool = False
    """Use that noise before learning starts too."""


class TD3Settings(ContinuousSettings):
    """Twin delayed deterministic policy gradient."""

    learning_rate: Scheduled = 1e-3
    """Adam's step size."""
    policy_delay: Count = 2
    """Critic updates per actor update."""
    target_policy_noise: NonNegative = 0.2
    """Deviation of the noise on the target action."""
    target_noise_clip: NonNegative = 0.5
    """Limit of that noise."""


class ImportedSettings(LearnerSettings):
    """An on- or off-policy Stable-Baselines3 class named by import path, such as
    `sb3_contrib:TQC`. Keys not listed here go to the class as they are."""

    model_config = ConfigDict(extra="allow")

    algorithm: ImportPath
    """The algorithm's class."""
    learning_rate: Scheduled | None = None
    """By default the class's own."""
    clip_range: Scheduled | None = None
    """By default the class's own."""
    ent_coef: Scheduled | str | None = None
    """By default the class's own."""
    gamma: Argument = None
    """By default the class's own."""
    gae_lambda: Lambda | None = None
    """By default the class's own."""
    action_noise: ActionNoise | None = None
    """Exploration noise."""

    def hyperparameters(self) -> dict[str, Any]:
        given = super().hyperparameters()
        return {key: value for key, value in given.items() if value is not None}


@dataclass(frozen=True)
class Algorithm:
    """One that learns. Stable-Baselines3's class has its name in capitals."""

    settings: type[LearnerSettings]
    actions: tuple[str, ...]  # the classes in `gymnasium.spaces` that it can act in
    # Import paths within `training.engines.fused`, so that planning needs no numba.
    fused_engine: str = ""  # (settings, environments, seed) -> Engine; if none, the stock one
    fused_actor: str = ""  # (a loaded model) -> Actor
    fused_policy_keys: tuple[str, ...] = ()  # those covered besides net_arch and activation_fn
    width: int = 64  # of its widest layer, unless net_arch is given


_ANY_ACTIONS = ("Box", "Discrete", "MultiDiscrete", "MultiBinary")
LEARNERS = {
    "ppo": Algorithm(
        PPOSettings,
        actions=_ANY_ACTIONS,
        fused_engine="engine:FusedEngine",
        fused_actor="engine:fused_actor",
        fused_policy_keys=("ortho_init", "log_std_init"),
    ),
    "a2c": Algorithm(
        A2CSettings,
        actions=_ANY_ACTIONS,
        fused_engine="a2c:A2CEngine",
        fused_actor="engine:fused_actor",
        fused_policy_keys=("ortho_init", "log_std_init"),
    ),
    "dqn": Algorithm(
        DQNSettings,
        actions=("Discrete",),
        fused_engine="dqn:DQNEngine",
        fused_actor="dqn:GreedyActor",
    ),
    "sac": Algorithm(
        SACSettings,
        actions=("Box",),
        fused_engine="continuous:SACEngine",
        fused_actor="continuous:SACEngine.actor_of",
        fused_policy_keys=("n_critics", "log_std_init"),
        width=256,
    ),
    "td3": Algorithm(
        TD3Settings,
        actions=("Box",),
        fused_engine="continuous:TD3Engine",
        fused_actor="continuous:TD3Engine.actor_of",
        fused_policy_keys=("n_critics",),
        width=400,
    ),
}
# The settings of every name that `agent.algorithm` takes, apart from import paths.
ALGORITHMS: dict[str, type[Record]] = {
    **{name: algorithm.settings for name, algorithm in LEARNERS.items()},
    "random": RandomSettings,
    "scripted": ScriptedSettings,
    "command": CommandSettings,
}


def algorithm_name(written: Any) -> str:
    """Built-in names in lower case, and import paths as they are."""
    name = str(written).strip()
    return name if is_import_path(name) else name.lower()


def activation_name(written: Any) -> str:
    """
    >>> activation_name("torch.nn:ReLU"), activation_name("nn.Tanh")
    ('relu', 'tanh')
    """
    return str(written).lower().replace(":", ".").removeprefix("torch.").removeprefix("nn.")


def _name_algorithm(data: Any) -> Any:
    if isinstance(data, Record):
        return data
    if not isinstance(data, dict | None):
        raise ValueError(f"write keys under it, as in {{algorithm: ppo}}, not {data!r}")
    name = algorithm_name((data or {}).get("algorithm", "ppo"))
    if name not in ALGORITHMS and not is_import_path(name):
        raise ValueError(f"unknown algorithm {name!r}; {suggestion(name, ALGORITHMS)}")
    return {**(data or {}), "algorithm": name}


def _algorithm_kind(agent: Any) -> str:
    name = agent["algorithm"] if isinstance(agent, dict) else agent.algorithm
    return f"<{name if name in ALGORITHMS else 'imported'}>"


if TYPE_CHECKING:
    AgentSettings = LearnerSettings | RandomSettings | ScriptedSettings | CommandSettings
else:
    _KINDS = ALGORITHMS | {"imported": ImportedSettings}
    AgentSettings = Annotated[
        Union[*(Annotated[kind, Tag(f"<{name}>")] for name, kind in _KINDS.items())],
        Discriminator(_algorithm_kind),
        BeforeValidator(_name_algorithm),
    ]
