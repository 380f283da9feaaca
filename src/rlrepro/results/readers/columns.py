"""Which columns of a score table label its rows, and which hold its scores."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rlrepro.errors import InputError
from rlrepro.formatting import listing
from rlrepro.results.readers import headings
from rlrepro.results.readers.headings import ROLES, is_measurement, is_numbered, is_return, key
from rlrepro.results.readers.hints import Hints, option
from rlrepro.results.readers.sheets import MISSING, Sheet, is_number, tidy

SAMPLE = 500  # rows that show what kind of cells a column has
_SINGLE = ("task", "seed", "episode", "step")


@dataclass(frozen=True)
class Labels:
    """Columns by role. Several of one role label a row together."""

    arm: list[int]
    task: list[int]
    seed: list[int]
    episode: list[int]
    step: list[int]
    index: list[int]  # numbers the rows
    remark: list[int]
    rest: list[int]  # may hold scores


@dataclass(frozen=True)
class Scores:
    columns: list[int]
    across: Literal["arms", "seeds", "tasks"] | None  # what their headings name


def sample(sheet: Sheet, column: int) -> list[str]:
    """Its first cells that are neither empty nor the label of a summary."""
    texts = map(tidy, sheet.cells[:SAMPLE, column])
    return [text for text in texts if text.lower() not in MISSING and not headings.is_summary(text)]


def find_labels(sheet: Sheet, hints: Hints) -> Labels:
    """By the user's word, or else by a heading that the cells below it bear out."""
    roles: dict[str, list[int]] = defaultdict(list)
    guessed: dict[str, list[int]] = defaultdict(list)
    for column in range(len(sheet.header)):
        if stated := hints.columns.get(sheet.name(column)):
            roles["rest" if stated == "score" else stated].append(column)
        else:
            guessed[_guess(sheet, column)].append(column)
    for role in ("arm", *_SINGLE):
        if guessed[role] and (role == "arm" or not roles[role]):
            order = {name: place for place, name in enumerate(ROLES[role])}
            best = min(guessed[role], key=lambda c: order.get(key(sheet.header[c]), 0.5))
            guessed[role].remove(best)
            roles[role].insert(0, best)
    named = [column for column in guessed["rest"] if _holds_names(sheet, column)]
    stated_arms = [c for c in roles["arm"] if hints.columns.get(sheet.name(c))]
    if (
        named
        and roles["arm"] == stated_arms
        and not any(_holds_names(sheet, c) for c in stated_arms)
    ):
        roles["arm"].insert(0, named[0])  # under a heading of the user's own
    rest = [c for c in guessed["rest"] if c not in named]
    labelling = {role: roles[role] for role in ("arm", *_SINGLE)}
    rest = sorted(roles["rest"] + rest)
    return Labels(**labelling, index=guessed["index"], remark=guessed["remark"], rest=rest)


def _guess(sheet: Sheet, column: int) -> str:
    heading, cells = sheet.header[column], sample(sheet, column)
    numeric = bool(cells) and all(map(is_number, cells))
    whole = all(float(cell).is_integer() for cell in cells if _is_plain(cell))
    if not heading:
        counts = all(map(is_numbered, cells)) and whole
        if column == 0 and len(sheet.header) > 1 and any(sheet.header) and counts:
            return "index"
        return "index" if any(sheet.header) and counts and _rises_evenly(cells, 2) else "rest"
    role = headings.role(heading)
    if role in ("seed", "episode", "index") and not whole:
        return "rest"  # `run` and `walk`, with scores below them
    if role in ("arm", "task") and numeric:  # `agent` and `random`, with scores below them
        beside = sheet.header[:column] + sheet.header[column + 1 :]
        labelling = any(map(is_measurement, beside)) or all(map(is_numbered, beside))
        if not labelling and whole and 1 < len(set(cells)) <= len(cells) / 2:
            raise InputError(
                f"{sheet.path}: the numbers under {heading!r} may be scores or names; give "
                f"{option('--column', heading, role)}, or --across arms with "
                f"{option('--column', heading, 'score')}"
            )
        return role if labelling else "rest"
    return "rest" if role in (None, "score") else str(role)


def _is_plain(cell: str) -> bool:
    return cell.replace(".", "", 1).removeprefix("-").isdecimal()


def _rises_evenly(cells: list[str], at_least: int) -> bool:
    """As a count or an axis does, and scores do not."""
    if len(cells) < at_least or not all(map(_is_plain, cells)):
        return False
    values = np.array(cells, dtype=float)
    step = values[1] - values[0]
    return bool(
        (step == 1 or step >= 100) and values[0] in (0, step) and np.allclose(np.diff(values), step)
    )


def _holds_names(sheet: Sheet, column: int) -> bool:
    texts = {tidy(cell) for cell in sheet.cells[:SAMPLE, column]}
    texts = {text for text in texts if text.lower() not in MISSING}
    if not sheet.header[column] and column == 0 and any(map(is_numbered, texts)):
        return False
    scores = headings.role(sheet.header[column]) == "score"
    return bool(texts) and not scores and not any(map(is_number, texts))


