"""The report of `rlrepro compare`, with an account of what was read."""

import logging
from pathlib import Path
from tempfile import gettempdir
from typing import Any

import pandas as pd
from filelock import FileLock

from rlrepro.analysis.summary import analyse, pooled_episodes
from rlrepro.errors import InputError
from rlrepro.experiments.plan import RunId
from rlrepro.experiments.schema import Experiment
from rlrepro.files import read_json_object, value_digest
from rlrepro.formatting import listing
from rlrepro.reports.document import Section
from rlrepro.reports.formats import spreadsheet, text_table
from rlrepro.reports.tables import from_frame
from rlrepro.reports.writing import write_report
from rlrepro.results.loading import Results
from rlrepro.results.readers.foreign_runs import ForeignRun

log = logging.getLogger(__name__)
SCORES = "scores.csv"
Runs = dict[RunId, ForeignRun]


def write_comparison(
    out: Path, results: Results, runs: Runs, notes: list[str], command: str
) -> dict[str, Any]:
    _spare_reports(out)
    names = listing(results.arms) if len(results.arms) <= 6 else f"the {len(results.arms)} arms"
    question = f"How do {names} compare?"
    exploratory = "Everything here is exploratory: no claim was declared for this comparison."
    experiment = Experiment.model_construct(
        question=question if len(results.arms) > 1 else f"How did {results.arms[0]} do?",
        notes="\n\n".join([exploratory, *notes]),
        arms=dict.fromkeys(results.arms),
    )
    overview = _overview(results, runs)
    account = (
        "Each run is one seed, however many episodes it has. The episodes' mean and population "
        f"SD are over all of an arm's scored episodes. {SCORES} lists every run."
    )
    section = Section("What was read", [account], {"": overview})
    ids = map(RunId.of_row, results.scores.to_dict("records"))
    scores = results.scores.assign(
        source=[_shown(runs[r].source) if r in runs else "" for r in ids]
    )
    analysis = analyse(results, experiment)
    # A comparison has no state folder to keep its lock in.
    with FileLock(Path(gettempdir(), f"rlrepro-{value_digest(str(out.resolve()))[:16]}.lock")):
        summary = write_report(out, analysis, command, [section], {SCORES: spreadsheet(scores)})
    for warning in (*notes, *analysis.cautions):
        log.warning("%s", warning)
    log.info("%s", text_table(from_frame("", overview)))
    log.info("%s", summary["answer"])
    log.info("The report is %s, and index.html beside it.", out / "README.md")
    return summary


def _overview(results: Results, runs: Runs) -> pd.DataFrame:
    """A row for each arm, on each task."""
    ways: dict[tuple[str, str], dict[str, None]] = {}
    for run, found in runs.items():
        ways.setdefault((run.arm, run.task), {})[found.scored_by] = None
    rows, metric = [], next((found.metric for found in runs.values()), "return")
    for task, own in results.by_task.items():
        episodes = pooled_episodes(own)
        for arm in own.arms:
            scores = own.per_seed(arm, metric).dropna()
            row = {"Arm": arm, **({"Task": task} if task else {}), "Seeds": len(scores)}
            mean = scores.mean()
            row["Mean score"] = f"{mean:.2f}" if abs(mean) >= 10 else f"{mean:.4g}"
            if "return" in results.test:
                pooled = episodes.get(arm)
                row["Episodes"] = pooled["episodes"] if pooled else 0
                row["Their mean ± SD"] = (
                    f"{pooled['mean']:.3f} ± {pooled['population_sd']:.3f}" if pooled else "n/a"
                )
            way = listing(list(ways.get((arm, task), ["the mean of its test episodes"])))
            rows.append(row | {"A run's score": way})
    return pd.DataFrame(rows)


def _shown(path: Path) -> str:
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def _spare_reports(out: Path) -> None:
    """`write_report` spares the user's files, but would take the place of an experiment's."""
    earlier = read_json_object(out / "summary.json")
    if "command" in earlier and not str(earlier["command"]).startswith("rlrepro compare "):
        raise InputError(f"{out} holds the report of an experiment; give --out another folder")
