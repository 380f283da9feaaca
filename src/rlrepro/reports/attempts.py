"""What was tried before the results that a report shows."""

from rlrepro.analysis.registration import seed_list
from rlrepro.analysis.summary import Analysis
from rlrepro.files import Json
from rlrepro.formatting import count, listing
from rlrepro.reports.document import Table


def table(analysis: Analysis) -> Table:
    """A row for each time that a claim's arms were run, if there was more than one."""
    named = [(f"Hypothesis {n}", h, h["verdict"]) for n, h in enumerate(analysis.hypotheses, 1)]
    named += [(f"Target {n}", t, t["result"]) for n, t in enumerate(analysis.targets, 1)]
    rows, seeds = [], sorted(set(analysis.results.scores["seed"]))
    for name, entry, outcome in named:
        counts = entry["interval"] and not entry["changes"]
        this = {
            "number": entry["attempt"] if counts else None,
            "seeds": seeds,
            "alpha": entry["attempt_alpha"] if counts else None,
            "outcome": f"{'exploratory' if entry['changes'] else outcome} (this report)",
        }
        others = entry["other_attempts"]
        rows += [[name, *_row(attempt)] for attempt in (*others, this) if others]
    caption = "Each attempt on the same arms has half the alpha of the one before."
    return Table(caption, ["Claim", "Attempt", "Seeds", "Alpha", "Outcome"], rows)


def _row(attempt: Json) -> list[str]:
    alpha = f"{attempt['alpha']:.3g}" if attempt["alpha"] else "none spent"
    return [str(attempt["number"] or ""), seed_list(attempt["seeds"]), alpha, attempt["outcome"]]


def remarks(analysis: Analysis) -> list[str]:
    return _deleted(analysis) + _variants(analysis)


def _deleted(analysis: Analysis) -> list[str]:
    stated = max((hypothesis["shared_among"] for hypothesis in analysis.hypotheses), default=0)
    if stated <= len(analysis.hypotheses):
        return []
    return [
        f"{stated} hypotheses were stated for these runs, and the file now has "
        f"{len(analysis.hypotheses)}. Each keeps the share of alpha that it had."
    ]


def _variants(analysis: Analysis) -> list[str]:
    arms, tried = analysis.results.arms, analysis.variants
    parts = [
        f"{count(amount, 'variant')} of {arm}" + " (since removed)" * (arm not in arms)
        for arm, amount in tried.items()
        if amount > 1 or arm not in arms
    ]
    if not parts:
        return []
    return [f"So far this experiment has run {listing(parts)}. No verdict is corrected for that."]


def sentences(analysis: Analysis) -> list[str]:
    """The same in prose, for a paper."""
    listed = table(analysis)
    lines = [
        f"{name}, {f'attempt {number} at an alpha of {alpha}' if number else 'spending no alpha'}, "
        f"on seeds {seeds}: {outcome}."
        for name, number, seeds, alpha, outcome in listed.rows
    ]
    return [listed.caption] * bool(lines) + lines + remarks(analysis)
