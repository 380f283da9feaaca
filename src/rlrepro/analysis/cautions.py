"""The rules that say why a comparison may be unfair. Each takes the arms on one task.

`@caution` declares a rule. `plan` and the report then ask it, in the order of this file.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from rlrepro.experiments.claims import Claim, Target
from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.fields import merged
from rlrepro.experiments.schema import Experiment
from rlrepro.files import Json
from rlrepro.formatting import count, exact, listing
from rlrepro.results.differences import differences, learns
from rlrepro.results.scales import BY_THRESHOLD, OF_TRAINING, bounds_of

STEP_TOLERANCE = 0.05  # a run finishes its last rollout, so equal budgets differ a little
MAX_NAMED = 5
_NOT_OF_THE_TEST = ("n_envs", "pairs", "processes", "simulator")
_NOT_OF_LEARNING = (
    *("evaluation.", "env.processes", "env.simulator"),
    *("stall_timeout", "checkpoint_every", "snapshots"),
)


@dataclass(frozen=True)
class ComparedArm:
    """What is known of one arm on one task. Before training that is its settings and traits."""

    name: str
    settings: Json
    traits: Json = field(default_factory=dict)  # see planning/traits.py
    steps: int | None = None  # the mean of its runs that spent their budget
    diverged: tuple[int, ...] = ()  # seeds
    learned: tuple[bool, ...] = ()  # by each run's diagnosis
    steps_before: int | None = None  # the mean of those behind the agents that its runs start from
    scored_by: tuple[str, ...] = ()  # how the runs of a command without `load` got their scores
    weights: Mapping[int, str] = field(default_factory=dict)  # the final ones' digest, by seed
    varies: Sequence[str] = ()  # the keys in which the experiment means its arms to differ

    @property
    def test_env(self) -> Json:
        changes = self.settings.get("evaluation", {}).get("env", {})
        env = merged(self.settings.get("env", {}), changes)
        return {key: value for key, value in env.items() if key not in _NOT_OF_THE_TEST}


Arms = Sequence[ComparedArm]
Check = Callable[[Arms], Iterator[str]]
Subject = Literal["arm", "comparison"]


@dataclass(frozen=True)
class Question:
    """What is asked of the arms. By default, nothing in particular."""

    metric: str = ""
    is_claim: bool = False  # a hypothesis or a target
    declares_items: bool = False
    about_engines: bool = False  # whether two engines are equivalent


@dataclass(frozen=True)
class Caution:
    check: Check
    about: Subject
    when: Callable[[Question], bool]


CAUTIONS: list[Caution] = []


def caution(
    about: Subject, when: Callable[[Question], bool] = lambda question: True
) -> Callable[[Check], Check]:
    def declare(check: Check) -> Check:
        CAUTIONS.append(Caution(check, about, when))
        return check

    return declare


def checks(question: Question, *subjects: Subject) -> list[Check]:
    return [
        c.check for about in subjects for c in CAUTIONS if c.about == about and c.when(question)
    ]


@caution("comparison")
def unequal_steps(arms: Arms) -> Iterator[str]:
    taken = {arm.name: arm.steps or arm.traits.get("steps") for arm in arms if learns(arm.settings)}
    before = {arm.name: arm.steps_before or arm.traits.get("steps_before", 0) for arm in arms}
    known = {name: steps + before[name] for name, steps in taken.items() if steps}
    if known and max(known.values()) > (1 + STEP_TOLERANCE) * min(known.values()):
        verb = "trained" if any(arm.steps for arm in arms) else "will train"
        parts = {name: f", counting {n:,} before its start" for name, n in before.items() if n}
        told = _by_value({name: f"{n:,}{parts.get(name, '')}" for name, n in known.items()})
        yield f"the arms {verb} for different numbers of steps: {told}."


@caution("comparison")
def unequal_tuning(arms: Arms) -> Iterator[str]:
    budgets = {arm.name: arm.traits.get("tuning", "none") for arm in arms if learns(arm.settings)}
    if len(set(budgets.values())) > 1:
        yield (
            f"the arms had unequal tuning: {_by_value(budgets)}. Give each a `tune`, so that all "
            "get the same budget."
        )


@caution("comparison")
def unequal_tests(arms: Arms) -> Iterator[str]:
    envs = {arm.name: arm.test_env for arm in arms if arm.test_env}
    # Wrappers that an arm trains with, and that change only what it sees, are part of its method.
    if all(_keeps_the_task(arm) for arm in arms if arm.test_env.get("wrappers")):
        envs = {name: env | {"wrappers": []} for name, env in envs.items()}
    # Another tool's log tells the id at most, and an older result lacks the newer keys.
    keys = [key for key in next(iter(envs.values()), ()) if all(key in e for e in envs.values())]
    found = differences({name: {"env": {k: env[k] for k in keys}} for name, env in envs.items()})
    meant = tuple(f"{key}." for arm in arms for key in arm.varies)
    if found := {key: values for key, values in found.items() if not f"{key}.".startswith(meant)}:
        key, values = next(iter(found.items()))
        told = _by_value({name: _shown(values.get(name)) for name in envs})
        more = f", with {count(len(found) - 1, 'more difference')}" if len(found) > 1 else ""
        yield f"the arms are tested in different environments: {key} is {told}{more}."


@caution("comparison")
def unequal_test_code(arms: Arms) -> Iterator[str]:
    code = {arm.name: arm.traits.get("tested_by") for arm in arms}
    if len({arm.settings.get("revision") for arm in arms}) > 1 and len(_grouped(code)) > 1:
        yield (
            "each arm is tested in the environment of its own revision, and their files differ, so "
            "a change to the reward moves the scores too. `rlrepro check` tests in the old one."
        )


@caution("comparison")
def unequal_code(arms: Arms) -> Iterator[str]:
    if found := differences(
        {a.name: {"code": a.settings["code"]} for a in arms if "code" in a.settings}
    ):
        names = listing([key.removeprefix("code.") for key in found], MAX_NAMED)
        yield (
            f"the arms ran with different versions of {names}. If that changed the reward or the "
            "test, their scores are not on one scale."
        )


def _keeps_the_task(arm: ComparedArm) -> bool:
    trained_with = arm.settings["env"].get("wrappers") == arm.test_env["wrappers"]
    return trained_with and arm.traits.get("wrappers_change") == []


@caution("comparison", when=lambda question: not question.about_engines)
def unequal_engines(arms: Arms) -> Iterator[str]:
    engines = {arm.name: arm.settings.get("agent", {}).get("engine") for arm in arms}
    known = {name: engine for name, engine in engines.items() if engine}
    if len(set(known.values())) > 1:
        yield (
            f"the arms run on different engines: {_by_value(known)}. "
            "Give them one agent.engine to rule that out as the cause."
        )


@caution("comparison")
def same_weights(arms: Arms) -> Iterator[str]:
    groups: list[list[ComparedArm]] = []
    for arm in sorted(arms, key=lambda arm: arm.name):
        if twins := next((group for group in groups if _trained_alike(group[0], arm)), None):
            twins.append(arm)
        else:
            groups.append([arm])
    for group in (group for group in groups if len(group) > 1):
        differing = differences({arm.name: arm.settings for arm in group})
        if keys := [key for key in differing if not key.startswith(_NOT_OF_LEARNING)]:
            yield (
                f"the arms {listing([arm.name for arm in group], MAX_NAMED)} end with identical "
                f"weights on every seed, so their difference in {listing(keys, MAX_NAMED)} had no "
                "effect on training."
            )


def _trained_alike(one: ComparedArm, other: ComparedArm) -> bool:
    seeds = one.weights.keys() & other.weights.keys()
    return bool(seeds) and all(one.weights[seed] == other.weights[seed] for seed in seeds)


@caution("comparison")
def scored_in_training(arms: Arms) -> Iterator[str]:
    own = [arm.name for arm in _commands(arms) if "training" in " ".join(arm.scored_by)]
    others = [arm.name for arm in arms if arm.name not in own and learns(arm.settings)]
    if own and others:
        yield (
            f"to compare like with like, the return of {listing(others, MAX_NAMED)} is taken from "
            f"the last training episodes too, as that of {listing(own, MAX_NAMED)} is."
        )


@caution("comparison", when=lambda question: question.metric in BY_THRESHOLD)
def unequal_thresholds(arms: Arms) -> Iterator[str]:
    levels = {arm.name: arm.settings.get("evaluation", {}).get("threshold") for arm in arms}
    known = {name: exact(level) for name, level in levels.items() if level is not None}
    if len(set(known.values())) > 1:
        yield f"the arms have different thresholds of success: {_by_value(known)}."


@caution("arm")
def winner_at_edge(arms: Arms) -> Iterator[str]:
    for arm in arms:
        if edges := [f"{k} ({_shown(v)})" for k, v in arm.traits.get("at_edge", {}).items()]:
            yield (
                f"the tuning of {arm.name} ended at the edge of the range of {listing(edges)}, so "
                "a wider range might do better."
            )


@caution("arm")
def own_learn(arms: Arms) -> Iterator[str]:
    for owner, names in _grouped({arm.name: arm.traits.get("own_learn") for arm in arms}):
        yield (
            f"the learn() of {owner} is never called, so whatever it does is missing from {names}. "
            "Move that into train(), collect_rollouts() or a callback."
        )


@caution("arm")
def unrepeatable(arms: Arms) -> Iterator[str]:
    for _, names in _grouped({arm.name: arm.traits.get("unrepeatable") for arm in arms}):
        yield (
            f"the environment of {names} ignores its seed or carries state between episodes, so "
            "a rerun may give other scores. rlrepro doctor names the cause."
        )


@caution("arm")
def scoring_wrappers(arms: Arms) -> Iterator[str]:
    words = {"rewards": "change the rewards", "ends": "end episodes early"}
    effects = {
        arm.name: listing([words[c] for c in arm.traits.get("wrappers_change", ()) if c in words])
        for arm in arms
    }
    for effect, names in _grouped(effects):
        yield (
            f"the wrappers of {names} {effect}, so the score is not the environment's own. "
            "To test without that, set evaluation.env.wrappers."
        )


@caution("arm")
def diverged(arms: Arms) -> Iterator[str]:
    if runs := [f"{arm.name} seed {seed}" for arm in arms for seed in arm.diverged]:
        subject = "each of" if len(runs) > 1 else "the run"
        yield (
            f"{subject} {listing(runs)} diverged, and counts with the score of its last finite "
            "weights."
        )


@caution("arm")
def own_scores(arms: Arms) -> Iterator[str]:
    ways = {
        arm.name: " or ".join(arm.scored_by) or "its own logs"
        for arm in _commands(arms)
        if not arm.settings["agent"].get("load")
    }
    for way, names in _grouped(ways):
        yield (
            f"the score of {names} is the trainer's own, taken from {way}, and not from test "
            "episodes. Set agent.load to test its policy."
        )


@caution("arm")
def untold_trainers(arms: Arms) -> Iterator[str]:
    lacks = {}
    for arm in _commands(arms):
        given = CommandSettings.model_validate(arm.settings["agent"]).placeholders
        env = arm.settings["env"]
        untold = {
            "the seed": "seed" not in given,
            "env.kwargs": env["kwargs"] and "env_kwargs" not in given,
            **{
                f"env.{k}": env.get(k)
                for k in ("options", "max_episode_steps", "atari", "wrappers")
            },
        }
        lacks[arm.name] = listing([name for name, is_untold in untold.items() if is_untold])
    for lack, names in _grouped(lacks):
        yield f"the command of {names} is not given {lack}, so the program must see to that itself."


def _commands(arms: Arms) -> Arms:
    return [arm for arm in arms if arm.settings.get("agent", {}).get("algorithm") == "command"]


@caution("arm")
def one_start(arms: Arms) -> Iterator[str]:
    starts = {arm.name: arm.settings.get("agent", {}).get("init_from") or {} for arm in arms}
    for model, names in _grouped({name: start.get("model") for name, start in starts.items()}):
        yield (
            f"every seed of {names} starts from {model}, so an interval over seeds leaves out the "
            "luck of that one model's training."
        )


@caution("arm")
def seen_items(arms: Arms) -> Iterator[str]:
    tests = {arm.name: arm.settings.get("evaluation", {}).get("on_seen_items") for arm in arms}
    for _, names in _grouped(tests):
        yield (
            f"the test of {names} may use items that were seen in training, so a high score may "
            "show only memory."
        )


@caution("arm", when=lambda q: q.is_claim and not q.declares_items and q.metric not in OF_TRAINING)
def undeclared_items(arms: Arms) -> Iterator[str]:
    if any(arm.test_env.get("numbered") for arm in arms):
        yield (
            "every seed is tested on the same numbered episodes, and an interval over seeds leaves "
            "out their luck. Declare them as items to cover it."
        )


def idle_winner(on_each_task: Arms) -> Iterator[str]:
    runs = [run for arm in on_each_task for run in arm.learned]
    if 2 * (idle := runs.count(False)) > len(runs):
        yield (
            f"The result favours {on_each_task[0].name}, but the diagnosis says that it did not "
            f"learn in {idle} of {count(len(runs), 'run')}."
        )


def unseen_collapse(claim: Claim, experiment: Experiment) -> Iterator[str]:
    if isinstance(claim, Target) and claim.per:
        return
    if claim.statistic in ("mean", "iqm") and not bounds_of(claim, experiment.items):
        what = "mean" if claim.statistic == "mean" else "IQM"
        unit = "test episode" if isinstance(claim, Target) and claim.seed is not None else "run"
        yield (
            f"A collapse that no {unit} has shown could turn a result about the {what} of "
            f"{claim.metric}. The default statistic, typical, is safe from that."
        )


def _grouped(by_arm: Mapping[str, Any]) -> list[tuple[Any, str]]:
    """Each value that is not empty, with the arms that have it."""
    groups: dict[Any, list[str]] = {}
    for arm, value in by_arm.items():
        groups.setdefault(value, []).append(arm)
    return [(value, listing(arms, MAX_NAMED)) for value, arms in groups.items() if value]


def _by_value(by_arm: Mapping[str, str]) -> str:
    return listing([f"{value} ({arms})" for value, arms in _grouped(by_arm)], MAX_NAMED)


def _shown(value: Any) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False).strip('"') or '""'
