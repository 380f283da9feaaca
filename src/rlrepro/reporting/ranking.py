"""How a report without hypotheses opens: which arms can be told apart, and which cannot."""

from rlrepro.analysis.formatting import MISSING, exact, listing, number, span
from rlrepro.analysis.pairs import ALL_PAIRS_UP_TO, Ranking
from rlrepro.analysis.summary import Analysis
from rlrepro.experiments.claims import CHANCE
from rlrepro.reporting.document import Table
from rlrepro.reporting.wording import measure

MAX_CLAUSES = 3
MAX_NAMES = 8
NO_VERDICT = "No hypothesis was declared, so there is no verdict."


def headline(analysis: Analysis) -> str:
    rankings = analysis.rankings
    if not rankings:
        return NO_VERDICT
    what = _measure(analysis, rankings[0])
    values = [f"{arm} {number(v)}" for ranking in rankings for arm, v in ranking.values.items()]
    if len(values) == 1 and rankings[0].statistic == CHANCE:  # of beating no other arm
        return NO_VERDICT
    if len(values) == 1:
        [(arm, value)] = rankings[0].values.items()
        return f"{NO_VERDICT.removesuffix('.')}; the {what} of {arm} is {number(value)}."
    untested = all(pair["interval"] is None for pair in analysis.pairs)
    if len(rankings) == 1 and untested and analysis.fewest_seeds == 1:
        ranked = listing(values, limit=6)
        return f"No verdict is possible from one seed per arm; the {what} is {ranked}."
    if len(rankings) == 1:
        return f"By the {what}, {_told_apart(rankings[0])} {NO_VERDICT}"
    sentences = [
        f"Of {listing(list(ranking.values), MAX_NAMES)}, {_told_apart(ranking)}"
        for ranking in rankings
        if len(ranking.values) > 1
    ]
    opening = (
        f"The arms were tested in {len(rankings)} different environments, so their {what} is "
        "compared only within each."
    )
    return " ".join([opening, *sentences[:MAX_CLAUSES], NO_VERDICT])


def tables(analysis: Analysis) -> list[Table]:
    if all(pair["interval"] is None for pair in analysis.pairs):
        return []
    return [_table(analysis, ranking) for ranking in analysis.rankings]


def _measure(analysis: Analysis, ranking: Ranking) -> str:
    normalised = bool(analysis.suite and analysis.suite.aggregates) and ranking.metric == "return"
    about = {"metric": ranking.metric, "statistic": ranking.statistic, "task": None}
    return measure(about | {"normalised": normalised})


def _told_apart(ranking: Ranking) -> str:
    """
    >>> _told_apart(Ranking("return", "mean", dict(a=3, b=2, c=1), [], [("a", "c"), ("b", "c")]))
    'c is worse than a and b. No other pair can be told apart.'
    """
    arms, apart = list(ranking.values), set(ranking.apart)
    pairs = len(arms) * (len(arms) - 1) // 2
    if not apart:
        return f"{listing(arms) if pairs == 1 else 'the arms'} cannot be told apart."
    flipped = {(worse, better) for better, worse in apart}
    ways = [_clauses(arms, apart, "better"), _clauses(arms, flipped, "worse")]
    clauses = min(ways, key=lambda way: (len(way), " are " in way[0]))
    if len(clauses) <= MAX_CLAUSES:
        rest = " No other pair can be told apart." if len(apart) < pairs else ""
        return f"{'; '.join(clauses)}.{rest}"
    alike = [arm for arm in arms[1:] if (arms[0], arm) not in apart]
    top = f"{arms[0]} is better than every other arm"
    if alike:
        top = f"{arms[0]} cannot be told apart from {listing(alike, MAX_NAMES)}"
    return f"{len(apart)} of {pairs} pairs can be told apart. At the top, {top}."


def _clauses(arms: list[str], pairs: set[tuple[str, str]], relation: str) -> list[str]:
    """Arms that stand in `relation` to the same others share a clause."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for arm in arms:
        if others := tuple(other for other in arms if (arm, other) in pairs):
            groups.setdefault(others, []).append(arm)
    return [
        f"{listing(subjects, MAX_NAMES)} {'are' if len(subjects) > 1 else 'is'} {relation} than "
        + ("every other arm" if len(others) == len(arms) - 1 > 2 else listing(others, MAX_NAMES))
        for others, subjects in groups.items()
    ]


def _table(analysis: Analysis, ranking: Ranking) -> Table:
    arms, apart, rows = list(ranking.values), set(ranking.apart), []
    for arm, value in ranking.values.items():
        worse = [other for other in arms if (arm, other) in apart]
        better = [other for other in arms if (other, arm) in apart]
        alike = [other for other in arms if other not in (arm, *worse, *better)]
        rest = f"the other {len(alike)}" if len(alike) > 4 else listing(alike)
        names = [listing(worse, ALL_PAIRS_UP_TO), listing(better, ALL_PAIRS_UP_TO), rest]
        rows.append([arm, number(value), _interval(analysis, ranking, arm), *names])
    what = _measure(analysis, ranking)
    header = ["Arm", what[0].upper() + what[1:], "95% interval", "Better than", "Worse than"]
    caption = (
        "Two arms are told apart where their p-value, corrected for all pairs, is below "
        f"{exact(analysis.experiment.alpha)}. The order of the others may be luck."
    )
    return Table(caption, [*header, "Cannot be told apart from"], rows)


def _interval(analysis: Analysis, ranking: Ranking, arm: str) -> str:
    if analysis.suite is None:
        return span(analysis.arms[arm][ranking.metric]["interval"])
    of = analysis.suite.aggregates.get(arm, {}).get(ranking.statistic)
    return span(of["interval"]) if of and ranking.metric == "return" else MISSING
