"""The runs that some logs and tables hold, each of them once."""

import math
import shlex
from dataclasses import replace

from rlrepro.errors import InputError
from rlrepro.files import file_digest
from rlrepro.formatting import count, exact, listing
from rlrepro.results.readers import layouts, logs
from rlrepro.results.readers.binary_files import read_arrays, read_tables
from rlrepro.results.readers.folders import Place, joined, labelled_runs, places_of
from rlrepro.results.readers.foreign_runs import ForeignRun, check_count
from rlrepro.results.readers.headings import metric_named
from rlrepro.results.readers.hints import Hints, option
from rlrepro.results.readers.score_tables import read_scores

Logs = dict[Place, logs.Log]


def read_runs(
    sources: list[layouts.Source], hints: Hints, suite: bool
) -> tuple[list[ForeignRun], list[str]]:
    """The runs, and what a reader should know of how they were read."""
    places = places_of(sources, hints.layout)
    noted: dict[str, list[str]] = {}  # by what a note says of its file
    logged: Logs = {}
    for place in places:
        try:
            own_notes = _read_place(place, logged, hints)
        except InputError as error:
            advice = layouts.way_around(place.sources[0], sources) if not place.is_log else ""
            raise type(error)(f"{error}{advice}") from None
        for note in own_notes:
            noted.setdefault(note.replace(place.sources[0].file.name, "", 1), []).append(note)
    _score_logs(logged, hints)
    notes = [
        first + f" So too in {count(len(others), 'other file')}." * bool(others)
        for first, *others in noted.values()
    ]
    notes += _notes_on(logged)
    copies = _copies(places, logged)
    twice = [f"{p.sources[0].file} repeats {of.sources[0].file}" for p, of in copies.items()]
    runs = []
    seen: dict[object, ForeignRun] = {}
    for run in labelled_runs([place for place in places if place not in copies], hints, suite):
        twin = seen.setdefault((run.arm, run.task, run.seed, run.score), run)
        if twin is run or run.seed is None:
            runs.append(run)
        else:
            twice.append(f"{run.source} repeats seed {run.seed} of {run.arm}")
    check_count(sum(not run.lost for run in runs))
    notes += [f"Runs given twice are shown once: {listing(twice, limit=3)}."] if twice else []
    return runs, notes + _uneven_ends(runs)


def _read_place(place: Place, logged: Logs, hints: Hints) -> list[str]:
    """Logs go into `logged`, to be scored together, and a table's runs into the place."""
    file, kind = place.sources[0].file, place.sources[0].kind
    if file.suffix.lower() == ".npz":
        kind = "evaluations" if {"timesteps", "results"} <= set(read_arrays(file)) else None
    is_log = len(place.sources) > 1 or kind in ("events", "evaluations")
    tables = {} if is_log else read_tables(file, hints)
    if is_log or any(map(logs.is_log, tables.values())):
        logged[place] = logs.Log(hints)
        logged[place].add([source.file for source in place.sources])
        return []
    notes = []
    for sheet, opening in tables.items():
        runs, own_notes = read_scores(opening, hints)
        place.runs += [_of_sheet(run, sheet, hints) for run in runs]
        notes += own_notes
    return notes


def _uneven_ends(runs: list[ForeignRun]) -> list[str]:
    """A run that was cut short is scored where it ends."""
    for task in dict.fromkeys(run.task for run in runs):
        ends = [run.steps for run in runs if run.task == task and run.steps]
        if ends and min(ends) < 0.9 * max(ends):
            first, last = exact(min(ends)), exact(max(ends))
            return [f"Runs are scored at different steps, from {first} to {last}."]
    return []


def _of_sheet(run: ForeignRun, sheet: str, hints: Hints) -> ForeignRun:
    role = hints.columns.get("sheet") if sheet else None
    if role == "arm":
        return replace(run, arm=joined(sheet, run.arm))
    return replace(run, task=joined(sheet, run.task)) if role == "task" else run


