"""The top of a report: the verdict, the targets, and what a reader must know beside them."""

import math
from collections.abc import Iterator, Sequence
from operator import itemgetter

from rlrepro.analysis.summary import Analysis
from rlrepro.analysis.verdicts import MAX_SEEDS, POWER, unseen_rate
from rlrepro.experiments.claims import TYPICAL
from rlrepro.experiments.metrics import RECENT_EPISODES
from rlrepro.files import Json
from rlrepro.formatting import count, exact, listing, number, on_task, p_value, span
from rlrepro.reports import attempts, findings, ranking
from rlrepro.reports.charts import effects
from rlrepro.reports.charts.marks import Chart
from rlrepro.reports.document import Block, Bullets, Caution, Links, Paragraph, Table
from rlrepro.reports.wording import (
    beside,
    claim_with_statement,
    disagreement,
    mean_and_worst,
    measure,
    needs,
    outliers,
    percent,
    sides,
    verdict_label,
    verdict_sentence,
    with_attempt,
)
from rlrepro.results.loading import Results

LINKS = {
    "Interactive page": "index.html",
    "PDF": "pdf/report.pdf",
    "The numbers (JSON)": "summary.json",
    "Plain text": "summary.txt",
}


def answer(analysis: Analysis) -> list[str]:
    """The finding, and then the sentences that qualify it."""
    hypotheses = analysis.hypotheses
    if not hypotheses and not analysis.targets:
        return ranking.answer(analysis)
    if not hypotheses:
        ranked = ranking.answer(analysis) if len(analysis.results.arms) > 1 else []
        return [_on_targets(analysis.targets), *ranked]
    if len(hypotheses) > 1:
        splits = _places(list(map(disagreement, hypotheses))).items()
        caveats = [f"The tasks disagree on {_named(of, analysis)}: {how}." for how, of in splits]
        return [findings.sentences(hypotheses), *caveats]
    [entry] = hypotheses
    caveat = f" The tasks disagree: {disagreement(entry)}." * bool(disagreement(entry))
    veto = [f"The interval would decide, but {entry['veto']}."] if entry["veto"] else []
    return [verdict_sentence(entry) + caveat, *veto, *beside(entry["arms"])]


def headline(analysis: Analysis) -> str:
    return " ".join(answer(analysis))


def is_large(analysis: Analysis) -> bool:
    """Whether it is more than one comparison, and so opens with a figure of the effects."""
    return len(analysis.hypotheses) > (0 if analysis.suite else 1)


def first_screen(analysis: Analysis, lead: Sequence[Block | Chart] = ()) -> list[Block | Chart]:
    finding, *rest = answer(analysis)
    blocks: list[Block | Chart] = [Paragraph(finding, strong=True)]
    blocks += [Paragraph(" ".join(rest))] if rest else []
    blocks += [*map(Caution, analysis.cautions), Links(LINKS), *lead]
    tables = [verdicts(analysis)] if analysis.hypotheses else ranking.tables(analysis)
    tables += [targets(analysis)] if analysis.targets else []
    notes = [Paragraph(note) for note in analysis.experiment.notes.split("\n\n") if note.strip()]
    lines = [line for line in far_runs(analysis) if line not in rest]
    lines += _on_hypotheses(analysis) + attempts.remarks(analysis)
    lines += _on_runs(analysis) + limits(analysis)
    remarks = [Bullets(lines)] if lines else []
    if is_large(analysis):  # the figure gives the sizes, so the limits need not wait for the table
        return [*blocks, effects.verdicts(analysis.hypotheses), *remarks, *tables, *notes]
    return [*blocks, *tables, attempts.table(analysis), *notes, *remarks]


def verdicts(analysis: Analysis) -> Table:
    hypotheses, rows = analysis.hypotheses, []
    measures = list(map(measure, hypotheses))
    for index, entry in enumerate(hypotheses, 1):
        arms = zip((entry["treatment"], entry["control"]), sides(entry), strict=True)
        rest = {arm["arm"]: f"\n({mean_and_worst(arm)})" for arm in entry["arms"]}
        caveat = "\n(tasks disagree)" * bool(disagreement(entry))
        rows.append(
            [
                f"{index}. " * (len(hypotheses) > 1) + claim_with_statement(entry),
                with_attempt(verdict_label(entry), entry) + caveat,
                *([measure(entry)] if len(set(measures)) > 1 else []),
                *(f"{arm}: {value}{rest.get(arm, '')}" for arm, value in arms),
                number(entry["difference"]),
                _interval(entry, hypotheses),
                needs(entry),
                " and ".join(map(str, dict.fromkeys(entry["seeds"]))),
            ]
        )
    header = ["Treatment", "Control", "Difference", _interval_heading(hypotheses), "Needs", "Seeds"]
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
    found: dict[str, dict[str, Json]] = {}
    for metric, task, arms in about:
        of_arms = found.setdefault(on_task(metric, task), {})
        for arm in arms:  # claims may have stopped at different looks, and the last shows the most
            of_arms[arm["arm"]] = max(of_arms.get(arm["arm"], arm), arm, key=itemgetter("runs"))
    return [
        f"In {what}: {line[0].lower()}{line[1:]}" if len(found) > 1 else line
        for what, of_arms in found.items()
        for line in outliers(list(of_arms.values()))
    ]


