"""The runs in a score table. It is read only if every row and column is accounted for."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from rlrepro.errors import InputError
from rlrepro.formatting import count, listing, on_task
from rlrepro.results.readers.columns import Labels, Scores, find_labels, find_scores
from rlrepro.results.readers.foreign_runs import (
    ForeignRun,
    TooManyRunsError,
    check_count,
    episode_table,
    still_standing,
)
from rlrepro.results.readers.headings import is_measurement, key, metric_named
from rlrepro.results.readers.hints import Hints
from rlrepro.results.readers.row_keys import account_for_the_rest, row_keys
from rlrepro.results.readers.rows import chosen_rows, unlabelled_summaries, without_summaries
from rlrepro.results.readers.run_names import split_name
from rlrepro.results.readers.sheets import Sheet
from rlrepro.results.readers.text_files import Opening, body, read_sheet
from rlrepro.results.readers.wandb_charts import chart_layout, is_chart

FIRST_ROWS = 30_000  # read first, so that a huge table of too many runs is refused at once


@dataclass(frozen=True)
class Layout:
    sheet: Sheet
    labels: Labels
    scores: Scores
    keys: pd.DataFrame  # of each row
    values: np.ndarray  # (row, column of scores)
    names: dict[int, str]  # by column of scores
    notes: list[str] = field(default_factory=list)


def read_scores(opening: Opening, hints: Hints) -> tuple[list[ForeignRun], list[str]]:
    """The runs, and how they were read. A run has no arm if the table names none."""
    check_count(len(opening.header) // 6)  # W&B writes up to six columns for a run
    hints = replace(hints, across=opening.across or hints.across)
    sheet = read_sheet(opening, hints, FIRST_ROWS)
    if not sheet.whole:
        try:
            _count_ahead(opening, _layout(sheet, hints), hints)
        except TooManyRunsError:
            raise
        except ValueError:
            pass  # the whole table settles the doubt, or else names it
        sheet = read_sheet(opening, hints)
    layout = _layout(sheet, hints)
    runs, gaps = _runs(layout, hints)
    if all(run.lost for run in runs):
        raise InputError(f"{sheet.path} holds no scores")
    return runs, [*layout.notes, *gaps]


def _count_ahead(opening: Opening, first: Layout, hints: Hints) -> None:
    """Count the numbered seeds that have a score, without holding the table's cells as text."""
    labels, places = first.labels, first.sheet.places
    if len(labels.seed) != 1 or hints.where.given or hints.rows.given:
        return
    names = [places[column] for column in (*labels.seed, *labels.arm, *labels.task)]
    score = places[first.scores.columns[0]]
    kinds = dict.fromkeys(names, "category") | {names[0]: float, score: float}
    runs: set[tuple[object, ...]] = set()
    with body(opening, usecols=list(kinds), dtype=kinds, chunksize=FIRST_ROWS) as parts:
        for part in parts:
            runs.update(part.dropna()[names].drop_duplicates().itertuples(index=False))
            check_count(len(runs), f"in {opening.path} ")


def _layout(sheet: Sheet, hints: Hints) -> Layout:
    sheet, file = chosen_rows(sheet, hints), sheet.path.name
    if chart := is_chart(sheet):
        labels, scores, names, notes = chart_layout(sheet, hints)
    else:
        labels, notes = find_labels(sheet, hints), []
    sheet, summaries = without_summaries(sheet, labels, hints)
    if not len(sheet):
        raise InputError(f"{sheet.path} holds no scores")
    if not chart:
        scores = find_scores(sheet, labels, hints)
        names = {column: sheet.name(column) for column in scores.columns}
    values = sheet.numbers(scores.columns)
    if (found := unlabelled_summaries(sheet, values, labels, hints)).any():
        summaries += list(sheet.texts(labels.arm[0])[found])
        sheet, values = sheet.only(~found), values[~found]
    if chart:
        keys = row_keys(sheet, replace(labels, step=[]), scores, hints)
        keys = keys.assign(run=0, step=np.nan_to_num(sheet.numbers(labels.step)[:, 0]))
    else:
        keys = row_keys(sheet, labels, scores, hints)
    _require_steps(sheet, labels, keys, values)
    scored = pd.DataFrame(~np.isnan(values)).groupby(keys["run"]).any()
    check_count(int(scored.to_numpy().sum()), f"in {sheet.path} ")
    if not chart and (unused := account_for_the_rest(sheet, labels, scores, keys, hints)):
        score = listing(list(names.values()))
        notes.append(f"In {file}, the scores are under {score}; left out: {listing(unused)}.")
    if summaries:
        notes.append(f"In {file}, summary rows are left out: {listing(summaries)}.")
    if sheet.passed_over:
        notes.append(f"In {file}, line {listing(sheet.passed_over)} is left out as a title.")
    return Layout(sheet, labels, scores, keys, values, names, notes)


def _require_steps(sheet: Sheet, labels: Labels, keys: pd.DataFrame, values: np.ndarray) -> None:
    """A score without a step may be its run's first or its last. A baseline has none at all."""
    if labels.step:
        blank = np.isnan(sheet.numbers(labels.step[:1])[:, 0])
        placed = keys["run"].isin(keys["run"][keys["step"] != 0]).to_numpy()
        for line in sheet.lines[blank & placed & ~np.isnan(values).all(axis=1)][:1]:
            raise InputError(
                f"{sheet.path}, line {line}: a score has no {sheet.name(labels.step[0])!r}; fill "
                f"it in, or give --row line{line}=ignore"
            )


