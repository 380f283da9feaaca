"""Verdicts in words, as the report, its index and a paper's tables give them."""

from typing import Any

from rlrepro.analysis.formatting import MISSING, exact, number, span
from rlrepro.experiments.claims import CHANCE

Json = dict[str, Any]
STATISTICS = {"mean": "mean", "iqm": "IQM of the", CHANCE: "chance of a higher"}


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def verdict_label(hypothesis: Json) -> str:
    return "no verdict" if hypothesis["interval"] is None else str(hypothesis["verdict"])


def measure(claim: Json) -> str:
    """What a hypothesis or a target is about.

    >>> measure({"metric": "return", "statistic": "iqm", "normalised": True, "task": None})
    'IQM of the normalised return'
    """
    words = [STATISTICS[claim["statistic"]], "clipped" * bool(claim.get("bounds"))]
    words += ["normalised" * claim["normalised"], claim["metric"]]
    words += [f"per {claim['per']}"] if claim.get("per") else []
    return " ".join(filter(None, words)) + (f" on {claim['task']}" if claim["task"] else "")


def sides(hypothesis: Json) -> list[str]:
    """The two values whose difference is judged."""
    values = list(map(number, hypothesis["estimates"] or (None, None)))
    if hypothesis["statistic"] == CHANCE and values[1] != MISSING:
        values[1] += " (even)"
    return values


def verdict_sentence(hypothesis: Json) -> str:
    if hypothesis["interval"] is None:
        return f"No verdict: {hypothesis['reason']}."
    verdict, level = hypothesis["verdict"].capitalize(), percent(hypothesis["confidence"])
    treatment, control = hypothesis["treatment"], hypothesis["control"]
    difference, margin = hypothesis["difference"], exact(hypothesis["margin"])
    chance = hypothesis["statistic"] == CHANCE
    needed, start = "", " than 0.5" * chance
    if hypothesis["expect"] == "equivalent":
        needed = f", where the claim allows {margin} either way{' of 0.5' * chance}"
    elif hypothesis["margin"] or chance:
        by = f" by more than {margin}" if hypothesis["margin"] else ""
        needed = f", where the claim needs it {hypothesis['expect']}{start}{by}"
    if chance:
        interval = span([0.5 + end for end in hypothesis["interval"]])
        return (
            f"{verdict}: against {control}, {treatment} has a {measure(hypothesis)} of "
            f"{sides(hypothesis)[0]} ({level} interval: {interval}){needed}."
        )
    relation = f"{number(abs(difference))} {'higher' if difference > 0 else 'lower'} than"
    where = f" on {hypothesis['task']}" if hypothesis["task"] else ""
    return (
        f"{verdict}: the {measure(hypothesis | {'task': None})} of {treatment}{where} is "
        f"{relation if difference else 'equal to'} that of {control} "
        f"({' against '.join(sides(hypothesis))}; {level} interval of the difference: "
        f"{span(hypothesis['interval'])}){needed}."
    )
