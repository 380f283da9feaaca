"""`rlrepro watch`: serve the dashboard."""

import logging
from contextlib import suppress
from pathlib import Path

from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.plan import state_folder
from rlrepro.store.requests import remembered
from rlrepro.tracking.activity import activities
from rlrepro.tracking.dashboard import Dashboard
from rlrepro.tracking.overview import Overview

log = logging.getLogger(__name__)
DEFAULT_PORT = 8765


def open_dashboard(out: Path, experiment: str | None = None, port: int | None = None) -> Dashboard:
    """Bound, but not yet serving. `experiment` is a name or a file; by default all are shown."""
    if any(place.is_file() for place in (out, *out.parents)):
        raise InputError(f"{out} is not a folder; give --out the folder that training is given")
    home, name = state_folder(out), experiment
    known = [note["name"] for note in (*remembered(home), *activities(home))]
    if experiment and Path(experiment).is_file():
        name = Path(experiment).stem
    elif experiment and experiment not in known and (known or Path(experiment).suffix == ".yaml"):
        raise InputError(
            f"{experiment!r} is neither a file nor an experiment that has started under {out}; "
            + suggestion(Path(experiment).stem, known)
        )
    if not out.exists():
        log.info("%s does not exist yet. Its experiments appear as soon as they start.", out)
    overview = Overview(home, out, name)
    if port is None:
        with suppress(OSError):  # taken, most likely by another dashboard
            return Dashboard(DEFAULT_PORT, overview)
    try:
        return Dashboard(port or 0, overview)
    except OSError as error:
        raise InputError(f"--port {port}: {error.strerror}; choose another port") from None


def watch(out: Path, experiment: str | None = None, port: int | None = None) -> None:
    with open_dashboard(out, experiment, port) as dashboard, suppress(KeyboardInterrupt):
        log.info("The dashboard is at %s (Ctrl-C stops it, and no run).", dashboard.address)
        dashboard.serve_forever()
