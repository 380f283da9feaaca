"""What several hypotheses found, in a few sentences that name them by what was judged."""

from rlrepro.experiments.claims import CHANCE, TYPICAL
from rlrepro.files import Json
from rlrepro.formatting import exact, listing, on_task
from rlrepro.reports.wording import measure, verdict_label, with_attempt

ORDER = ("supported", "refuted", "inconclusive", "exploratory", "no verdict")
MAX_CLAUSES = 2  # for each verdict; the table has all
MAX_NAMES = 8
_TERMS = ("statistic", "normalised", "bounds", "expect", "margin")
# Hypotheses that differ in just one of these share a clause. Each has its preposition.
_VARYING = {"control": "with", "treatment": "for", "metric": "in", "task": "on"}
Clauses = dict[str, list[Json]]  # by the terms that its hypotheses share


def sentences(hypotheses: list[Json]) -> str:
    groups: dict[str, list[Json]] = {}
    for entry in sorted(hypotheses, key=lambda entry: ORDER.index(verdict_label(entry))):
        groups.setdefault(with_attempt(verdict_label(entry), entry), []).append(entry)
    varying = min(_VARYING, key=lambda key: len(_clauses(hypotheses, key)))
    typical = all(entry["statistic"] == TYPICAL for entry in hypotheses)
    lines: list[str] = []
    last = ""
    for label, entries in groups.items():
        words, shown = [], list(_clauses(entries, varying).items())[:MAX_CLAUSES]
        for terms, alike in shown:
            names = listing(list(dict.fromkeys(entry[varying] for entry in alike)), MAX_NAMES)
            if label.startswith("refuted") and len(alike) <= MAX_NAMES:
                names = names.replace(" and ", " or ")
            if terms == last:
                words.append(f"the same comparison {_VARYING[varying]} {names}")
            else:
                words.append(_clause(alike[0] | {varying: alike[0][varying] and names}, typical))
            last = terms
        if rest := len(entries) - sum(len(alike) for _, alike in shown):
            words.append(f"and {rest} more")
        run = "in a typical run, " * (typical and not lines)
        tally = f"{label.capitalize()} ({len(entries)} of {len(hypotheses)})"
        lines.append(f"{tally}: {run}{'; '.join(words)}.")
    return " ".join(lines)


def _clauses(entries: list[Json], varying: str) -> Clauses:
    clauses: Clauses = {}
    for entry in entries:
        terms = [entry[key] for key in (*_TERMS, *_VARYING) if key != varying]
        clauses.setdefault(repr([*terms, bool(entry[varying])]), []).append(entry)
    return clauses


def _clause(entry: Json, typical: bool) -> str:
    """`typical` says that the sentence has already named the typical run."""
    verdict, margin = verdict_label(entry), exact(entry["margin"])
    what = measure(entry | {"task": None}).removesuffix(" of a typical run" * typical)
    subject = on_task(f"the {what} of {entry['treatment']}", entry["task"])
    other = f"that of {entry['control']}"
    if entry["statistic"] == CHANCE:
        subject, other = f"{subject} against {entry['control']}", "0.5"
    relation = f"over {margin} " * bool(entry["margin"]) + f"{entry['expect']} than"
    if entry["expect"] == "equivalent":
        relation = f"within {margin} of"
    opening = "" if verdict in ("supported", "refuted") else "whether "
    return f"{opening}{subject} is {'not ' * (verdict == 'refuted')}{relation} {other}"
