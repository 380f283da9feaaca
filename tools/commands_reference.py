"""Write docs/commands.md from the commands' own help. A test fails while the two differ."""

import inspect
from collections import Counter
from pathlib import Path
from typing import Any

from typer.main import get_command

from rlrepro.cli import app
from rlrepro.toolkit.sections import listing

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

Several commands take these. `KEY=VALUE` [changes a setting](experiments.md#how-an-arm-is-resolved)
for one command, as in `seeds=[3,4]` or `hypotheses.0.margin=10`.

| Argument or option | Meaning |
|---|---|
{shared}

| Environment variable | Meaning |
|---|---|
| `RLREPRO_HOME` | The folder of the run store and the trackers' files, in place of `.rlrepro/` |
| `RLREPRO_IMAGE` | The image that runs record. The [container](install.md#the-container) sets it. |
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


def row(parameter: Any) -> str:
    return f"| `{written(parameter).strip('[]')}` | {parameter.help} |"


def section(name: str, command: Any, shared: list[str]) -> str:
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    lines = [f"## `{' '.join(['rlrepro', name, *map(written, arguments)])}`", ""]
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        example = paragraph.removeprefix("Example: ")
        lines += [paragraph if example == paragraph else f"Example: `{example}`", ""]
    if usual := [p.opts[0] for p in command.params if row(p) in shared and p not in arguments]:
        lines += [f"It takes {listing([f'`{option}`' for option in usual])}.", ""]
    if own := [row(p) for p in command.params if row(p) not in shared]:
        lines += ["| Argument or option | Meaning |", "|---|---|", *own, ""]
    return "\n".join(lines)


def commands() -> dict[str, Any]:
    return get_command(app).commands


def reference() -> str:
    counts = Counter(row(p) for command in commands().values() for p in command.params)
    shared = [line for line, count in counts.items() if count > 2]
    sections = (section(*entry, shared) for entry in commands().items())
    return "\n".join([HEAD.format(shared="\n".join(shared)), *sections])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
