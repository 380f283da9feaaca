"""Progress while training: bars on a terminal or in a notebook, and log lines anywhere else."""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from importlib import import_module

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from rlrepro.tracking.status import Status, headline, in_words, share_done

log = logging.getLogger(__name__)
Show = Callable[[Sequence[Status]], None]
MAX_BARS = 16


@contextmanager
def display(name: str) -> Iterator[Show]:
    console = Console(stderr=True)
    if console.is_jupyter:
        yield _in_a_notebook(name)
        return
    if not console.is_interactive:
        yield _log_lines(name)
        return
    terminal = sys.stderr
    handlers = [
        handler
        for logger in (logging.getLogger(), logging.getLogger("rlrepro"))
        for handler in logger.handlers
        if isinstance(handler, logging.StreamHandler) and handler.stream is terminal
    ]
    shared = sys.stdout.isatty()  # if not, the lines go to a file and must stay there
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=shared) as live:
        # Live has replaced sys.stderr with a stream that prints above the bars.
        for handler in handlers:
            handler.setStream(sys.stderr)
        try:
            yield lambda statuses: live.update(bars(name, statuses), refresh=True)
        finally:
            for handler in handlers:
                handler.setStream(terminal)


def _in_a_notebook(name: str) -> Show:
    ipython = import_module("IPython.display")  # there is none outside a notebook
    output = ipython.display(ipython.HTML(""), display_id=True)

    def show(statuses: Sequence[Status]) -> None:
        words = escape(f"{name}: {headline(statuses)}")
        output.update(ipython.HTML(f'<progress value="{share_done(statuses)}"></progress> {words}'))

    return show


def _log_lines(name: str) -> Show:
    """A line after 10 s, then ever more rarely, down to one in ten minutes."""
    start = time.monotonic()
    due = start + 10

    def show(statuses: Sequence[Status]) -> None:
        nonlocal due
        now = time.monotonic()
        if now >= due:
            log.info("%s: %s", name, headline(statuses))
            due = now + min(max(10, (now - start) / 5), 600)

    return show


def bars(name: str, statuses: Sequence[Status]) -> RenderableType:
    """The whole experiment, above a bar for each run in training."""
    training = [status for status in statuses if status.state == "training"]
    figures = [Column(justify="right", no_wrap=True) for _ in range(4)]
    table = Table.grid(Column(no_wrap=True), Column(ratio=1), *figures, padding=(0, 2), expand=True)
    for status in training[:MAX_BARS]:
        table.add_row(
            Text(f"  {status.run.name}"),
            ProgressBar(total=1, completed=status.progress, complete_style="cyan"),
            f"step {status.step:,}",
            f"{status.rate:,.0f}/s" if status.rate else "",
            "" if status.recent_return is None else f"return {status.recent_return:.4g}",
            "" if status.seconds_left is None else in_words(status.seconds_left),
        )
    whole = Table.grid(expand=True)
    whole.add_row(Text.assemble((name, "bold"), ": ", headline(statuses)))
    whole.add_row(ProgressBar(total=1, completed=share_done(statuses), complete_style="green"))
    if len(training) > MAX_BARS:
        return Group(whole, table, Text(f"  and {len(training) - MAX_BARS} more"))
    return Group(whole, table)
