"""The `agent` settings of an arm that another program trains."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, model_validator

from rlrepro.errors import suggestion
from rlrepro.experiments.fields import AnyCase, ImportPath, Record

PLACEHOLDERS = ("seed", "folder", "steps", "episodes", "env", "env_kwargs", "n_envs")
_PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}|\{([A-Za-z_]\w*)\}")


def as_argument(value: Any) -> str:
    """A whole number has no point, since `int` refuses what YAML makes of `1e5`.

    >>> [as_argument(value) for value in ("a b", 1e5, 3e-4, True, [64, 64])]
    ['a b', '100000', '0.0003', 'true', '[64, 64]']
    """
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value)


def _arguments(written: Any) -> Any:
    if not isinstance(written, list | tuple) or not written:
        raise ValueError(
            'write a list of the program and its arguments, as in [python, ppo.py, "{seed}"]; '
            "no shell reads it"
        )
    # Without quotes, YAML reads {seed} as a mapping.
    return [
        f"{{{next(iter(part))}}}"
        if isinstance(part, dict) and list(part.values()) == [None]
        else as_argument(part)
        for part in written
    ]


def _variables(written: Any) -> Any:
    return {k: as_argument(v) for k, v in written.items()} if isinstance(written, dict) else written


def placeholders_in(text: str) -> set[str]:
    return {match[2] for match in _PLACEHOLDER.finditer(text) if match[2]}


def filled(text: str, values: Mapping[str, Any]) -> str:
    """
    >>> filled('--seed={seed} {{seed}} {"lr": 1}', {"seed": 3})
    '--seed=3 {seed} {"lr": 1}'
    """
    return _PLACEHOLDER.sub(
        lambda match: as_argument(values[match[2]]) if match[2] else f"{{{match[1]}}}", text
    )


class CommandSettings(Record):
    """[Any program](extending.md#another-program) that trains an agent and logs its returns."""

    algorithm: Literal["command"]
    """The trainer's kind."""
    command: Annotated[tuple[str, ...], BeforeValidator(_arguments)]
    """The program and its arguments, in which `{seed}`, `{folder}`, `{steps}`, `{episodes}`,
    `{env}`, `{env_kwargs}` and `{n_envs}` are filled in. `python` is the one that runs rlrepro."""
    parameters: dict[str, Any] = {}
    """Values of further placeholders, which arms, grids and searches can then vary by name."""
    variables: Annotated[dict[str, str], BeforeValidator(_variables)] = {}
    """Environment variables for the program. They may hold placeholders too."""
    working_folder: Annotated[Literal["project", "run"], AnyCase] = "project"
    """`run` starts it inside `{folder}`, for a script that logs to a relative path of its own."""
    load: ImportPath | None = None
    """A function `(folder, env) -> policy`, where the policy maps an observation to an action.
    Without it the run plays no test episodes, and its score is the one that it logged."""
    returns: str | None = None
    """The tag or column of the training returns, if it is not one that `compare` knows."""
    resumes: bool = False
    """The program goes on from what an interrupted attempt left in `{folder}`. Otherwise each
    attempt starts with an empty one."""
    kernels: Annotated[Literal["pinned", "native"], AnyCase] = "pinned"
    """`native` lets torch and MKL pick their fastest kernels for the CPU at hand."""

    @property
    def placeholders(self) -> set[str]:
        return set().union(*map(placeholders_in, (*self.command, *self.variables.values())))

    @model_validator(mode="after")
    def _placeholders_match(self) -> "CommandSettings":
        known = (*PLACEHOLDERS, *self.parameters)
        for name in sorted(self.placeholders.difference(known)):
            raise ValueError(
                f"the command has the unknown placeholder {{{name}}}; {suggestion(name, known)} "
                f"(give it a value under `parameters`, or write {{{{{name}}}}} to keep the braces)"
            )
        for name in self.parameters:
            if name in PLACEHOLDERS:
                raise ValueError(f"parameters.{name}: rlrepro fills in {{{name}}}; rename it")
            if name not in self.placeholders:
                raise ValueError(
                    f"parameters.{name} would never reach the program; "
                    f'put "{{{name}}}" into the command'
                )
        return self