def targets(analysis: Analysis) -> Table:
    header = ["Target", "Result", "Measured", _interval_heading(analysis.targets)]
    rows = [[*_target_row(t), _interval(t, analysis.targets)] for t in analysis.targets]
    if not any(target["unless"] for target in analysis.targets):
        return Table("", header, rows)
    idle = [f"{number(t['idle'])} ({t['unless']})" if t["unless"] else "" for t in analysis.targets]
    rows = [[*row, score] for row, score in zip(rows, idle, strict=True)]
    return Table("", [*header, "Doing nothing"], rows)


def _on_targets(targets: list[Json]) -> str:
    by_result: dict[str, list[str]] = {}
    for target in targets:
        arm, what, level, measured = _target_terms(target)
        clause = f"the {what} of {arm} is {measured}, where the target is {level}"
        by_result.setdefault(_target_result(target), []).append(clause)
    lines = []
    for result, clauses in by_result.items():
        tally = f" ({len(clauses)} of {len(targets)})" * (len(targets) > 1)
        shown, rest = clauses[: findings.MAX_CLAUSES], len(clauses[findings.MAX_CLAUSES :])
        words = "; ".join(shown + [f"and {rest} more"] * bool(rest))
        lines.append(f"Target{'s' * (len(clauses) > 1)} {result}{tally}: {words}.")
    return " ".join(lines)


def _target_result(target: Json) -> str:
    result = "exploratory" if target["changes"] else with_attempt(target["result"], target)
    return result if target["counted"] else "not counted"


def _target_terms(target: Json) -> tuple[str, str, str, str]:
    """Its arm, its measure, its level, and what was measured."""
    bounds = {key: target[key] for key in ("at_least", "at_most") if target[key] is not None}
    level = " and ".join(f"{key.replace('_', ' ')} {exact(bound)}" for key, bound in bounds.items())
    measured = number(target["measured"])
    if any(measured.removesuffix(".0") == number(b).removesuffix(".0") for b in bounds.values()):
        # 274.96 must not read as 275.
        measured = exact(target["measured"])
    arm = target["arm"] + ("" if target["seed"] is None else f" seed {target['seed']}")
    return arm, measure(target).removeprefix("mean " * bool(target["per"])), level, measured


def _target_row(target: Json) -> list[str]:
    arm, what, level, measured = _target_terms(target)
    result = _target_result(target) + f": {target['reason']}" * bool(target["reason"])
    remarks = list(map(mean_and_worst, target["arms"]))
    if target["episodes"]:
        remarks.append(f"over {count(target['episodes'], 'test episode')}")
    if target["measured_share"] < 1 and target["measured"] is not None:
        remarks.append(f"measured in {100 * target['measured_share']:.3g}% of episodes")
    measured += f"\n({'; '.join(remarks)})" * bool(remarks)
    return [f"{arm}: {what} {level}", result, measured]


def _named(places: list[int], analysis: Analysis) -> str:
    if len(analysis.hypotheses) == 1:
        return "the hypothesis"
    return f"hypothes{'es' if len(places) > 1 else 'is'} {listing(places, len(places))}"


def _places(remarks: list[str]) -> dict[str, list[int]]:
    """The numbers of the hypotheses to which each remark applies. An empty one is none."""
    places: dict[str, list[int]] = {}
    for index, remark in enumerate(remarks, 1):
        if remark:
            places.setdefault(remark, []).append(index)
    return places


def _on_looks(analysis: Analysis, unit: str) -> list[str]:
    looks = analysis.experiment.looks
    ends = [
        f"{'left open after' if entry['verdict'] == 'inconclusive' else 'decided at'} look "
        f"{len(entry['looks'])} of {len(looks)}, on the first {entry['seeds_used']} seeds"
        if len(looks) > 1 and entry["interval"] and not entry["changes"]
        else ""
        for entry in analysis.hypotheses
    ]
    told = [
        f"{_named(of, analysis)} {'were' if len(of) > 1 else 'was'} {end}"
        for end, of in _places(ends).items()
    ]
    return [f"Seeds were added in batches, and {'; '.join(told)} per {unit}."] if told else []


