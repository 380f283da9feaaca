"""The top of a report: the verdict, the targets, and what a reader must know beside them."""

from collections import Counter

from rlrepro.analysis.summary import Analysis
from rlrepro.analysis.verdicts import MAX_SEEDS, POWER, unseen_rate
from rlrepro.experiments.claims import TYPICAL
from rlrepro.files import Json
from rlrepro.formatting import count, exact, listing, number, on_task, p_value, span
from rlrepro.reports import attempts, ranking
from rlrepro.reports.document import Block, Bullets, Caution, Links, Paragraph, Table
from rlrepro.reports.wording import (
    claim_with_statement,
    mean_and_worst,
    measure,
    outliers,
    percent,
    sides,
    verdict_label,
    verdict_sentence,
    with_attempt,
)

LINKS = {
    "Interactive page": "index.html",
    "PDF": "pdf/report.pdf",
    "The numbers (JSON)": "summary.json",
    "Plain text": "summary.txt",
}


def headline(analysis: Analysis) -> str:
    """The verdict in one sentence. Without hypotheses, which arms can be told apart."""
    hypotheses = analysis.hypotheses
    if len(hypotheses) == 1:
        return verdict_sentence(hypotheses[0])
    if hypotheses:
        tally = Counter(verdict_label(hypothesis) for hypothesis in hypotheses)
        parts = [
            f"{amount} {'is' if amount == 1 else 'are'} {word.replace('no verdict', 'not judged')}"
            for word, amount in tally.items()
        ]
        about = " about a typical run" * all(h["statistic"] == TYPICAL for h in hypotheses)
        return f"Of {len(hypotheses)} hypotheses{about}, {listing(parts)}."
    return ranking.headline(analysis)


def first_screen(analysis: Analysis) -> list[Block]:
    blocks: list[Block] = [Paragraph(headline(analysis), strong=True)]
    blocks += [*map(Caution, analysis.cautions), Links(LINKS)]
    blocks += [verdicts(analysis)] if analysis.hypotheses else ranking.tables(analysis)
    blocks += [targets(analysis)] if analysis.targets else []
    blocks.append(attempts.table(analysis))
    notes = analysis.experiment.notes.split("\n\n")
    blocks += [Paragraph(note) for note in notes if note.strip()]
    lines = [line for line in far_runs(analysis) if line not in headline(analysis)]
    lines += _on_hypotheses(analysis) + attempts.remarks(analysis)
    lines += _on_runs(analysis) + limits(analysis)
    return [*blocks, Bullets(lines)] if lines else blocks


def verdicts(analysis: Analysis) -> Table:
    hypotheses, rows = analysis.hypotheses, []
    measures = list(map(measure, hypotheses))
    for index, entry in enumerate(hypotheses, 1):
        arms = zip((entry["treatment"], entry["control"]), sides(entry), strict=True)
        rest = {arm["arm"]: f" ({mean_and_worst(arm)})" for arm in entry["arms"]}
        rows.append(
            [
                f"{index}. " * (len(hypotheses) > 1) + claim_with_statement(entry),
                with_attempt(verdict_label(entry), entry),
                *([measure(entry)] if len(set(measures)) > 1 else []),
                *(f"{arm}: {value}{rest.get(arm, '')}" for arm, value in arms),
                number(entry["difference"]),
                _interval(entry, hypotheses),
                p_value(entry["p_value"]),
                " and ".join(map(str, dict.fromkeys(entry["seeds"]))),
            ]
        )
    header = ["Treatment", "Control", "Difference", _interval_heading(hypotheses), "p", "Seeds"]
    if len(set(measures)) > 1:
        return Table("", ["Hypothesis", "Verdict", "Measure", *header], rows)
    return Table(values_shown(hypotheses), ["Hypothesis", "Verdict", *header], rows)


