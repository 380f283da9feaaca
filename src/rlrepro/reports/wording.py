"""Verdicts in words, as the report, its index and a paper's tables give them."""

from rlrepro.experiments.claims import CHANCE, TYPICAL
from rlrepro.files import Json
from rlrepro.formatting import MISSING, count, exact, listing, number, on_task, span
from rlrepro.results.scales import SHARES

STATISTICS = {TYPICAL: "", "mean": "mean", "iqm": "IQM of the", CHANCE: "chance of a higher"}


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def verdict_label(hypothesis: Json) -> str:
    unjudged = hypothesis["interval"] is None and hypothesis["verdict"] != "exploratory"
    return "no verdict" if unjudged else str(hypothesis["verdict"])


def with_attempt(outcome: str, claim: Json) -> str:
    later = claim.get("attempt", 1) > 1 and claim["interval"] and not claim["changes"]
    return f"{outcome} at attempt {claim['attempt']}" if later else outcome


def claim_with_statement(hypothesis: Json) -> str:
    """Words are free, so what was judged stands beside them."""
    claim, statement = hypothesis["claim"], hypothesis.get("statement")
    line = " ".join(claim.split())
    return f"{line}\n(Judged as: {statement})" if statement and statement != claim else line


def needs(hypothesis: Json) -> str:
    """Of the difference, for the claim to hold.

    >>> needs({"expect": "lower", "margin": 0.5}), needs({"expect": "equivalent", "margin": 2})
    ('under -0.5', '-2 to 2')
    """
    low, high = exact(0 - hypothesis["margin"]), exact(hypothesis["margin"])
    sides = {"higher": f"over {high}", "lower": f"under {low}"}
    return sides.get(hypothesis["expect"], f"{low} to {high}")


def disagreement(hypothesis: Json) -> str:
    """How a suite's tasks disagree, if they do."""
    words = {
        "higher": f"{hypothesis['treatment']} is higher",
        "lower": "lower",
        "holds": "the claim holds",
        "fails": "not",
    }
    sides = hypothesis.get("disagreement", {}).items()
    return ", but ".join(f"{words[side]} on {listing(tasks, 3)}" for side, tasks in sides)


def measure(claim: Json) -> str:
    """What a hypothesis or a target is about.

    >>> measure({"metric": "auc", "statistic": "typical", "normalised": False, "task": "hop"})
    'auc of a typical run on hop'
    >>> measure({"metric": "return", "statistic": "iqm", "normalised": True, "task": None})
    'IQM of the normalised return'
    """
    words = [STATISTICS[claim["statistic"]]]
    words += ["clipped" * bool(claim.get("bounds") and claim["metric"] not in SHARES)]
    words += ["normalised" * claim["normalised"], claim["metric"]]
    words += [f"per {claim['per']}"] if claim.get("per") else []
    if claim["statistic"] == TYPICAL:
        words.append(f"of a typical {'run' if claim.get('seed') is None else 'test episode'}")
    return on_task(" ".join(filter(None, words)), claim["task"])


def sides(hypothesis: Json) -> list[str]:
    """The statistic of each arm, which for a typical run is its median."""
    values = list(map(number, hypothesis["estimates"] or (None, None)))
    if hypothesis["statistic"] == CHANCE and values[1] != MISSING:
        values[1] += " (even)"
    return values


def mean_and_worst(arm: Json) -> str:
    return f"mean {number(arm['mean'])}, worst seed {number(arm['worst'])}"


def outliers(arms: list[Json]) -> list[str]:
    """
    >>> outliers([{"arm": "ppo", "runs": 10, "far_below": 2}, {"arm": "a2c", "far_below": 0}])
    ['Of the 10 runs of ppo, 2 fell far below the rest.']
    >>> outliers([{"arm": arm, "runs": 10, "far_above": 1} for arm in "ab"])
    ['Some runs lay far above the rest: 1 of 10 (a) and 1 of 10 (b).']
    """
    lines = []
    for key, how in (("far_below", "fell far below"), ("far_above", "lay far above")):
        far = [arm for arm in arms if arm.get(key)]
        if len(far) == 1:
            runs = f"{count(far[0]['runs'], 'run')} of {far[0]['arm']}"
            lines.append(f"Of the {runs}, {far[0][key]} {how} the rest.")
        elif far:
            shares = [f"{arm[key]} of {arm['runs']} ({arm['arm']})" for arm in far]
            lines.append(f"Some runs {how} the rest: {listing(shares, len(shares))}.")
    return lines


def beside(arms: list[Json]) -> list[str]:
    """What a claim about typical runs leaves out, in sentences."""
    told = "; ".join(f"for {arm['arm']}, {mean_and_worst(arm)}" for arm in arms)
    return [f"F{told[1:]}.", *outliers(arms)] if arms else []


def verdict_sentence(hypothesis: Json) -> str:
    if hypothesis["interval"] is None:
        return f"{verdict_label(hypothesis).capitalize()}: {hypothesis['reason']}."
    verdict = with_attempt(hypothesis["verdict"].capitalize(), hypothesis)
    level = percent(hypothesis["confidence"])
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
    subject = on_task(treatment, hypothesis["task"])
    if hypothesis["statistic"] == TYPICAL:
        metric = "normalised " * hypothesis["normalised"] + hypothesis["metric"]
        return (
            f"{verdict}: in a typical run, the {metric} of {subject} is "
            f"{relation if difference else 'equal to'} that of {control} ({level} interval of the "
            f"difference: {span(hypothesis['interval'])}){needed}."
        )
    return (
        f"{verdict}: the {measure(hypothesis | {'task': None})} of {subject} is "
        f"{relation if difference else 'equal to'} that of {control} "
        f"({' against '.join(sides(hypothesis))}; {level} interval of the difference: "
        f"{span(hypothesis['interval'])}){needed}."
    )
