"""A trained policy as plain numbers, which plays without torch."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlrepro import InputError
from rlrepro.studies.rocket.league.compiled.frame import Floats
from rlrepro.studies.rocket.league.compiled.observations import SIZE
from rlrepro.studies.rocket.league.compiled.rivals import likeliest
from rlrepro.studies.rocket.league.physics import Controls
from rlrepro.studies.rocket.league.seat import ACTIONS, MOVES, Seat
from rlrepro.toolkit.files import read_versioned

_ACTIVATIONS = ("relu", "tanh")


@dataclass(frozen=True)
class Network:
    """A player that takes the likeliest action."""

    parameters: Floats  # for each layer its biases, and then the weights of each input
    widths: NDArray[np.int64]
    relu: bool  # or else tanh
    mechanics: bool

    def __call__(self, seat: Seat) -> Controls:
        features = seat.observe(self.mechanics)
        return seat.act(likeliest(self.parameters, self.widths, self.relu, features))

    def as_json(self, **about: Any) -> str:
        numbers = [float(str(number)) for number in self.parameters]  # as short as is exact
        shape = {"activation": _ACTIVATIONS[not self.relu], "widths": self.widths.tolist()}
        return json.dumps({"format": 1, **about, **shape, "parameters": numbers}) + "\n"


def _checked(parameters: Any, widths: Any, activation: str, source: Path) -> Network:
    try:
        parameters, widths = np.array(parameters, np.float32), np.array(widths, np.int64)
        inputs, *_, actions = map(int, widths)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{source} is damaged: it needs lists of widths and parameters") from None
    if inputs != SIZE or actions not in (len(MOVES), len(ACTIONS)):
        raise InputError(
            f"{source} is not a policy for Rocket-v1: it has {inputs} inputs and {actions} actions"
        )
    if activation not in _ACTIVATIONS:
        raise InputError(f"{source} has {activation} activations; only relu and tanh can play")
    if widths.min() < 1 or parameters.shape != ((widths[:-1] + 1) @ widths[1:],):
        raise InputError(f"{source} is damaged: its parameters do not fit its widths")
    if not np.isfinite(parameters).all():
        raise InputError(f"{source} has parameters that are not finite")
    return Network(parameters, widths, activation == "relu", actions == len(ACTIONS))


def read_file(file: Path) -> Network:
    """What `as_json` wrote."""
    try:
        stored = read_versioned(file)
        parts = stored["parameters"], stored["widths"], stored["activation"]
    except (KeyError, TypeError, json.JSONDecodeError, UnicodeDecodeError):
        raise InputError(f"{file} is not an exported policy; for a run, name its folder") from None
    return _checked(*parts, file)


def read_run(folder: Path) -> Network:
    """The policy in a run's folder, or in its `best` or `snapshots/STEP`."""
    # `rlrepro.load` gives a policy that takes ten times as long to act, and hides its weights.
    from stable_baselines3.common.save_util import load_from_zip_file

    if not (folder / "policy.json").is_file():
        raise InputError(f"{folder} holds no trained policy; name one such as runs/NAME/ARM/SEED")
    about = read_versioned(folder / "policy.json")
    data, tensors, _ = load_from_zip_file(folder / "model.zip", device="cpu")
    policy: Any = tensors["policy"]
    heads = ("mlp_extractor.policy_net.", "action_net.")
    known = all(name.startswith((*heads, "mlp_extractor.", "value_net.")) for name in policy)
    if about["algorithm"] not in ("ppo", "a2c") or not known or about["normalization"]["parts"]:
        raise InputError(
            f"{folder} cannot play as a bot: only a plain MLP of PPO or A2C can, trained without "
            "`normalize.observations`"
        )
    arrays = [tensor.numpy() for name, tensor in policy.items() if name.startswith(heads)]
    layers = [np.vstack([b, w.T]) for w, b in zip(arrays[::2], arrays[1::2], strict=True)]
    widths = [len(layers[0]) - 1, *(layer.shape[1] for layer in layers)]
    activation = (data or {})["policy_kwargs"].get("activation_fn")
    name = activation.__name__.lower() if activation else "tanh"
    return _checked(np.concatenate([layer.ravel() for layer in layers]), widths, name, folder)