def values_shown(hypotheses: list[Json]) -> str:
    """For the caption of the verdicts."""
    measures = set(map(measure, hypotheses))
    lines = [f"The values are each arm's {measures.pop()}."] if len(measures) == 1 else []
    if any(entry["statistic"] == TYPICAL for entry in hypotheses):
        lines.append(
            "A typical run is the median one, and the difference is the median over all pairs of "
            "runs."
        )
    return " ".join(lines)


def _interval_heading(claims: list[Json]) -> str:
    levels = {percent(claim["confidence"]) for claim in claims}
    return f"{levels.pop()} interval" if len(levels) == 1 else "Interval"


def _interval(claim: Json, claims: list[Json]) -> str:
    """With its confidence, where the heading has none."""
    own = claim["interval"] and _interval_heading(claims) == "Interval"
    return span(claim["interval"]) + (f" ({percent(claim['confidence'])})" if own else "")


def far_runs(analysis: Analysis) -> list[str]:
    """Of each claim's arms, and without hypotheses of the ranked ones."""
    about = [(claim["metric"], claim["task"], claim["arms"]) for claim in analysis.hypotheses]
    about = about or [(r.metric, None, list(r.arms.values())) for r in analysis.rankings]
    about += [(target["metric"], target["task"], target["arms"]) for target in analysis.targets]
    several = len({claim[:2] for claim in about}) > 1
    lines = [
        f"In {on_task(metric, task)}: o{line[1:]}" if several else line
        for metric, task, arms in about
        for line in outliers(arms)
    ]
    return list(dict.fromkeys(lines))


def targets(analysis: Analysis) -> Table:
    header = ["Target", "Result", "Measured", _interval_heading(analysis.targets)]
    rows = [[*_target_row(t), _interval(t, analysis.targets)] for t in analysis.targets]
    if not any(target["unless"] for target in analysis.targets):
        return Table("", header, rows)
    idle = [f"{number(t['idle'])} ({t['unless']})" if t["unless"] else "" for t in analysis.targets]
    rows = [[*row, score] for row, score in zip(rows, idle, strict=True)]
    return Table("", [*header, "Doing nothing"], rows)


def _target_row(target: Json) -> list[str]:
    bounds = {key: target[key] for key in ("at_least", "at_most") if target[key] is not None}
    level = " and ".join(f"{key.replace('_', ' ')} {exact(bound)}" for key, bound in bounds.items())
    result = "exploratory" if target["changes"] else with_attempt(target["result"], target)
    result = result if target["counted"] else "not counted"
    if target["reason"]:
        result += f": {target['reason']}"
    measured = number(target["measured"])
    if any(measured.removesuffix(".0") == number(b).removesuffix(".0") for b in bounds.values()):
        # 274.96 must not read as 275.
        measured = exact(target["measured"])
    remarks = list(map(mean_and_worst, target["arms"]))
    if target["episodes"]:
        remarks.append(f"over {count(target['episodes'], 'test episode')}")
    if target["measured_share"] < 1 and target["measured"] is not None:
        remarks.append(f"measured in {100 * target['measured_share']:.3g}% of episodes")
    arm = target["arm"] + ("" if target["seed"] is None else f" seed {target['seed']}")
    what = measure(target).removeprefix("mean " * bool(target["per"]))
    return [f"{arm}: {what} {level}", result, measured + f" ({'; '.join(remarks)})" * bool(remarks)]