def find_scores(sheet: Sheet, labels: Labels, hints: Hints) -> Scores:
    stated = [c for c in labels.rest if hints.columns.get(sheet.name(c)) == "score"]
    if not labels.rest:
        raise InputError(
            f"{sheet.path} has no column of scores, only {listing(sheet.header)}; add one, or if "
            "one of these holds them, give --column NAME=score"
        )
    if len(stated) == 1 and not hints.across:
        return Scores(stated, None)
    if hints.across == "steps":
        raise InputError(f"--across steps is for arrays; give {sheet.path} a row for each step")
    if hints.across == "seeds" and len(labels.rest) == 1:
        return Scores(labels.rest, None)
    if hints.across:
        columns = stated if len(stated) > 1 else labels.rest
        return _distinct(sheet, Scores(columns, hints.across))  # type: ignore[arg-type]
    if not stated and (chosen := _only_score(sheet, labels)) is not None:
        return Scores([chosen], None)
    columns = stated or labels.rest
    has_arms = any(headings.role(sheet.header[c]) != "setting" for c in labels.arm)
    seeds = [c for c in columns if is_numbered(sheet.header[c])]
    beside = [sheet.header[c] for c in set(columns) - set(seeds)]
    if seeds and not labels.seed and all(map(headings.is_summary, beside)):
        numbers = [name for c in seeds if (name := sheet.header[c]).isdecimal()]
        swept = len(numbers) > 1 and all(map(headings.is_swept, numbers))
        placed = has_arms or labels.task or labels.step or labels.episode or len(sheet) == 1
        if (has_arms and not swept) or (placed and not numbers):
            return _distinct(sheet, Scores(seeds, "seeds"))
        if not numbers and len(seeds) > 1:
            raise _which(sheet, columns, labels)
    if has_arms or not (stated or _name_arms(sheet, columns)):
        raise _which(sheet, columns, labels)
    if not stated:
        _refuse_axis(sheet, columns, labels)
    return _distinct(sheet, Scores(columns, "arms"))


def _only_score(sheet: Sheet, labels: Labels) -> int | None:
    """The one column of scores, in a table whose other columns are not arms."""
    names = {column: sheet.header[column] for column in labels.rest}
    keys = {key(name): column for column, name in names.items()}
    if known := [keys[name] for name in ROLES["score"] if name in keys]:
        return known[0]
    if labels.arm and "reward" in keys:
        return keys["reward"]
    returns = [column for column, name in names.items() if is_return(name)]
    if not labels.arm:  # `mean` and `max` may be arms
        returns = [
            column
            for column in returns
            if not headings.RETURNS.isdisjoint(headings.words(names[column]))
        ]
    numbered = any(map(is_numbered, names.values()))
    if (
        len(returns) == 1
        and not numbered
        and (labels.arm or all(map(is_measurement, names.values())))
    ):
        return returns[0]
    only = labels.rest[0]
    if len(names) == 1 and (labels.arm or not names[only] or is_measurement(names[only])):
        return only
    return None


def _name_arms(sheet: Sheet, columns: list[int]) -> bool:
    """Whether the headings can all be arms: none is a quantity, and no two measure one thing."""
    measures = defaultdict(set)
    for column in columns:
        name, measure = headings.measure_words(sheet.header[column])
        if is_measurement(sheet.header[column]) or not headings.SPREADS.isdisjoint(measure[-1:]):
            return False
        if is_measurement(" ".join(measure)):
            measures[name].add(measure)
    return all(len(measured) == 1 for measured in measures.values())


def _refuse_axis(sheet: Sheet, columns: list[int], labels: Labels) -> None:
    """A first column that rises in equal steps is seldom an arm's scores."""
    if columns[0] != 0 or len(columns) < 2 or labels.seed or labels.step:
        return
    rising = [c for c in columns if _rises_evenly(sample(sheet, c), 3 if len(columns) > 2 else 5)]
    if rising == [0]:
        name = sheet.name(0)
        raise InputError(
            f"{sheet.path}: {name!r} rises in equal steps, and so may not be an arm's scores; give "
            f"{option('--column', name, 'seed')}, {option('--column', name, 'step')}, or "
            "--across arms"
        )


def _distinct(sheet: Sheet, scores: Scores) -> Scores:
    for column in scores.columns:
        if not sheet.header[column] and any(sheet.header):
            raise no_heading(sheet, column)
    for name, times in Counter(map(sheet.name, scores.columns)).items():
        if times > 1:
            raise InputError(f"{sheet.path} has two columns called {name!r}; rename one")
    return scores


def no_heading(sheet: Sheet, column: int) -> InputError:
    return InputError(
        f"{sheet.path}: column {column + 1} has no heading; name it, or give "
        f"--column {column + 1}=ignore"
    )


def _which(sheet: Sheet, columns: list[int], labels: Labels) -> InputError:
    names = [sheet.name(column) for column in columns]
    likely = next(filter(is_return, names), names[-1])
    own = [sheet.name(c) for c in labels.arm if headings.role(sheet.header[c]) != "arm"]
    return InputError(
        f"{sheet.path}: cannot tell which column holds the scores, among {listing(names)}; call it "
        f"`score`, or name it, as {option('--column', likely, 'score')} does. If several do, say "
        f"so with --across {'seeds or tasks' if labels.arm else 'arms or seeds'}, and leave out "
        "the others with --column NAME=ignore"
        + "".join(f". Or give {option('--column', name, 'task')}, or seed" for name in own[:1])
    )
