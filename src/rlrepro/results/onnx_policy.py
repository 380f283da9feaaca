"""A trained policy as one ONNX graph, from the environment's observations to its actions."""

import copy
import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space
from torch import Tensor

from rlrepro.errors import InputError
from rlrepro.training.engines.stock.engine import StockActor, sampling_guarded
from rlrepro.training.environments.normalization import Moments
from rlrepro.training.environments.spaces import Space, Translation, parts_of
from rlrepro.training.policy import StoredPolicy, load, read_policy

INPUT, OUTPUT = "observation", "action"
OPSET = 17
TRIALS = 64  # observations on which an export is checked
TOLERANCE = 1e-4  # of an action's range: ONNX Runtime sums in another order
_ARRAYS = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
Keys = tuple[Any, ...]  # that lead to one array within an observation


def _leaves(space: Space, keys: Keys = ()) -> dict[Keys, Any]:
    """In the order of `spaces.flatten`."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        return {k: v for key, part in parts for k, v in _leaves(part, (*keys, key)).items()}
    if not isinstance(space, _ARRAYS):
        raise InputError(f"observations of the space {type(space).__name__} cannot be exported")
    return {keys: space}


def _name(keys: Keys) -> str:
    return ".".join(map(str, (INPUT, *keys)))


def _flattened(space: Space, batch: Tensor) -> Tensor:
    rows = batch.reshape(-1, int(np.prod(space.shape or ())))
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        choices = rows.long() - torch.tensor(np.ravel(space.start))
        rows = torch.cat([choices[:, i, None] == torch.arange(n) for i, n in enumerate(sizes)], 1)
    return rows.double()


def _as_the_network_sees(
    batch: Tensor, space: Space, moments: Moments | None, clip: float
) -> Tensor:
    if moments:
        centred = batch.double() - torch.tensor(moments.mean)
        return (centred / torch.tensor(moments.deviation)).float().clamp(-clip, clip)
    if is_image_space(space) and batch.shape[1:] != space.shape:
        batch = batch.permute(0, 3, 1, 2)
    return batch.float() if isinstance(space, spaces.Box | spaces.MultiBinary) else batch.long()


class _Graph(torch.nn.Module):
    """`training.policy.Policy` in torch's operations, on batches."""

    def __init__(self, stored: StoredPolicy) -> None:
        super().__init__()
        self.network, self._own, self._scaler = stored.model.policy, stored.own, stored.scaler

    def forward(self, *inputs: Tensor) -> Tensor:
        own, scaler, seen = self._own, self._scaler, parts_of(self.network.observation_space)
        leaves = _leaves(own.kept)
        if own.flattens:
            parts = {"": torch.cat(list(map(_flattened, leaves.values(), inputs)), 1)}
        else:
            parts = dict(zip(parts_of(own.kept), inputs, strict=True))
        parts = {
            name: _as_the_network_sees(batch, seen[name], scaler.moments.get(name), scaler.clip)
            for name, batch in parts.items()
        }
        chosen = self.network._predict(parts.get("", parts), deterministic=True)
        space: Any = own.actions
        chosen = chosen.reshape(-1, *space.shape)
        if isinstance(space, spaces.Box):
            low, high = torch.tensor(space.low).float(), torch.tensor(space.high).float()
            if self.network.squash_output:
                chosen = low + 0.5 * (chosen + 1) * (high - low)
            chosen = torch.minimum(torch.maximum(chosen, low), high)
        elif own.shifts:
            chosen = chosen + torch.tensor(space.start)
        return chosen.to(torch.from_numpy(np.zeros(0, space.dtype)).dtype)


def _trial_observations(stored: StoredPolicy) -> list[Any]:
    """A Box without real bounds would give numbers that saturate any network."""
    space = copy.deepcopy(stored.own.kept)
    for leaf in _leaves(space).values():
        if isinstance(leaf, spaces.Box) and leaf.dtype.kind == "f":
            middle = np.clip(0, leaf.low, leaf.high)
            leaf.low, leaf.high = (np.clip(middle + end, leaf.low, leaf.high) for end in (-3, 3))
    space.seed(0)
    return [space.sample() for _ in range(TRIALS)]


def _at(observation: Any, keys: Keys) -> Any:
    return _at(observation[keys[0]], keys[1:]) if keys else observation


def exported(folder: Path, own: Translation) -> tuple[bytes, dict[str, Space]]:
    """The model, checked against `rlrepro.load`, and the space of each input and of the output.

    `own` has the environment's spaces, since a model knows images only as its network takes them.
    """
    stored = read_policy(folder)._replace(own=own)
    network, algorithm = stored.model.policy, type(stored.model).__name__
    if any(isinstance(layer, torch.nn.RNNBase) for layer in network.modules()):
        raise InputError(f"{algorithm}'s recurrent policy cannot be exported; use rlrepro.load")
    if StockActor(stored.model).wants_masks:
        raise InputError(f"{algorithm}'s action masks cannot be exported; use rlrepro.load")
    leaves, trials = _leaves(stored.own.kept), _trial_observations(stored)
    batch = {_name(k): np.array([_at(o, k) for o in trials], s.dtype) for k, s in leaves.items()}
    file = io.BytesIO()
    try:
        # Tracing warns of each Python condition. The check below finds those that matter.
        with warnings.catch_warnings(action="ignore"), sampling_guarded(None):
            torch.onnx.export(
                _Graph(stored).eval(),
                tuple(torch.from_numpy(array[:2]) for array in batch.values()),
                file,  # type: ignore[arg-type]
                input_names=list(batch),
                output_names=[OUTPUT],
                dynamic_axes={name: {0: "batch"} for name in (*batch, OUTPUT)},
                opset_version=OPSET,
                dynamo=False,
            )
        onnxruntime.disable_telemetry_events()
        session = onnxruntime.InferenceSession(file.getvalue(), providers=["CPUExecutionProvider"])
        used = {entry.name: batch[entry.name] for entry in session.get_inputs()}
        [actions] = session.run(None, used)
    except Exception as error:  # a user's network may hold anything
        told = f"{type(error).__name__}: {error}".splitlines()[0]
        raise InputError(f"{type(network).__name__} cannot be exported: {told}") from error
    policy, space = load(folder), stored.own.actions
    expected = np.array([policy(observation) for observation in trials])
    room = TOLERANCE * (space.high - space.low) if isinstance(space, spaces.Box) else 0
    pairs = zip(actions, expected, strict=False)
    agreed = sum(bool(np.all(abs(ours - theirs) <= room)) for ours, theirs in pairs)
    if agreed < TRIALS - 1:  # in one, two choices may be tied to the last digit
        raise InputError(
            f"{type(network).__name__} cannot be exported: as a graph it takes other actions than "
            "rlrepro.load does, as happens if its Python branches on what it observes"
        )
    inputs = {_name(k): s for k, s in leaves.items() if _name(k) in used}
    return file.getvalue(), inputs | {OUTPUT: space}