def _on_hypotheses(analysis: Analysis) -> list[str]:
    lines = []
    several, looks = len(analysis.hypotheses) > 1, analysis.experiment.looks
    unit = "arm and task" if analysis.tasks else "arm"
    for index, entry in enumerate(analysis.hypotheses, 1):
        name = f"hypothesis {index}" if several else "the hypothesis"
        if entry["interval"] is None:
            if several:
                lines.append(f"There is no verdict on {name}: {entry['reason']}.")
            continue
        if len(looks) > 1 and not entry["changes"]:
            end = "is still open after" if entry["verdict"] == "inconclusive" else "was decided at"
            lines.append(
                f"Seeds were added in batches, and {name} {end} look {len(entry['looks'])} of "
                f"{len(looks)}, on the first {entry['seeds_used']} seeds per {unit}."
            )
        if entry["interval_over_seeds"]:
            lines.append(
                f"The interval of {name} covers the luck of the seeds and of the "
                f"{entry['items']:,} test items that they share. Over seeds alone it would be "
                f"{span(entry['interval_over_seeds'])}."
            )
        if entry["veto"] and several:
            lines.append(f"The interval of {name} would decide, but {entry['veto']}.")
        if entry["verdict"] == "inconclusive":
            lines.append(_what_would_settle(entry, name, unit))
        elif entry["interval"][0] == entry["interval"][1]:
            lines.append(
                f"In {name}, most runs of each arm score alike, so the interval has no width."
            )
    return lines


def _what_would_settle(hypothesis: Json, name: str, unit: str) -> str:
    needed = hypothesis["seeds_needed"]
    if not needed and hypothesis["items"]:
        return f"If the difference is as observed, seeds alone cannot settle {name}: add items."
    seeds = f"about {needed:,}" if needed else f"more than {MAX_SEEDS:,}"
    return (
        f"If the difference is as observed, a fresh experiment needs {seeds} seeds per {unit} "
        f"for an {POWER:.0%} chance to settle {name}."
    )


def _on_runs(analysis: Analysis) -> list[str]:
    lines = []
    if runs := [_run_name(run) for run in analysis.unusual_runs if not run["exact"]]:
        lines.append(
            f"{'Each of' if len(runs) > 1 else 'The run'} {listing(runs)} is not exact: it was "
            "resumed in an environment that did not replay."
        )
    if "steps_to_threshold" in analysis.declared and (line := unreached(analysis)):
        lines.append(line)
    if flagged := sum(found.flagged for found in analysis.diagnoses.values()):
        runs_checked = count(len(analysis.diagnoses), "training run")
        lines.append(f"Diagnosis, below, has warnings for {flagged} of {runs_checked}.")
    return lines


def _run_name(run: Json) -> str:
    return on_task(f"{run['arm']} seed {run['seed']}", run.get("task"))


def limits(analysis: Analysis) -> list[str]:
    """What the seeds cannot rule out, for the claim that has the fewest. Bounds allow for it."""
    judged = [entry for entry in analysis.hypotheses if entry["interval"]]
    seeds = [min(entry["seeds"]) for entry in judged if not entry["bounds"]]
    if judged and not seeds:
        return []
    fewest = min(seeds, default=analysis.fewest_seeds)
    return [
        f"{count(fewest, 'seed')} cannot rule out a collapse that strikes up to "
        f"{unseen_rate(fewest):.0%} of an arm's runs, even if none shows it."
    ]


def rules(analysis: Analysis) -> list[str]:
    """The test behind each verdict."""
    places: dict[str, list[int]] = {}
    for index, entry in enumerate(analysis.hypotheses, 1):
        places.setdefault(entry["rule"], []).append(index)
    if len(places) == 1:
        return [f"The rule: {rule}" for rule in places]
    return [
        f"The rule of hypothes{'es' if len(of) > 1 else 'is'} {listing(of, len(of))}: {rule}"
        for rule, of in places.items()
    ]


def unreached(analysis: Analysis) -> str:
    scores = analysis.results.scores
    if "reached_threshold" not in scores:
        return ""
    misses = scores.loc[scores["reached_threshold"] == 0, "arm"].value_counts(sort=False)
    arms = [f"{count(amount, 'run')} of {arm}" for arm, amount in misses.items()]
    return (
        f"{listing(arms)} never reached the threshold. Such a run counts with its whole budget, "
        "so steps_to_threshold understates what its arm needs."
        if arms
        else ""
    )
