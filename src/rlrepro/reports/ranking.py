"""How a report without hypotheses opens: which arms can be told apart, and which cannot."""

from rlrepro.analysis.pairs import ALL_PAIRS_UP_TO, Ranking
from rlrepro.analysis.rules import Rule
from rlrepro.analysis.scopes import scope_of
from rlrepro.analysis.summary import Analysis
from rlrepro.experiments.claims import CHANCE, fewest_seeds
from rlrepro.formatting import count, exact, listing, number, span
from rlrepro.reports.document import Table
from rlrepro.reports.wording import beside, measure

MAX_NAMES = 3  # of arms in a list; the table has all
MAX_WORDS = 16  # for all the pairs that are told apart
MAX_BESIDE = 4  # arms whose means the headline gives; the table has all
NO_VERDICT = "No hypothesis was declared, so there is no verdict."


def answer(analysis: Analysis) -> list[str]:
    """The finding, and then the sentences that qualify it."""
    arms = [arm for ranking in analysis.rankings for arm in ranking.arms.values()]
    return [*_finding(analysis), *_too_few(analysis), *beside(arms * (len(arms) <= MAX_BESIDE))]


def _too_few(analysis: Analysis) -> list[str]:
    """A pair is tested on both sides, and corrected for the others."""
    tested = [pair for pair in analysis.pairs if pair["p_values"]["welch"] or pair["interval"]]
    if not tested or any(pair["distinct"] for pair in tested):
        return []
    families = scope_of(analysis.results, "return").sample(tested[0]["first"]).family_sizes
    needed = fewest_seeds(analysis.experiment.alpha / 2 / len(tested), families)
    line = f"Telling two of these arms apart takes at least {needed} seeds of each."
    return [line] * (analysis.fewest_seeds < needed)


def _finding(analysis: Analysis) -> list[str]:
    rankings = analysis.rankings
    if not rankings:
        return [NO_VERDICT]
    what = _measure(analysis, rankings[0])
    values = [f"{arm} {number(v)}" for ranking in rankings for arm, v in ranking.values.items()]
    if len(values) == 1 and rankings[0].statistic == CHANCE:  # of beating no other arm
        return [NO_VERDICT]
    if len(values) == 1:
        [(arm, value)] = rankings[0].values.items()
        return [f"{NO_VERDICT.removesuffix('.')}; the {what} of {arm} is {number(value)}."]
    untested = all(pair["interval"] is None for pair in analysis.pairs)
    if len(rankings) == 1 and untested and analysis.fewest_seeds < fewest_seeds(Rule.alpha):
        ranked, fewest = listing(values, MAX_NAMES), analysis.fewest_seeds
        seeds = "one seed" if fewest == 1 else count(fewest, "seed")
        return [f"No verdict is possible from {seeds} per arm; the {what} is {ranked}."]
    if len(rankings) == 1:
        return [f"By the {what}, {_told_apart(rankings[0])}", NO_VERDICT]
    opening = (
        f"The arms were tested in {len(rankings)} different environments, so their {what} is "
        "compared only within each."
    )
    sentences = [
        f"Of {listing(list(ranking.values), MAX_NAMES)}, {_told_apart(ranking)}"
        for ranking in rankings
        if len(ranking.values) > 1
    ]
    return [opening, *sentences[:MAX_NAMES], NO_VERDICT]


def tables(analysis: Analysis) -> list[Table]:
    untested = all(pair["probability_of_improvement"] is None for pair in analysis.pairs)
    if untested and sum(len(ranking.values) for ranking in analysis.rankings) <= MAX_NAMES:
        return []
    return [_table(analysis, ranking) for ranking in analysis.rankings]


def _measure(analysis: Analysis, ranking: Ranking) -> str:
    normalised = bool(analysis.suite and analysis.suite.aggregates) and ranking.metric == "return"
    about = {"metric": ranking.metric, "statistic": ranking.statistic, "task": None}
    return measure(about | {"normalised": normalised})


def _told_apart(ranking: Ranking) -> str:
    """
    >>> apart = [("a", "c"), ("b", "c")]
    >>> _told_apart(Ranking("return", "typical", dict(a=3, b=2, c=1), [], apart, {}))
    'c is worse than a and b. No other pair can be told apart.'
    """
    arms, apart = list(ranking.values), set(ranking.apart)
    pairs = len(arms) * (len(arms) - 1) // 2
    if not apart:
        return f"{listing(arms) if pairs == 1 else 'the arms'} cannot be told apart."
    flipped = {(worse, better) for better, worse in apart}
    ways = [_clauses(arms, apart, "better"), _clauses(arms, flipped, "worse")]
    clauses = min(ways, key=lambda way: (len(way), " are " in way[0]))
    if len(" ".join(clauses).split()) <= MAX_WORDS:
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
        of = ranking.arms.get(arm)
        more = [span(of["interval"]), number(of["mean"]), number(of["worst"])] if of else []
        rows.append([arm, number(value), *more, *names])
    what = _measure(analysis, ranking)
    header = ["Arm", what[0].upper() + what[1:]]
    header += ["90% interval", "Mean", "Worst seed"] * bool(ranking.arms)
    caption = (
        "Two arms are told apart where their p-value, corrected for all pairs, is below "
        f"{exact(analysis.experiment.alpha)}. The order of the others may be luck."
    )
    return Table(caption, [*header, "Better than", "Worse than", "Cannot be told apart from"], rows)
