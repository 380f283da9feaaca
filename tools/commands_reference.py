"""Write docs/commands.md from the commands' own help. A test fails while the two differ."""

import inspect
from pathlib import Path
from typing import Any

from typer.main import get_command

from rlrepro.cli import app

PAGE = Path(__file__).resolve().parents[1] / "docs" / "commands.md"
HEAD = """\
# Commands

`rlrepro COMMAND --help` prints each section below, and `rlrepro --version` the version.
`python -m rlrepro` is the same program. `rlrepro --install-completion` sets up Tab completion for
bash, zsh, fish or PowerShell, and `--show-completion` prints the script instead.

| Exit status | Meaning |
|---|---|
| 0 | Done, whatever the verdict |
| 1 | A run or a check failed. Finished work is kept. |
| 2 | Bad input. Nothing was trained. |

`KEY=VALUE` changes any [setting](settings.md) for one command. The value is YAML, as in
`base.steps=1e5`, `seeds=[3,4]` or `hypotheses.0.margin=10`. A leading `+` adds an arm, `~KEY`
removes a key, and `KEY=1,2,3` makes a [grid](experiments.md#grids).

| Environment variable | Meaning |
|---|---|
| `RLREPRO_HOME` | The folder of the run store and the trackers' files, in place of `.rlrepro/` |
| `RLREPRO_IMAGE` | The container image that runs record. The [container](container.md) sets it. |
| `WANDB_MODE` | `offline`, `online` or `disabled`, in place of `tracking.wandb` |

`nox -s generate` writes this page from the commands' help.
"""


def written(parameter: Any) -> str:
    """A parameter as it is typed."""
    if parameter.param_type_name == "argument":
        name = parameter.metavar.strip("[].") + ("..." if parameter.nargs == -1 else "")
        return name if parameter.required else f"[{name}]"
    value = "" if parameter.is_flag else parameter.metavar or parameter.name.upper()
    return f"{parameter.opts[0]} {value}".strip()


def section(name: str, command: Any) -> str:
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    lines = [f"## `{' '.join(['rlrepro', name, *map(written, arguments)])}`", ""]
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        example = paragraph.removeprefix("Example: ")
        lines += [paragraph if example == paragraph else f"Example: `{example}`", ""]
    lines += ["| Argument or option | Meaning |", "|---|---|"]
    lines += [f"| `{written(p).strip('[]')}` | {p.help} |" for p in command.params]
    return "\n".join(lines) + "\n"


def commands() -> dict[str, Any]:
    return get_command(app).commands


def reference() -> str:
    return "\n".join([HEAD, *(section(*entry) for entry in commands().items())])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