def _runs(layout: Layout, hints: Hints) -> tuple[list[ForeignRun], list[str]]:
    sheet, labels, across = layout.sheet, layout.labels, layout.scores.across
    labelled = {role: layout.keys[role].to_numpy(object) for role in ("arm", "task", "seed")}
    has_score = ~np.isnan(layout.values).all(axis=1)
    for role in ("arm", "task"):
        for row in np.flatnonzero((labelled[role] == "") & has_score & bool(getattr(labels, role))):
            line = sheet.lines[row]
            raise InputError(
                f"{sheet.path}, line {line}: a score has no {role}; fill it in, or give "
                f"--row line{line}=ignore"
            )
    rows_of = dict(sorted(layout.keys.groupby("run").indices.items()))
    steps = layout.keys["step"].to_numpy()
    seeded = bool(labels.seed) and "seed" in key(sheet.header[labels.seed[0]])
    single = len(rows_of) == layout.keys["group"].nunique() and not labels.seed
    runs, lacking, restarted = [], [], []
    names = list(layout.names.values())
    for place, (column, name) in enumerate(layout.names.items()):
        values = layout.values[:, place]
        heading, metric = sheet.header[column], _metric(layout, column, hints)
        last_score = np.flatnonzero(~np.isnan(values)).max(initial=-1)
        for rows in rows_of.values():
            arm, task, label = (labelled[role][rows[0]] for role in ("arm", "task", "seed"))
            seed = int(label) if seeded and label.isdecimal() else None
            if across == "arms":
                own, stated = split_name(name) if single and not name.isdecimal() else (name, None)
                stated = stated if names.count(name) == 1 else None
                arm, seed = "/".join(filter(None, [own, arm])), seed if stated is None else stated
            elif across == "tasks":
                task = "/".join(filter(None, [task, name]))
            elif across == "seeds":
                label = name
            if not labels.arm and across is None and not is_measurement(heading):
                arm = "" if hints.columns.get(heading) and len(sheet.header) > 1 else heading
            bare = not label and len(rows) == 1 and not (labels.step or labels.episode)
            run = ForeignRun(arm, seed, sheet.path, np.nan, "", task=task, unlabelled=bare)
            run = replace(run, metric="return" if arm == heading else metric)
            if len(scored := rows[~np.isnan(values[rows])]):
                kept = scored
                if labels.step and not labels.episode and _was_restarted(steps[scored], hints):
                    kept = scored[still_standing(steps[scored])]
                    restarted.append(arm or sheet.path.stem)
                course = bool(labels.episode) and not labels.step
                runs.append(_scored(run, values[kept], steps[kept], hints.last if course else 0))
            # A column may just be shorter than its neighbours, unless a label promises a run.
            promised = (label and across != "seeds") or across is None or rows[0] < last_score
            named = arm or not labels.arm
            if len(scored) < len(rows) and named and not (labels.step and len(scored)):
                empty = rows[np.isnan(values[rows])]
                if promised or any(map(str.strip, sheet.cells[empty, column])):
                    runs += [run] * (not len(scored))
                    where = f"seed {label}" if label.isdecimal() else label
                    where = on_task(where or f"line {sheet.lines[empty[0]]}", task)
                    lacking += [f"{arm or sheet.path.stem}'s {where}"] * len(empty)
    note = (
        f"{sheet.path.name} has {count(len(lacking), 'empty cell')} among its scores: "
        f"{listing(list(dict.fromkeys(lacking)))}. A run without any score counts as lost; if it "
        "was never started, leave it out of the table."
    )
    notes = [note] * bool(lacking)
    unscored = [name for name, v in zip(names, layout.values.T, strict=True) if np.isnan(v).all()]
    if across == "arms" and unscored:
        notes.append(f"{sheet.path.name} has no scores for {listing(unscored)}.")
    if restarted:
        arms = listing(list(dict.fromkeys(restarted)))
        notes.append(f"In {sheet.path}, a run of {arms} was restarted; the later training counts.")
    return runs, notes


def _metric(layout: Layout, column: int, hints: Hints) -> str:
    heading = layout.sheet.header[column]
    if is_chart(layout.sheet):
        return metric_named(heading.rpartition(" - ")[2])
    chosen = [value for name, value in hints.where.given if key(name) in ("metric", "tag")]
    return metric_named(chosen[0] if chosen else "" if layout.scores.across else heading)


def _was_restarted(steps: np.ndarray, hints: Hints) -> bool:
    """Whether rising steps go back over their ground, unlike those of a table in another order."""
    gaps = np.diff(steps)
    falls = np.flatnonzero(gaps < 0)
    if not len(falls) or (gaps > 0).sum() < 2 * len(falls):
        return False
    if steps[-1] == steps.max() and any(role == "ignore" for _, role in hints.columns.given):
        return False  # whole curves, which the user has pooled
    before, after = np.split(steps, [falls[-1] + 1])
    within = len(falls) == 1 and min(len(before), len(after)) > 2 and after[-1] > before[0]
    return bool(np.isin(after, before).any() or (within and after[0] < np.median(before)))


def _scored(run: ForeignRun, values: np.ndarray, steps: np.ndarray, last: int | None) -> ForeignRun:
    final = values[steps == steps.max()][-(last or 0) :]
    scored_by, tables = "a cell of a score table", {}
    if len(final) > 1:
        scored_by = f"the mean of the run's {f'last {last} ' if last else ''}rows"
        tables["test"] = episode_table(final)
    if steps.min() < steps.max():
        scored_by += " at its last step"
        curve = pd.DataFrame({"step": steps, "return": values})
        tables["validation"] = curve.groupby("step", as_index=False).mean()
    score = float(final.mean())
    return replace(run, score=score, scored_by=scored_by, tables=tables, steps=int(steps.max()))
