"""A Stable-Baselines3 model: from an arm's settings, and to and from `model.zip`.

`model.save` also writes clock times, the system's description, memory addresses, and pickles whose
bytes depend on which objects happen to be shared.
"""

import base64
import copy
import functools
import inspect
import io
import json
import os
import sys
import warnings
import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn
from unittest.mock import patch

import cloudpickle
import numpy as np
import stable_baselines3
import torch
from gymnasium import spaces
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common import noise
from stable_baselines3.common.buffers import DictReplayBuffer, ReplayBuffer
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.save_util import is_json_serializable, json_to_data, recursive_getattr
from stable_baselines3.common.vec_env import VecEnv

from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.agent_settings import ALGORITHMS, ActionNoise, LearnerSettings
from rlrepro.experiments.fields import is_import_path
from rlrepro.experiments.imports import imported
from rlrepro.training.environments.randomness import globals_preserved
from rlrepro.training.environments.spaces import Space, is_image, parts_of
from rlrepro.training.schedules import Clock, schedules_of, values_at

Model = OnPolicyAlgorithm | OffPolicyAlgorithm
_REFUSALS = (AssertionError, AttributeError, KeyError, TypeError, ValueError, NotImplementedError)
_BUFFERS = {kind.__name__: kind for kind in (ReplayBuffer, DictReplayBuffer, HerReplayBuffer)}
# Loading builds the schedules again, and the rest is the state of a run rather than of a model.
_LEFT_OUT = {
    "start_time",
    "lr_schedule",
    "exploration_schedule",
    "ep_info_buffer",
    "ep_success_buffer",
    "action_noise",
}
_FUNCTIONS = ("learning_rate", "clip_range", "clip_range_vf")  # saved as plain numbers


def _sparing_dynamo(guarded: Any) -> Any:
    plain = getattr(guarded, "__wrapped__", guarded)

    @functools.wraps(guarded)
    def method(*args: Any, **kwargs: Any) -> Any:
        return (guarded if "torch._dynamo" in sys.modules else plain)(*args, **kwargs)

    return method


# These take a second to import torch's compiler, only to turn it off while they run.
for _name in ("add_param_group", "state_dict", "load_state_dict"):
    setattr(torch.optim.Optimizer, _name, _sparing_dynamo(getattr(torch.optim.Optimizer, _name)))


def import_dynamo() -> None:
    """An optimiser's step needs it. It looks for GPUs, and only this way lets forks use one."""
    with patch.dict(os.environ, PYTORCH_NVML_BASED_CUDA_CHECK="1"):
        import_module("torch._dynamo")


class SpacesOnly(VecEnv):
    def __init__(self, observation_space: Space, action_space: Space, n_envs: int) -> None:
        # Copies, since a model seeds and samples its action space.
        super().__init__(n_envs, copy.deepcopy(observation_space), copy.deepcopy(action_space))

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("rlrepro owns the environments, which this call would change")

    def reset(self) -> Any:
        self._refuse()

    def step_async(self, actions: Any) -> None:
        self._refuse()

    def step_wait(self) -> Any:
        self._refuse()

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._refuse()

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        self._refuse()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        if attr_name != "render_mode":
            raise AttributeError(attr_name)
        return [None] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        """There is nothing to release."""


def algorithm_class(name: str) -> Any:
    if name in ALGORITHMS:
        return getattr(stable_baselines3, name.upper())
    found = imported(name)
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise InputError(
            f"agent.algorithm: {name} must be a subclass of Stable-Baselines3's "
            "OnPolicyAlgorithm or OffPolicyAlgorithm"
        )
    return found


def _policy(agent: LearnerSettings, algorithm: Any, observations: Space) -> Any:
    names = algorithm.policy_aliases
    if agent.policy is None:
        kind = "Cnn" if is_image(observations) else "Mlp"
        kind = "MultiInput" if isinstance(observations, spaces.Dict) else kind
        return next((name for name in names if name.startswith(kind)), f"{kind}Policy")
    if agent.own_policy:
        return imported(agent.policy)
    if agent.policy not in names:
        raise InputError(f"agent.policy: unknown policy; {suggestion(agent.policy, names)}")
    return agent.policy


def _activation(name: str) -> Any:
    if is_import_path(name):
        return imported(name)
    known = {entry.lower(): entry for entry in torch.nn.modules.activation.__all__}
    if name.lower() not in known:
        raise InputError(
            f"agent.policy_kwargs.activation_fn: unknown; {suggestion(name, known.values())}"
        )
    return getattr(torch.nn, known[name.lower()])


def _replay_buffer(name: str) -> Any:
    if is_import_path(name):
        return imported(name)
    if name not in _BUFFERS:
        raise InputError(f"agent.replay_buffer_class: unknown; {suggestion(name, _BUFFERS)}")
    return _BUFFERS[name]


def _with_classes(arguments: dict[str, Any]) -> dict[str, Any]:
    resolved = copy.deepcopy(arguments)
    for key, value in arguments.items():
        if key == "activation_fn":
            resolved[key] = _activation(str(value))
        elif key == "replay_buffer_class" and isinstance(value, str):
            resolved[key] = _replay_buffer(value)
        elif key == "train_freq" and isinstance(value, list):
            resolved[key] = tuple(value)
        elif key.endswith("_class") and isinstance(value, str):
            resolved[key] = imported(value)
    return resolved


