"""An experiment given in Python, as the file that every command and report can then name."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from rlrepro.errors import InputError
from rlrepro.experiments.documents import parse, yaml_text
from rlrepro.experiments.fields import safe_name
from rlrepro.experiments.reading import checked_experiment
from rlrepro.files import value_digest, write_atomically

_HEADER = "# Written by rlrepro.run, which replaces it unless it was edited ({})."


def _as_yaml(value: Any, where: str) -> Any:
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        value = value.tolist()
    if isinstance(value, str | os.PathLike):
        return DoubleQuotedScalarString(os.fspath(value))  # so that "no" and "010" stay text
    if isinstance(value, Mapping):
        return {str(key): _as_yaml(part, f"{where}.{key}") for key, part in value.items()}
    if isinstance(value, Sequence):
        return [_as_yaml(part, f"{where}.{place}") for place, part in enumerate(value)]
    if not isinstance(value, int | float | None):
        raise InputError(
            f"{where}: a file cannot hold {value!r:.60}. Put code into a module in the working "
            'folder, and name it as "my_module:my_name"'
        )
    return value


def write_experiment(mapping: Mapping[str, Any], overrides: Sequence[str], out: Path) -> Path:
    """Check it, and write it to `experiments/NAME.yaml` under `out`."""
    if not isinstance(name := mapping.get("name"), str):
        raise InputError('the experiment needs a name, as in {"name": "discounts", "arms": ...}')
    try:
        file = out / "experiments" / f"{safe_name(name)}.yaml"
    except ValueError as error:
        raise InputError(f"name: {error}") from None
    text = yaml_text(_as_yaml({k: v for k, v in mapping.items() if k != "name"}, name))
    checked_experiment(parse(text, file, []), file, overrides)  # or a secret might reach the disk
    if file.exists():
        header, _, body = file.read_text("utf-8", "replace").partition("\n")
        if header != _HEADER.format(value_digest(body)[:16]):
            raise InputError(f"{file} is your own file; run that, or choose another name")
    write_atomically(file, f"{_HEADER.format(value_digest(text)[:16])}\n{text}")
    return file