def _score_logs(logged: Logs, hints: Hints) -> None:
    if (last := hints.last) is None:
        episodes = (log.training_episodes()["return"].to_numpy() for log in logged.values())
        last = logs.LATEST if any(map(logs.shows_learning, episodes)) else 0
    for place, log in logged.items():
        if len(named := {own.environment for own in log.monitors if own.environment}) > 1:
            raise InputError(
                f"{place.path} holds monitor files of {listing(sorted(named))}, which cannot be "
                "one run; give each run a folder"
            )
        chosen = next((tag for tag in log.scalars if hints.columns.get(tag) == "score"), "")
        scored = logs.score(log, last) or (math.nan, "", {})
        ends = [rows["step"].max() for rows in scored[2].values() if "step" in rows]
        facts = (next(iter(named), None), int(max(ends, default=0)), metric_named(chosen))
        place.runs = [ForeignRun("", None, place.path, *scored, "", *facts)]
    unscored = {place: log for place, log in logged.items() if place.runs[0].lost}
    tags = list(dict.fromkeys(tag for log in unscored.values() for tag in log.scalars))
    if unscored and (len(unscored) == len(logged) or "return" in map(metric_named, tags)):
        likely = max(tags, default="", key=_likeness_to_a_return)
        raise InputError(
            f"{next(iter(unscored)).path} holds no episode, evaluation or known scalar of returns; "
            f"its scalars are {listing(tags, limit=30) or 'none'}"
            + f". Choose one, as with {option('--column', likely, 'score')}"
            * bool(tags)
        )


def _likeness_to_a_return(tag: str) -> tuple[bool, bool]:
    return metric_named(tag) == "return", bool(logs.EVALUATING.search(tag))


def _notes_on(logged: Logs) -> list[str]:
    concerned = {
        "Steps go back, as after a restart, so the later training counts": [
            place for place, log in logged.items() if log.restarted
        ],
        "No score was logged, so a run counts as lost": [p for p in logged if p.runs[0].lost],
    }
    notes = [
        f"{text}, in {listing([str(place.sources[0].file.parent) for place in own], limit=3)}."
        for text, own in concerned.items()
        if own
    ]
    if apart := [s for p, log in logged.items() for s in p.sources if s.file in log.left_out]:
        notes.append(
            f"Logs of evaluation, such as {apart[0].file}, are kept out of training's. "
            f"To score by them, give --layout {shlex.quote(layouts.whole_pattern(apart))}"
        )
    return notes


def _copies(places: list[Place], logged: Logs) -> dict[Place, Place]:
    """Each place that repeats another in a way that two real runs could not, and that other."""
    first_with: dict[object, Place] = {}
    copies = {}
    for place in sorted(places, key=lambda place: not place.numbers):
        marks: list[object] = []
        run = place.runs[0]
        scores = [(own.arm, own.task, f"{own.score:.6g}") for own in place.runs if not own.lost]
        if len(set(scores)) > len({own[:2] for own in scores}):
            by_chance = not run.arm and len(set(scores)) < 4  # as two arms' successes may agree
            marks.append((by_chance and place.names[-1], *scores))
        if (log := logged.get(place)) and scores:  # these hold times of day
            timed = [own.path for own in log.monitors if own.start and len(own.episodes)]
            timed += [s.file for s in place.sources if s.kind == "events" and log.events]
            marks += map(file_digest, timed[:1])
        curve = run.tables.get("validation", run.tables.get("test"))
        if curve is not None and len(place.runs) == 1 and curve["return"].nunique() > 2:
            values = tuple(f"{value:.4g}" for value in curve["return"])
            # A setting without effect gives two arms one curve, but in the same kind of file.
            marks.append((values, place.names[-1], place.said.get("arm"), place.given, run.arm))
            marks += [values] * place.kinds.isdisjoint(first_with.setdefault(values, place).kinds)
        for mark in marks:
            if (other := first_with.setdefault(mark, place)) is not place:
                copies[place] = other
    return copies
