"""Results judge only the settings, the code and the seeds that made them."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rlrepro.analysis.attempts import seeds_wanted
from rlrepro.analysis.registration import Registration
from rlrepro.errors import InputError
from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.sources import Source
from rlrepro.files import read_json_object
from rlrepro.results.description import changed_since, read_description, recorded_arms
from rlrepro.results.loading import Results, load_results
from rlrepro.store.differences import first_few
from rlrepro.training.reads import lists

WITHHELD = "withheld.json"  # in an export's results: the inputs that were left out
AGAIN = "if the experiment has changed, run it again before its report"


def require_settings(experiment: Experiment, file: Path, folder: Path) -> None:
    """Raises `InputError` unless the results in `folder` are whole, and of these arms."""
    load_results(folder)
    about = read_description(folder)
    if differences := changed_since(about, experiment, file):
        raise InputError(
            f"{folder} was made with other settings: {first_few(differences)}; {AGAIN}"
        )
    withheld = read_json_object(folder / WITHHELD).get("files", ())
    incomplete = {above.as_posix() for name in withheld for above in Path(name).parents}
    if edits := [*_edited_sources(about, incomplete), *_changed_reads(folder, incomplete)]:
        raise InputError(f"{folder} was made with other code or data: {first_few(edits)}; {AGAIN}")


def require_seeds(results: Results, experiment: Experiment, registration: Registration) -> None:
    """The seeds belong to the hypothesis, and sequential ones to the rule that added them."""
    require_counts(results, experiment.seed_list, seeds_wanted(results, experiment, registration))


def require_counts(
    results: Results, seeds: Sequence[int], counts: Mapping[tuple[str, str], int]
) -> None:
    """Each arm must hold the first so many `seeds` on each task."""
    for (arm, task), count in counts.items():
        if sorted(results.per_seed(arm, task=task).index) != list(seeds[:count]):
            raise InputError(
                f"{results.folder} holds other seeds of {arm!r} than the experiment lists; {AGAIN}"
            )


def _edited_sources(about: dict[str, Any], incomplete: set[str]) -> list[str]:
    """Among those that are here, since a report must work where the code and the data are absent.

    The studies come with rlrepro, and an upgrade must not bar their results.
    """
    entries = [e for e in recorded_arms(about).values() if "revision" not in e["settings"]]
    recorded = {pair for entry in entries for pair in entry["sources"].items()}
    paths = {name: _found(name) for name, _ in recorded if not name.startswith("rlrepro/")}
    modules = frozenset(path.resolve() for path in paths.values() if path)
    edited = {
        name
        for name, digest in recorded
        if name not in incomplete
        and (path := paths.get(name))
        and all(Source.read(path, code).digest != digest for code in (modules, frozenset()))
    }
    return [f"{name} was edited" for name in sorted(edited)]


def _changed_reads(folder: Path, incomplete: set[str]) -> list[str]:
    """As with sources, what is absent here is not known to have changed."""
    reads = {k: named for k, named in lists.recorded_reads(folder).items() if k != "libraries"}
    return [
        lists.in_words(kind, name, then, now)
        for kind, name, then, now in lists.changed(reads)
        if now is not None and name not in incomplete
    ]


def _found(name: str) -> Path | None:
    """A module is named by its import path, and an input from the working folder."""
    roots = ["", *sys.path] if name.endswith(".py") else [""]
    return next((path for root in roots if (path := Path(root, name)).exists()), None)