def _action_noise(settings: ActionNoise, actions: Space) -> noise.ActionNoise:
    shape = actions.shape or ()
    normal = settings.kind == "normal"
    kind = noise.NormalActionNoise if normal else noise.OrnsteinUhlenbeckActionNoise
    return kind(np.zeros(shape), np.full(shape, settings.sigma))


def _refuse_unknown(arguments: dict[str, Any], algorithm: Any) -> None:
    parameters = inspect.signature(algorithm).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for key in sorted(arguments.keys() - parameters.keys()):
            raise InputError(f"agent.{key}: unknown key; {suggestion(key, parameters)}")


def build_model(agent: LearnerSettings, env: VecEnv, seed: int, steps: int | None) -> Model:
    algorithm = algorithm_class(agent.algorithm)
    arguments = _with_classes(agent.hyperparameters())
    arguments |= {
        k: v for k, v in values_at(schedules_of(agent), Clock()).items() if k in arguments
    }
    if "clip_range_vf" in schedules_of(agent):
        arguments["clip_range_vf"] = 1.0  # the constructor refuses 0; each rollout sets it
    if arguments.get("action_noise"):
        arguments["action_noise"] = _action_noise(arguments["action_noise"], env.action_space)
    if steps and {"buffer_size", "train_freq"} <= arguments.keys():
        # Room that the run cannot fill would only be read through at every checkpoint.
        frequency = arguments["train_freq"]
        if isinstance(frequency, int):
            room = steps + (frequency + 1) * env.num_envs
            arguments["buffer_size"] = min(arguments["buffer_size"], room)
    _refuse_unknown(arguments, algorithm)
    if agent.device == "cuda" and not torch.cuda.is_available():
        reason = "finds no GPU" if torch.version.cuda else "is a build without CUDA"
        raise InputError(f"agent.device: torch {torch.__version__} {reason}; write cpu or auto")
    try:
        return algorithm(
            _policy(agent, algorithm, env.observation_space),
            env,
            policy_kwargs=_with_classes(agent.policy_kwargs),
            seed=seed,
            device=agent.device,
            **arguments,
        )
    except InputError:
        raise
    except _REFUSALS as error:
        raise InputError(f"agent: {algorithm.__name__} refuses its settings: {error}") from error


def loaded_model(algorithm: str, file: Path, device: str = "cpu") -> Any:
    """HER's buffer cannot be made without an environment, and a loaded model needs none."""
    with zipfile.ZipFile(file) as archive:
        entry = json.loads(archive.read("data")).get("replay_buffer_class")
    with globals_preserved(), warnings.catch_warnings():  # loading seeds the generators
        kind = json_to_data(json.dumps({"kind": entry})).get("kind")
        plain: dict[str, Any] = {}
        if isinstance(kind, type) and issubclass(kind, HerReplayBuffer):
            plain = {"replay_buffer_class": DictReplayBuffer, "replay_buffer_kwargs": {}}
        # Stable-Baselines3 saves the n-step buffer that it chose, and then takes it for a user's.
        warnings.filterwarnings("ignore", r"`n_steps=\d+` is ignored")
        return algorithm_class(algorithm).load(file, device=device, **plain)


def _plain(value: Any) -> Any:
    """A copy in which nothing is shared by chance."""
    if isinstance(value, torch.Tensor):
        return value.detach().cpu().clone()
    if isinstance(value, dict):
        return {_plain(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return type(value)([_plain(part) for part in value])
    return sys.intern(value) if isinstance(value, str) else value


def _tensor_file(value: Any) -> bytes:
    file = io.BytesIO()
    torch.save(_plain(value), file)
    return file.getvalue()


def _entry(value: Any) -> Any:
    if is_json_serializable(value):
        return value
    if isinstance(value, spaces.Space):
        value = copy.deepcopy(value)
        for space in (value, *parts_of(value).values()):
            space._np_random = None
    file = io.BytesIO()
    pickler = cloudpickle.Pickler(file, protocol=4)
    pickler.fast = True  # no memo, so sharing leaves no trace
    pickler.dump(value)
    return {":serialized:": base64.b64encode(file.getvalue()).decode()}


def model_zip(model: Any, extra: dict[str, Any]) -> bytes:
    """`extra` becomes attributes of the loaded model."""
    state_dicts, variables = model._get_torch_save_params()
    left_out = {*_LEFT_OUT, *model._excluded_save_params()}
    left_out |= {name.split(".")[0] for name in state_dicts + variables}
    data = {
        name: value(1.0) if name in _FUNCTIONS and callable(value) else value
        for name, value in (vars(model) | extra).items()
        if name not in left_out and not name.startswith("_last_")
    }
    if data.get("clip_range_vf") == 0:  # where a schedule ended; loading insists on more
        data["clip_range_vf"] = sys.float_info.min
    files = {
        "data": json.dumps({k: _entry(v) for k, v in data.items()}, sort_keys=True).encode(),
        "pytorch_variables.pth": _tensor_file({n: recursive_getattr(model, n) for n in variables}),
        **{f"{name}.pth": _tensor_file(state) for name, state in model.get_parameters().items()},
        "_stable_baselines3_version": stable_baselines3.__version__.encode(),
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # dated 1980
            entry.create_system = 3
            archive.writestr(entry, content)
    return file.getvalue()
