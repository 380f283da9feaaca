"""Going on from a trained agent: its weights, its normalisation and the steps that it took."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.save_util import recursive_getattr

from rlrepro.errors import InputError, RunError
from rlrepro.experiments.settings import Settings
from rlrepro.experiments.sources import statistics_file
from rlrepro.files import read_json_object
from rlrepro.training.engines.models import loaded_model
from rlrepro.training.engines.protocol import Engine
from rlrepro.training.environments.episode_rows import Row
from rlrepro.training.environments.normalization import Moments, ObservationScaler
from rlrepro.training.environments.training import TrainingEnvs


@dataclass(frozen=True)
class Trained:
    model: Any
    observations: dict[str, Moments]
    rewards: Row | None  # as `TrainingEnvs.reward_statistics` gives them
    summary: Row  # what the new run records of it


def read_trained(settings: Settings, source: Path | None) -> Trained | None:
    """`source` is the finished run of the arm that `agent.init_from` names, if it names one."""
    asked = settings.init_from
    if asked is None or not (asked.model or source):
        return None
    folder = source or Path(asked.model or "").parent
    record = read_json_object(folder / "run.json")
    folder = folder / "best" if asked.checkpoint == "best" else folder
    file = Path(asked.model) if asked.model else folder / "model.zip"
    described = read_json_object(folder / "policy.json")
    model = _loaded(described.get("algorithm", settings.agent.algorithm), file)
    observations, rewards = dict[str, Moments](), record.get("reward_statistics")
    if pickled := statistics_file(asked):
        observations, rewards = _of_vec_normalize(pickled)
    elif described:
        observations = ObservationScaler.from_json(described["normalization"]).moments
    method = settings.normalize.rewards
    if source and not rewards and record["settings"]["normalize"]["rewards"] == method != "none":
        raise RunError(
            "agent.init_from: its source kept no statistics of the "
            "rewards; train the source again with --fresh, or name its model.zip"
        )
    steps = record["steps"] if source else model.num_timesteps
    summary = {"steps_before": steps + record.get("steps_before", 0)}
    summary |= {"source_weights": record["weights"]} if source else {}
    fitting = rewards if rewards and rewards["method"] == method else None
    return Trained(model, observations, fitting, summary)


def untrained(envs: TrainingEnvs, engine: Engine) -> Trained:
    """Stands in for a source that is yet to be trained, so that a misfit is found before that."""
    envs.close()
    return Trained(engine.model, envs.state.observation_scaler.moments, None, {})


def _loaded(algorithm: str, file: Path) -> Any:
    try:
        return loaded_model(algorithm, file)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"agent.init_from: {algorithm} cannot load {file} ({type(error).__name__}: "
            f"{error!s:.200}); write the algorithm that trained it"
        ) from error


def _of_vec_normalize(file: Path) -> tuple[dict[str, Moments], Row | None]:
    try:
        saved = vars(pickle.loads(file.read_bytes()))
        parts = saved["obs_rms"] if saved["norm_obs"] else {}
        returns = saved["ret_rms"] if saved["norm_reward"] else None
    except Exception as error:
        raise InputError(f"agent.init_from: {file} is not a saved VecNormalize") from error
    parts = parts if isinstance(parts, dict) else {"": parts}
    observations = {name: Moments(rms.mean, rms.var, rms.count) for name, rms in parts.items()}
    if returns is None:
        return observations, None
    figures = {"mean": returns.mean, "variance": returns.var, "count": returns.count}
    return observations, {"method": "returns"} | {k: float(v) for k, v in figures.items()}


def take_normalization(envs: TrainingEnvs, trained: Trained) -> None:
    own, given = (
        {name: moments.mean.shape for name, moments in parts.items()}
        for parts in (envs.state.observation_scaler.moments, trained.observations)
    )
    if own != given:
        fix = "keep its spaces" if own and given else f"set normalize.observations to {bool(given)}"
        raise InputError(f"agent.init_from: it normalises other observations; {fix.lower()}")
    envs.adopt_statistics(trained.observations, trained.rewards)


def take_weights(engine: Engine, trained: Trained, optimizer: bool) -> None:
    own, given = (_activations(model.policy) for model in (engine.model, trained.model))
    try:
        if engine.model.action_space != trained.model.action_space:
            raise InputError(f"it acts in {trained.model.action_space}; keep its spaces")
        if own != given:
            raise InputError(
                f"its activations are {given} and this arm's {own}; keep its policy_kwargs"
            )
        adopt(engine, trained.model, optimizer)
    except InputError as error:
        raise InputError(f"agent.init_from: {error}") from None


def _activations(policy: torch.nn.Module) -> str:
    """They hold no weights, so networks that differ in them would load without a word."""
    kinds = {type(module) for module in policy.modules()}
    names = (k.__name__ for k in kinds if k.__module__ == torch.nn.modules.activation.__name__)
    return ", ".join(sorted(names)) or "none"


def _shapes(model: Any) -> dict[str, tuple[int, ...]]:
    return {name: tuple(tensor.shape) for name, tensor in model.policy.state_dict().items()}


def _optimizers(model: Any) -> dict[str, torch.optim.Optimizer]:
    saved = {name: recursive_getattr(model, name) for name in model._get_torch_save_params()[0]}
    return {name: one for name, one in saved.items() if isinstance(one, torch.optim.Optimizer)}


def _parameters(optimizer: torch.optim.Optimizer) -> list[torch.Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def _take_moments(own: torch.optim.Optimizer, source: torch.optim.Optimizer) -> int:
    """Returns how many steps the source had taken."""
    steps = 0
    for mine, theirs in zip(_parameters(own), _parameters(source), strict=True):
        for name, value in source.state[theirs].items():
            if name in own.state[mine]:
                own.state[mine][name].copy_(value)
            else:  # torch keeps a count of steps on the CPU
                place = value.device if name == "step" else mine.device
                own.state[mine][name] = value.to(place, copy=True).contiguous()
        steps = max(steps, int(source.state[theirs].get("step", 0)))
    return steps


@torch.no_grad()
def adopt(engine: Engine, loaded: Any, optimizer: bool) -> None:
    """Give a new engine the weights of a loaded model and, if asked, its optimisers' moments.

    The weights include target networks and SAC's learned temperature. Hyperparameters stay the
    engine's own. All is copied in place, since a fused model's tensors are views of its arrays.
    Raises `InputError` if the two do not fit, before anything has changed.
    """
    model: Any = engine.model
    own, given = _shapes(model), _shapes(loaded)
    for name in (name for name in own | given if own.get(name) != given.get(name)):
        raise InputError(
            f"its networks differ from this arm's: {name} is {given.get(name, 'absent')} there and "
            f"{own.get(name, 'absent')} here; keep its algorithm, spaces and policy_kwargs"
        )
    sources = _optimizers(loaded) if optimizer else {}
    pairs = [(one, sources[name]) for name, one in _optimizers(model).items() if name in sources]
    for mine, theirs in pairs:
        if type(mine) is not type(theirs):
            raise InputError(
                f"it was trained with {type(theirs).__name__}, and this arm uses "
                f"{type(mine).__name__}; leave its optimiser out"
            )

    model.policy.load_state_dict(loaded.policy.state_dict())
    if all(getattr(one, "log_ent_coef", None) is not None for one in (model, loaded)):
        model.log_ent_coef.copy_(loaded.log_ent_coef)
    for mine, theirs in pairs:
        steps = _take_moments(mine, theirs)
        # The kernels count steps for themselves.
        if hasattr(model, "adam_steps"):
            model.adam_steps = steps
        for counting in getattr(engine, "optimizers", ()):
            if counting.source is mine:
                counting.steps[0] = steps
