"""One run of another program, watched until it ends."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rlrepro import descendants
from rlrepro.errors import InputError, RunError
from rlrepro.experiments.command_settings import CommandSettings, filled
from rlrepro.experiments.secrets import mask_file
from rlrepro.experiments.settings import Settings
from rlrepro.processes import ending
from rlrepro.training.engines.command.arguments import command_line, values_of
from rlrepro.training.engines.command.curves import Curves, read_curves
from rlrepro.training.engines.command.policy import OUTPUT, TRAINER
from rlrepro.training.environments.episode_rows import Row
from rlrepro.training.logs import Logs, Progress
from rlrepro.training.reads.recording import watched

TAIL_LINES, TAIL_BYTES = 15, 4000
USAGE_ERROR = 2  # the exit status of argparse, tyro and click
_CANNOT_LOAD = re.compile(r"\| (ModuleNotFound|Import|Syntax|Indentation)Error: .*$")
READ_EVERY = 2.0  # seconds, at the least
READING_SHARE = 0.03  # of a core, at the most, since each reading starts from the first line


def train(settings: Settings, seed: int, run: Path, meanwhile: Callable[[], object]) -> Row:
    """Run the command for the run in folder `run`, put its curves there, and summarise it.

    `meanwhile` is called now and then. An `InputError` is a failure that every seed would meet.
    """
    agent, folder = settings.agent, (run / TRAINER).absolute()
    assert isinstance(agent, CommandSettings)
    progress = Progress(run)
    interrupted = folder.is_dir() and any(folder.iterdir())
    if interrupted and not agent.resumes:
        shutil.rmtree(folder)
        progress.say("its command starts again, since it is not marked with agent.resumes")
    folder.mkdir(exist_ok=True)
    Logs(run, {}).close()
    progress.write(0, 0, 0.0, [])

    def show(curves: Curves, ended: bool = False) -> None:
        curves.write(run)
        budgets = ((curves.steps, settings.steps), (len(curves.episodes), settings.episodes))
        share = max((spent / budget for spent, budget in budgets if budget), default=0.0)
        returns = [row["return"] for row in curves.episodes[-100:]]
        progress.write(curves.steps, len(curves.episodes), min(1.0, max(share, ended)), returns)

    def show_so_far() -> None:
        meanwhile()
        with suppress(InputError, OSError, EOFError):  # a file is half written
            show(read_curves(folder, settings))

    try:
        with watched(_variables(settings, seed, folder)) as variables:
            _run(settings, seed, folder, variables, run / OUTPUT, show_so_far)
        try:
            curves = read_curves(folder, settings)
        except InputError as error:  # a damaged log
            raise RunError(str(error)) from None
        curves.require_score()
    except (InputError, RunError) as error:
        end = _end_of(run / OUTPUT)
        always = isinstance(error, InputError) or _CANNOT_LOAD.search(end)
        raise (InputError if always else RunError)(f"{error}{end}") from None
    show(curves, ended=True)
    return curves.summary() | {"exact": not (interrupted and agent.resumes)}


def _variables(settings: Settings, seed: int, folder: Path) -> dict[str, str]:
    """The worker's, which pin threads and kernels, with the project's modules within reach."""
    assert isinstance(settings.agent, CommandSettings)
    path = [".", *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    ours = {
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in path),
        "PYTHONUNBUFFERED": "1",  # or a program that prints would seem silent
    }
    values = values_of(settings, seed, folder)
    return {
        **os.environ,
        **ours,
        **{name: filled(value, values) for name, value in settings.agent.variables.items()},
    }


def _run(
    settings: Settings,
    seed: int,
    folder: Path,
    variables: dict[str, str],
    output: Path,
    on_news: Callable[[], None],
) -> None:
    agent, line, mark = settings.agent, command_line(settings, seed, folder), descendants.new_mark()
    assert isinstance(agent, CommandSettings)
    with output.open("ab" if agent.resumes else "wb") as stream:
        try:
            process = subprocess.Popen(
                line,
                cwd=folder if agent.working_folder == "run" else None,
                env=variables | {descendants.VARIABLE: mark},
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=subprocess.STDOUT,
            )
        except (OSError, ValueError) as error:
            raise InputError(f"its command cannot start: {error}") from None
    try:
        status = _wait(process, folder, output, settings.stall_timeout, on_news)
    finally:
        descendants.end_marked(mark)  # what it left running could still write to the folder
        process.kill()
        process.wait()
        mask_file(output)
    if status:
        kind = InputError if status == USAGE_ERROR else RunError
        raise kind(f"its command ended with {ending(status)}")


def _wait(
    process: "subprocess.Popen[bytes]",
    folder: Path,
    output: Path,
    timeout: float,
    on_news: Callable[[], None],
) -> int:
    """The exit status. `on_news` is called now and then, if the folder has changed."""
    seen, alive_at, read, read_at = None, time.monotonic(), _state(folder), 0.0
    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(min(1.0, timeout / 4))
        now, files = time.monotonic(), _state(folder)
        if (state := (files, output.stat().st_size)) != seen:
            seen, alive_at = state, now
        elif now - alive_at > timeout:
            raise RunError(
                f"its command stalled: it printed nothing and wrote nothing into its folder for "
                f"over {timeout:g} s; raise stall_timeout if it is only quiet"
            )
        if files != read and now >= read_at:
            before = time.process_time()
            on_news()
            pause = max(READ_EVERY, (time.process_time() - before) / READING_SHARE)
            read, read_at = files, now + pause


def _state(folder: Path) -> dict[Path, tuple[int, int]]:
    """The size and time of every file. The program may remove any of them meanwhile."""
    state = {}
    for place, _, names in os.walk(folder):
        for file in (Path(place, name) for name in names):
            with suppress(OSError):
                status = file.stat()
                state[file] = status.st_size, status.st_mtime_ns
    return state


def _end_of(output: Path) -> str:
    with output.open("rb") as file:
        file.seek(max(0, output.stat().st_size - TAIL_BYTES))
        text = file.read().decode(errors="replace")
    # A progress bar redraws its line after a carriage return.
    lines = [line.rstrip().rpartition("\r")[2] for line in text.split("\n") if line.strip()]
    if not lines:
        return ". It printed nothing."
    shown = "".join(f"\n    | {line}" for line in lines[-TAIL_LINES:])
    return f". The end of its output, in {output}:{shown}"
