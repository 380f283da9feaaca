"""The report stage: from the tables in `results/NAME/` to `reports/NAME/`."""

import json
import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rlrepro.analysis.summary import Analysis, analyse
from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.imports import imported
from rlrepro.experiments.plan import Folders
from rlrepro.experiments.schema import Experiment
from rlrepro.files import read_versioned
from rlrepro.formatting import listing
from rlrepro.migrations.results import with_its_seeds
from rlrepro.planning.matching import AGAIN, require_seeds
from rlrepro.planning.registering import record_as_they_stand, registration_of
from rlrepro.reports.charts.static import report_style
from rlrepro.reports.document import Section
from rlrepro.reports.ownership import alone_in_reports, check_report_folder
from rlrepro.reports.writing import report_files, write_with_index
from rlrepro.results.description import read_description
from rlrepro.results.loading import FORMAT, Results, load_results

log = logging.getLogger(__name__)
STALE_VIDEOS = "The videos are of other results, so they are left out. `rlrepro render` films anew."


def report(experiment: Experiment, folders: Folders, command: str) -> dict[str, Any]:
    """Write the report and the index, and return the summary. `command` regenerates the report."""
    check_report_folder(folders)
    analysis, sections = analysed(experiment, folders)
    record_as_they_stand(analysis.experiment, folders)  # while their earlier report is there
    files, summary = report_files(analysis, command, sections, _preview(folders, analysis.results))
    with alone_in_reports(folders):
        write_with_index(folders.report, files, summary)
    return summary


def analysed(experiment: Experiment, folders: Folders) -> tuple[Analysis, list[Section]]:
    """The numbers of the experiment's report, and its own sections."""
    results = load_results(folders.results)
    experiment = with_its_seeds(experiment, read_description(folders.results))
    _check_arms(experiment, results)
    registration = registration_of(experiment, folders)
    if not registration.has_these_runs:  # else another question or rule may have stopped them
        require_seeds(results, experiment, registration)
    with report_style():
        sections = [_section(path, results) for path in experiment.report.sections]
    results = _without_labels(_with_scores(results, sections), experiment.report.labels)
    return analyse(results, experiment, registration), sections


def _check_arms(experiment: Experiment, results: Results) -> None:
    named = [arm for claim in experiment.hypotheses for arm in claim.arms]
    named += [arm for target in experiment.targets for arm in (target.arm, target.unless) if arm]
    for arm in named:
        if arm not in results.settings:
            raise InputError(
                f"{results.folder} has no arm {arm!r} ({suggestion(arm, results.arms)}); {AGAIN}"
            )


def _section(path: str, results: Results) -> Section:
    section = imported(path)(results)
    if not isinstance(section, Section):
        raise InputError(
            f"report.sections: {path} returned a {type(section).__name__}, not a Section"
        )
    return section


def _with_scores(results: Results, sections: Sequence[Section]) -> Results:
    keys = ["arm", "task", "seed"] if results.tasks else ["arm", "seed"]
    scores = results.scores.set_index(keys)
    for section in sections:
        for name, values in section.scores.items():
            where = f"report.sections: the score {name!r} of {section.title!r}"
            if {name, f"info.{name}"} & set(scores):
                raise InputError(f"{where} is a metric already; give it another name")
            if not (values.index.is_unique and set(values.index) <= set(scores.index)):
                raise InputError(
                    f"{where} must have one number per run, indexed by {listing(keys)}"
                )
            scores[f"info.{name}"] = values.astype(float)
    return replace(results, scores=scores.reset_index())


def _without_labels(results: Results, labels: Sequence[str]) -> Results:
    columns = [f"info.{label.removeprefix('info.')}" for label in labels]
    return replace(
        results,
        scores=results.scores.drop(columns=columns, errors="ignore"),
        training=results.training.drop(columns=columns, errors="ignore"),
    )


def _preview(folders: Folders, results: Results) -> dict[str, Any]:
    path = folders.report / "preview" / "videos.json"
    if not path.is_file():
        return {}
    try:
        preview = read_versioned(path, FORMAT)
        if not all(_was_played(video, results) for video in preview["videos"]):
            log.warning("%s", STALE_VIDEOS)
            return {"note": STALE_VIDEOS}
        gif = folders.report / (preview["gif"] or "")
        return preview | {"gif_content": gif.read_bytes() if gif.is_file() else b""}
    except (json.JSONDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error!r}); render again") from error


def _was_played(video: dict[str, Any], results: Results) -> bool:
    """Whether the results hold the very episode that the video shows."""
    of_task = results.by_task.get(video.get("task", ""))
    if of_task is None or "episode" not in of_task.test:
        return False
    keys, test = ["arm", "seed", "episode"], of_task.test
    returns = test.loc[(test[keys] == [video[key] for key in keys]).all(axis=1), "return"]
    return any(math.isclose(value, video["return"], rel_tol=1e-5) for value in returns)
