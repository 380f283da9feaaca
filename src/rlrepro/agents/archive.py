"""`model.zip` with the same bytes for the same model, which plain Stable-Baselines3 loads.

`model.save` also writes clock times, the system's description, memory addresses, and pickles whose
bytes depend on which objects happen to be shared.
"""

import base64
import copy
import io
import json
import sys
import zipfile
from typing import Any

import cloudpickle
import stable_baselines3
import torch
from gymnasium import spaces
from stable_baselines3.common.save_util import is_json_serializable, recursive_getattr

from rlrepro.environments.spaces import parts_of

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
