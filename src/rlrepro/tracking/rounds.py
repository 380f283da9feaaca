"""Work that comes in rounds, each chosen from the scores of those before: looks, and a search."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from rlrepro.experiments.plan import Plan
from rlrepro.files import Json
from rlrepro.formatting import count, exact, number, on_task, span
from rlrepro.store import requests
from rlrepro.store.keys import Job


@dataclass(frozen=True)
class Standing:
    """Where a hypothesis or a trial stands so far."""

    name: str
    text: str
    estimate: float | None = None
    interval: Sequence[float] | None = None
    holds: tuple[float | None, float | None] | None = None  # the range of a claim; None is open


@dataclass(frozen=True)
class Round:
    title: str  # such as "look 2 of 4"
    outlook: str  # whether more follows
    standings: Sequence[Standing] = field(default_factory=list)
    more: bool = True  # whether the command may yet come to another round


def announce(plan: Plan, out: Path, now: Round | None, stored: Collection[str] = ()) -> None:
    """Call it before the round asks for its runs. `stored` has their folders, if none is lacking.

    A resumed command retraces its earlier rounds, and meanwhile the furthest one stays on show.
    """
    last = requests.last_request(plan, out)
    furthest = last.get("furthest") or {"runs": last["runs"], "round": last.get("round")}
    behind = set(stored) < {run["folder"] for run in furthest["runs"]}
    kept = furthest if now and now.more and stored and behind and furthest["round"] else None
    if now or furthest["round"]:
        requests.update(plan, out, round=now and asdict(now), furthest=kept)


def of_look(
    plan: Plan, wanted: Sequence[Job], every: Sequence[Job], judged: Sequence[Json]
) -> Round:
    """While `wanted` trains. `judged` has the hypotheses at the look before, if there was one."""
    claims = [h for h in judged if h["open"]] or [
        h.model_dump() for h in plan.experiment.hypotheses
    ]
    asked = {job.id for job in wanted}
    more = sum(
        any(arm in (h["treatment"], h["control"]) and h["task"] in (None, task) for h in claims)
        for arm, task, _ in {job.id for job in every} - asked
    )
    outlook = f"If a hypothesis stays open, more seeds follow: at most {count(more, 'run')}."
    return Round(_look(plan, wanted), outlook if more else "It is the last.", standings(judged))


def after_looks(plan: Plan, needed: Sequence[Job], judged: Sequence[Json]) -> Round:
    decided = all(entry["interval"] and entry["verdict"] != "inconclusive" for entry in judged)
    outlook = "Every hypothesis is decided, so no" if decided else "No"
    return Round(
        _look(plan, needed), f"{outlook} more seeds follow.", standings(judged), more=False
    )


def _look(plan: Plan, jobs: Sequence[Job]) -> str:
    seeds, looks = len({job.id.seed for job in jobs}), plan.experiment.looks
    return f"look {sum(look <= seeds for look in looks)} of {len(looks)}"


def standings(judged: Sequence[Json]) -> list[Standing]:
    found = []
    for place, entry in enumerate(judged, 1):
        margin, text = entry["margin"], f"no verdict: {entry['reason']}"
        holds, needs = {
            "higher": ((margin, None), f"over {exact(margin)}"),
            "lower": ((None, -margin), f"under {exact(0 - margin)}"),
            "equivalent": ((-margin, margin), f"within {exact(margin)} of 0"),
        }[entry["expect"]]
        if entry["interval"]:
            text = (
                f"{entry['verdict']} on {entry['seeds_used']} seeds: the difference is "
                f"{number(entry['difference'])} ({span(entry['interval'])}), "
                f"and the claim needs it {needs}"
            )
            text += f"; {entry['veto']}" * bool(entry["veto"])
        what = on_task("normalised " * entry["normalised"] + entry["metric"], entry["task"])
        name = f"{place}. {entry['treatment']} vs {entry['control']}, in {what}"
        found.append(Standing(name, text, entry["difference"], entry["interval"], holds))
    return found