def _on_items(analysis: Analysis) -> Iterator[str]:
    hypotheses = analysis.hypotheses
    shared = [
        f"{h['items']:,}" if h["interval"] and h["interval_over_seeds"] else "" for h in hypotheses
    ]
    for items, of in _places(shared).items():
        spans = [span(hypotheses[index - 1]["interval_over_seeds"]) for index in of]
        noun, verb, pronoun = (
            ("intervals", "cover", "they") if of[1:] else ("interval", "covers", "it")
        )
        yield (
            f"The {noun} of {_named(of, analysis)} {verb} the luck of the seeds and of the {items} "
            f"test items that they share. Over seeds alone {pronoun} would be {'; '.join(spans)}."
        )


def _on_hypotheses(analysis: Analysis) -> list[str]:
    hypotheses, unit = analysis.hypotheses, "arm and task" if analysis.tasks else "arm"
    several, lines = len(hypotheses) > 1, []
    if several:  # the answer says the same of a lone one
        for reason, of in _places([entry["reason"] for entry in hypotheses]).items():
            lines.append(f"There is no verdict on {_named(of, analysis)}: {reason}.")
    lines += [*_on_looks(analysis, unit), *_on_items(analysis)]
    for index, entry in enumerate(hypotheses, 1):
        name = _named([index], analysis)
        if entry["interval"] is None:
            continue
        if entry["veto"] and several:
            lines.append(f"The interval of {name} would decide, but {entry['veto']}.")
        if entry["verdict"] != "inconclusive" and entry["interval"][0] == entry["interval"][1]:
            lines.append(
                f"In {name}, most runs of each arm score alike, so the interval has no width."
            )
    return lines + _what_would_settle(analysis, unit)


def _what_would_settle(analysis: Analysis, unit: str) -> list[str]:
    amounts: list[str] = []
    short_of_items = []
    for index, entry in enumerate(analysis.hypotheses, 1):
        name, needed = _named([index], analysis), entry["seeds_needed"]
        if entry["verdict"] != "inconclusive" or entry["interval"] is None:
            continue
        seeds = f"about {needed:,}" if needed else f"more than {MAX_SEEDS:,}"
        if not needed and entry["items"]:
            short_of_items.append(index)
        elif amounts:
            amounts.append(f"{seeds} for {name}")
        else:
            amounts.append(f"{seeds} seeds per {unit} for an {POWER:.0%} chance to settle {name}")
    unsettled = f"seeds alone cannot settle {_named(short_of_items, analysis)}: add items"
    lines = [unsettled] if short_of_items else []
    lines += [f"a fresh experiment needs {listing(amounts, len(amounts))}"] if amounts else []
    return [f"If the difference is as observed, {line}." for line in lines]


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
    places = _places([entry["rule"] for entry in analysis.hypotheses])
    if len(places) == 1:
        return [f"The rule: {rule}" for rule in places]
    return [f"The rule of {_named(of, analysis)}: {rule}" for rule, of in places.items()]


def p_values(analysis: Analysis) -> str:
    several = len(analysis.hypotheses) > 1
    values = [
        p_value(entry["p_value"]) + f" ({index})" * several
        for index, entry in enumerate(analysis.hypotheses, 1)
        if entry["p_value"] is not None
    ]
    told = f"Against a difference of zero, the two-sided p is {listing(values, len(values))}."
    return f"{told} It ignores the margin, and decides nothing." if values else ""


def unreached(analysis: Analysis) -> str:
    """Training's returns lag behind validation's, which the terminal announces."""
    results = analysis.results
    if "reached_threshold" not in results.scores:
        return ""
    misses = results.scores[results.scores["reached_threshold"] == 0]
    amounts = misses["arm"].value_counts(sort=False)
    if not (arms := [f"{count(amount, 'run')} of {arm}" for arm, amount in amounts.items()]):
        return ""
    validated = sum(map(_validated, results.by_task.values()))
    return (
        f"{listing(arms)} never reached the threshold in training, where {RECENT_EPISODES} "
        "episodes in a row must average it"
        + f", though {validated} of them reached it in a validation"
        * bool(validated)
        + ". Such a run counts with its whole budget, so steps_to_threshold understates what its "
        "arm needs."
    )


def _validated(results: Results) -> int:
    """Of one task, the runs that reached the threshold in a validation and not in training."""
    if "return" not in results.validation:
        return 0
    best = results.validation.groupby(["arm", "seed"])["return"].max()
    misses = results.scores[results.scores["reached_threshold"] == 0]
    thresholds = {
        arm: settings.get("evaluation", {}).get("threshold")
        for arm, settings in results.settings.items()
    }
    return sum(
        thresholds[arm] is not None and bool(best.get((arm, seed), -math.inf) >= thresholds[arm])
        for arm, seed in zip(misses["arm"], misses["seed"], strict=True)
    )
