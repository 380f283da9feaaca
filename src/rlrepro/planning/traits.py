"""What the cautions need to know of each arm, and its settings do not say.

- `steps`: those that a run will really take.
- `unrepeatable`: true if its environment does not repeat an episode from the seed.
- `wrappers_change`: which of `actions`, `ends` and `rewards` the wrappers of its test change.
- `own_learn`: the class whose `learn` would have been called.
- `class_defaults`: the hyperparameters that an imported algorithm has unless they are set.
- `revision`: its revision as it was written.
- `grid`: the `family` that it was written under, and its `point` in that one's grid.
- `tuning`: the budget of the searches behind its settings, in words.
- `at_edge`: those of its winner's values that lie at an end of their range.
- `tested_by`: where some arm has a revision, a digest of the code that plays its test episodes.
  The results add what its runs read.

A trait that a probe could not establish is left out. The runs will report the fault behind that.
"""

import logging
import threading
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

import gymnasium as gym

from rlrepro.analysis.cautions import ComparedArm
from rlrepro.analysis.fairness import on_experiment
from rlrepro.errors import InputError, RunError
from rlrepro.experiments.agent_settings import ImportedSettings, OnPolicySettings
from rlrepro.experiments.plan import Arm, Plan
from rlrepro.experiments.revisions import checkout
from rlrepro.experiments.settings import EnvSettings, Settings
from rlrepro.files import value_digest
from rlrepro.processes import Child, CrashError
from rlrepro.training.pins import pins

log = logging.getLogger(__name__)
TIME_LIMIT = 30.0  # seconds for one probe
_PROBES = "rlrepro.planning.probes"
_TRUSTED = ("gymnasium.", "ale_py.")  # their environments follow their seeds
# A probe plays one copy in Gymnasium, so arms that differ only in these share an answer.
ONE_COPY = {"n_envs": 1, "pairs": 0, "processes": 0, "simulator": "gymnasium"}


class _Prober:
    """Runs users' code in a child, which may hang or crash. It starts at the first question."""

    def __init__(self, commit: str | None = None) -> None:
        self._start = checkout(commit).child if commit else Child
        self._child: Child | None = None
        self._answers: dict[str, Any] = {}

    def ask(self, probe: str, subject: Any) -> Any:
        """None if it gave no answer. After a hang or a crash nothing more is asked."""
        if (key := f"{probe} {subject!r}") not in self._answers:
            self._answers[key] = self._answer(probe, subject)
        return self._answers[key]

    def _answer(self, probe: str, subject: Any) -> Any:
        starting = self._child is None
        self._child = child = self._child or self._start(
            f"{_PROBES}:Probes", environ=pins(), preload=[_PROBES]
        )
        if not child.alive:
            return None
        timer = threading.Timer(TIME_LIMIT, child.kill)
        timer.start()
        try:
            if starting:
                child.receive()
            return child.call(probe, subject)
        except CrashError:
            log.warning(
                "A check of %s crashed or took over %.0f s, so some cautions may be missing.",
                *(getattr(subject, "id", subject), TIME_LIMIT),
            )
        except (InputError, RunError):
            pass
        finally:
            timer.cancel()
        return None

    def close(self) -> None:
        if self._child:
            self._child.close()


def with_traits(plan: Plan) -> Plan:
    commits = {arm.settings.revision for arm in plan.every_arm()}

    def described(arm: Arm) -> Arm:
        traits = arm.traits | _traits(arm, probers[arm.settings.revision])
        if any(commits):
            code = {name: source.digest for name, source in arm.test_sources.items()}
            traits["tested_by"] = value_digest(code)[:16]
        return replace(arm, traits=traits)

    with ExitStack() as stack:
        probers = {commit: stack.enter_context(closing(_Prober(commit))) for commit in commits}
        tasks = {t: {n: described(a) for n, a in arms.items()} for t, arms in plan.tasks.items()}
    return replace(plan, tasks=tasks)


def foreseen_cautions(plan: Plan) -> list[str]:
    field = {
        task: {
            n: ComparedArm(
                n, a.settings.model_dump(mode="json"), a.traits, varies=plan.experiment.varies
            )
            for n, a in arms.items()
        }
        for task, arms in plan.tasks.items()
    }
    return on_experiment(field, plan.experiment)


def _traits(arm: Arm, prober: _Prober) -> dict[str, Any]:
    settings, agent, test = arm.settings, arm.settings.agent, arm.settings.test_env
    known = prober.ask("algorithm", agent.algorithm) if isinstance(agent, ImportedSettings) else {}
    used = (settings.env, test) if settings.learns else (test,)
    envs = [env.model_copy(update=ONE_COPY) for env in used]
    doubtful = [env for env in envs if env.wrappers or not _is_trusted(env)]
    found = {
        "steps": _steps(settings, known or {}),
        "own_learn": (known or {}).get("own_learn"),
        "unrepeatable": any(prober.ask("unrepeatable", env) for env in doubtful) or None,
        "wrappers_change": prober.ask("wrappers_change", envs[-1]) if test.wrappers else None,
    }
    if isinstance(agent, ImportedSettings):
        found["class_defaults"] = prober.ask("class_defaults", agent.algorithm)
    return {trait: value for trait, value in found.items() if value is not None}


def _is_trusted(env: EnvSettings) -> bool:
    spec = gym.registry.get(env.id.rpartition(":")[2])
    return spec is not None and str(spec.entry_point).startswith(_TRUSTED)


def _steps(settings: Settings, defaults: dict[str, Any]) -> int | None:
    """A run finishes the rollout in which it passes its budget."""
    if not settings.learns or settings.steps is None or settings.episodes:
        return None
    key = (
        "n_steps"
        if isinstance(settings.agent, OnPolicySettings)
        else defaults.get("rollout_key", "train_freq")
    )
    length = getattr(settings.agent, key, defaults.get("rollout"))
    if not isinstance(length, int) or length < 1:
        return None
    rollout = length * settings.env.n_envs
    return -(-settings.steps // rollout) * rollout
