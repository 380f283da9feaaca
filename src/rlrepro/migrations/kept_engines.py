"""Experiments that release 0.1.0 trained with the stock engine, which `auto` keeps for them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rlrepro.experiments.plan import Folders, state_folder
from rlrepro.files import read_json_object
from rlrepro.results.description import recorded_arms
from rlrepro.store import requests
from rlrepro.store.output_runs import records_under


def _first_release_settings(folders: Folders, file: Path) -> Iterator[dict[str, Any]]:
    about = read_json_object(folders.results / "experiment.json")
    for entry in recorded_arms(about).values():
        if about.get("format") == 1 or entry.get("kept_engine"):
            yield entry["settings"]
    for _, record in records_under(folders):
        if "depends_on" not in record:
            yield record["settings"]
    home = state_folder(folders.out)
    for request in requests.remembered(home):
        own = request["name"] == folders.name and Path(request["file"]) == file.resolve()
        if own and (request["format"] == 1 or request["kept_engine"]):
            for run in {run["arm"]: run for run in reversed(request["runs"])}.values():
                folder = home / "store" / run["folder"]
                yield from filter(None, [read_json_object(folder / "run.json").get("settings")])
                attempts = read_json_object(folder / "provenance.json").get("attempts", ())
                yield from (attempt["settings"] for attempt in attempts)


def stock_algorithms(folders: Folders, file: Path) -> set[str]:
    """The algorithms that release 0.1.0 trained with the stock engine for this experiment."""
    agents = (settings["agent"] for settings in _first_release_settings(folders, file))
    return {agent["algorithm"] for agent in agents if agent.get("engine") == "sb3"}
