"""Each arm's settings on each task: `base`, the task, the arm, then the arm on that task."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.agent_settings import ALGORITHMS, OnPolicySettings, algorithm_name
from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.composition import OWN, Presets, chosen_presets
from rlrepro.experiments.fields import merged, safe_name
from rlrepro.experiments.interpolation import interpolated, overlaid
from rlrepro.experiments.messages import validated
from rlrepro.experiments.metrics import METRICS
from rlrepro.experiments.reading import assigned, depth_in, word_for
from rlrepro.experiments.revisions import commit_of, folder_at
from rlrepro.experiments.schema import MAX_RUNS, Experiment, Range, Search
from rlrepro.experiments.settings import EnvSettings, Settings
from rlrepro.experiments.tuning import Tuning, Tunings, Values, search_seeds

MAX_ARMS = 200
_SECTIONS = {
    "env": "id: CartPole-v1",
    "agent": "algorithm: ppo",
    "evaluation": "episodes: 100",
    "normalize": "observations: true",
    "reward": "scale: 0.1",
}
_OF_THE_LOOP = (
    *("normalize", "reward", "curriculum", "stop", "snapshots", "checkpoint_every"),
    *("evaluation.model", "evaluation.deterministic", "evaluation.validation_env"),
)
Layer = tuple[str, dict[str, Any]]  # where it was written, and its settings


def _axes(grid: Any, path: str, where: str) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(grid, dict) and grid:
        for key, part in grid.items():
            yield from _axes(part, f"{path}.{key}" if path else key, where)
    elif isinstance(grid, list) and grid and path:
        yield path, grid
    else:
        raise InputError(
            f"{where}.{path}".rstrip(".") + ": write a list of values for each key, "
            "as in {agent.gamma: [0.98, 0.99]}"
        )


@dataclass(frozen=True)
class WrittenArm:
    """An entry of `arms`, or one point of its grid."""

    family: str  # the name that it was written under
    content: dict[str, Any]  # with the point's values, and without `grid` and `tune`
    point: Values
    space: dict[str, Range]  # to be tuned


def _ranges(tune: Any, path: str, where: str) -> Iterator[tuple[str, Range]]:
    place = f"{where}.{path}".rstrip(".")
    if not (isinstance(tune, dict) and tune):
        raise InputError(
            f"{place}: write a range for each key, as in "
            "{agent.gamma: {low: 0.9, high: 0.999}} or {agent.gamma: {choices: [0.9, 0.99]}}"
        )
    if path and not all(isinstance(part, dict) for part in tune.values()):
        yield path, validated(Range, tune, place)
        return
    for key, part in tune.items():
        yield from _ranges(part, f"{path}.{key}" if path else key, where)


def written_arms(experiment: Experiment, file: Path) -> dict[str, WrittenArm]:
    """By name. A grid gives one for each of its points."""
    arms: dict[str, WrittenArm] = {}
    for written, content in experiment.arms.items():
        arm, where = dict(content or {}), f"{file}: arms.{written}"
        axes = dict(_axes(arm.pop("grid"), "", f"{where}.grid")) if "grid" in arm else {}
        tune = arm.pop("tune", None)
        space = dict(_ranges(tune, "", f"{where}.tune")) if tune else {}
        for key in sorted(space.keys() & axes.keys()):
            raise InputError(f"{where}: {key} is under both grid and tune; keep one")
        count = len(arms) + math.prod(map(len, axes.values()))
        runs = count * max(1, len(experiment.tasks)) * len(experiment.seed_list)
        if count > MAX_ARMS or runs > MAX_RUNS:
            raise InputError(
                f"{where}: the limits are {MAX_ARMS} arms and {MAX_RUNS:,} runs; "
                "use fewer arms, tasks or seeds"
            )
        for point in itertools.product(*map(enumerate, axes.values())):
            name, settings = "-".join([written, *(word_for(v, i) for i, v in point)]), arm
            try:
                safe_name(name)
                for path, (_, value) in zip(axes, point, strict=True):
                    settings = assigned(settings, path, value)
            except ValueError as error:
                raise InputError(f"{where}.grid: {error}") from None
            if twin := next((other for other in arms if other.lower() == name.lower()), None):
                raise InputError(f"{where}: {name!r} and {twin!r} would share a folder; rename one")
            values = {path: value for path, (_, value) in zip(axes, point, strict=True)}
            arms[name] = WrittenArm(written, settings, values, space)
    return arms


def _inherited(below: Any, above: Any) -> Any:
    """An arm that changes the algorithm inherits only the keys that mean the same to it."""
    if not (isinstance(below, dict) and isinstance(above, dict) and "algorithm" in above):
        return below
    new = ALGORITHMS.get(algorithm_name(above["algorithm"]))
    old = ALGORITHMS.get(algorithm_name(below.get("algorithm", "ppo")))
    if new is None or old is None or new is old:
        return below
    foreign = old.model_fields.keys() - new.model_fields.keys()
    if "engine" not in new.model_fields:
        foreign = set(old.model_fields)
    elif "algorithm" in below and issubclass(new, OnPolicySettings) != issubclass(
        old, OnPolicySettings
    ):
        foreign |= {"n_steps", "ent_coef"}
    return {key: value for key, value in below.items() if key not in foreign}


def _resolved(layers: Sequence[Layer], file: Path, values: Values) -> Settings:
    """`values` are a trial's. They lie above all layers, and presets that refer to them follow."""
    settings: dict[str, Any] = {}
    for where, written in layers:
        # A heading with nothing under it changes nothing. A bare value would be lost in merging.
        layer = {k: v for k, v in written.items() if v is not None or k not in _SECTIONS}
        for key in sorted(_SECTIONS.keys() & layer.keys()):
            if not isinstance(layer[key], dict):
                raise InputError(
                    f"{file}: {where}.{key}: write keys under it, as in {{{_SECTIONS[key]}}}, "
                    f"not {layer[key]!r}"
                )
        for key in sorted(layer.keys() & {"revision", "tune"}):
            raise InputError(f"{file}: {where}.{key}: write it directly under an arm")
        if "agent" in settings:
            settings["agent"] = _inherited(settings["agent"], layer.get("agent"))
        settings = overlaid(settings, layer, f"{file}: {where}")
    for key, value in values.items():
        if key == "agent.algorithm":
            settings["agent"] = _inherited(settings.get("agent"), {"algorithm": value})
        try:
            settings = assigned(settings, key, value)
        except ValueError as error:
            raise InputError(f"{file}: {where}.{key}: {error}") from None
        layers = [*layers, (where, assigned({}, key, value))]
    settings = interpolated(settings, f"{file}: {where}")

    def place(inner: Sequence[str], under: Sequence[str] = ()) -> str:
        keys = [*under, *inner]
        where, layer = max(reversed(layers), key=lambda entry: depth_in(entry[1], keys))
        return ".".join([where if depth_in(layer, keys) or not keys else "base", *keys])

    resolved = validated(Settings, settings, file, place)
    for part in ("env", "validation_env"):
        changed = merged(resolved.env.model_dump(), getattr(resolved.evaluation, part))
        validated(EnvSettings, changed, file, partial(place, under=("evaluation", part)))
    if isinstance(resolved.agent, CommandSettings):
        return _for_a_command(resolved, layers, file)
    if resolved.learns:
        return resolved
    # A baseline takes no part in training, so the arms' training settings must not describe it.
    kept = resolved.model_dump(include={"env", "agent", "evaluation", "stall_timeout"})
    kept["env"] |= {"n_envs": 1, "pairs": 0, "processes": 0}
    kept["evaluation"] = {key: kept["evaluation"][key] for key in ("episodes", "env", "threshold")}
    return Settings.model_validate(kept)


def _for_a_command(resolved: Settings, layers: Sequence[Layer], file: Path) -> Settings:
    """Settings of rlrepro's own training loop may be meant for other arms, but not for this one."""
    for (where, layer), key in itertools.product(layers, _OF_THE_LOOP):
        if where.startswith("arms.") and depth_in(layer, key.split(".")) > key.count("."):
            raise InputError(f"{file}: {where}.{key}: a command does its own training; remove it")
    tested = {"episodes", "env", "on_seen_items", "threshold"}
    parts: Any = dict.fromkeys(("env", "agent", "steps", "episodes", "stall_timeout"), True)
    kept = resolved.model_dump(include=parts | {"evaluation": tested})
    kept["env"] |= {"pairs": 0, "processes": 0, "simulator": "gymnasium"}
    if "n_envs" not in getattr(resolved.agent, "placeholders", ()):
        kept["env"]["n_envs"] = 1
    return Settings.model_validate(kept)


def _layers(parts: Sequence[Layer], file: Path, presets: Presets) -> list[Layer]:
    """Each part above its presets."""
    uses = {f"{file}: {where}.use": written.get("use") for where, written in parts}
    chosen = presets.by_layer(
        [(at, chosen_presets(use, at, presets.own)) for at, use in uses.items()]
    )
    layers: list[Layer] = []
    for (where, written), preset in zip(parts, chosen, strict=True):
        own = {key: value for key, value in written.items() if key != "use"}
        layers += [(f"({where}.use)", preset), (where, own)]
    return layers


def _changes_by_task(changes: Any, experiment: Experiment, where: str) -> dict[str, Any]:
    changes = {} if changes is None else changes
    if not (
        isinstance(changes, dict) and all(isinstance(c, dict | None) for c in changes.values())
    ):
        raise InputError(
            f"{where}: write settings under each task, as in {{lander: {{steps: 1e6}}}}"
        )
    for task in sorted(changes.keys() - experiment.tasks.keys()):
        raise InputError(f"{where}.{task}: unknown task; {suggestion(task, experiment.tasks)}")
    return changes


def revisions_of(experiment: Experiment, file: Path) -> dict[str, str]:
    """As they are written, for the arms that have one."""
    named = {}
    for name, arm in written_arms(experiment, file).items():
        if isinstance(revision := arm.content.get("revision"), str):
            named[name] = revision
        elif revision is not None:
            raise InputError(f"{file}: arms.{arm.family}.revision: write one name, in quotes")
    return named


def _commits(experiment: Experiment, file: Path, known: Mapping[str, str]) -> dict[str, str]:
    commits = {}
    for arm, name in revisions_of(experiment, file).items():
        try:
            commits[arm] = commit_of(known.get(name, name))
        except InputError as error:
            raise InputError(f"{file}: arms.{arm}.revision: {error}") from None
    return commits


def resolve_arm(
    experiment: Experiment, file: Path, arm: WrittenArm, task: str, presets: Presets, values: Values
) -> Settings:
    own = {key: value for key, value in arm.content.items() if key not in ("revision", "tasks")}
    where = f"arms.{arm.family}"
    by_task = _changes_by_task(arm.content.get("tasks"), experiment, f"{file}: {where}.tasks")
    parts = [("base", experiment.base), (where, own)]
    if task:
        parts.insert(1, (f"tasks.{task}", experiment.tasks[task].model_extra or {}))
    if by_task.get(task):
        parts.append((f"{where}.tasks.{task}", by_task[task]))
    return _resolved(_layers(parts, file, presets), file, values)


def resolve_tasks(
    experiment: Experiment,
    file: Path,
    presets: Presets | None = None,
    commits: Mapping[str, str] | None = None,
    tuned: Tunings | None = None,
) -> dict[str, dict[str, Settings]]:
    """Settings by task and arm. Without `tasks` there is one task, whose name is empty.

    `commits` says what revisions stood for when results were made, since a branch moves on.
    The `tuned` arms take their winners' values.
    """
    presets, commit_by_arm = presets or Presets(), _commits(experiment, file, commits or {})
    tasks: dict[str, dict[str, Settings]] = {task: {} for task in experiment.tasks or [""]}
    if len({task.lower() for task in tasks}) < len(tasks):
        raise InputError(f"{file}: tasks: two names differ only in case; rename one")
    for name, arm in written_arms(experiment, file).items():
        commit = commit_by_arm.get(name)
        own = Presets(folder_at(commit) / OWN) if commit else presets
        for task, arms in tasks.items():
            values = tuned[name].values_on(task) if tuned and name in tuned else {}
            arms[name] = resolve_arm(experiment, file, arm, task, own, values)
            presets.by_arm[name, task] = own.in_effect
            if commit:
                arms[name] = arms[name].model_copy(update={"revision": commit})
                presets.files |= own.files
    return tasks


def tunings_of(experiment: Experiment, file: Path) -> dict[str, Tuning]:
    """Of the arms that have `tune`, before any has been searched."""
    search = experiment.search or Search()
    tuned = {name: arm for name, arm in written_arms(experiment, file).items() if arm.space}
    named = () if isinstance(search.per_task, bool) else search.per_task
    for name in sorted(set(named) - {*tuned, *(arm.family for arm in tuned.values())}):
        advice = suggestion(name, tuned)
        raise InputError(f"{file}: search.per_task: {name!r} is no tuned arm; {advice}")
    tunings = {}
    for name, arm in tuned.items():
        per_task = search.per_task is True or not {name, arm.family}.isdisjoint(named)
        own = {"arm": name, "space": arm.space, "per_task": per_task}
        own["stop_early"] = search.stop_early is not False
        tunings[name] = tuning_of(experiment, file, search.model_copy(update=own))
    runs = sum(search.trials * search.seeds * len(tuning.tasks) for tuning in tunings.values())
    if runs > MAX_RUNS:
        raise InputError(f"{file}: search: the limit is {MAX_RUNS:,} runs; use fewer trials")
    return tunings


def tuning_of(experiment: Experiment, file: Path, search: Search) -> Tuning:
    tasks = experiment.tasks
    if search.task is not None and search.task not in tasks:
        advice = suggestion(search.task, tasks)
        raise InputError(f"{file}: search.task: unknown task {search.task!r}; {advice}")
    if search.per_task and (search.task or not tasks):
        raise InputError(
            f"{file}: search.per_task: it needs `tasks`, and no search.task; remove it"
        )
    names = (search.task,) if search.task else tuple(tasks) or ("",)
    if search.trials * search.seeds * len(names) > MAX_RUNS:
        raise InputError(f"{file}: search: the limit is {MAX_RUNS:,} runs; use fewer trials")
    scales = len(names) > 1 and search.metric in METRICS and METRICS[search.metric].in_returns
    lacking = [name for name in names if scales and tasks[name].reference is None]
    if lacking and not search.per_task:
        raise InputError(
            f"{file}: search: returns of different tasks cannot be averaged; give "
            f"tasks.{lacking[0]} a `reference`, or name one task under search.task"
        )
    return Tuning(search, search_seeds(search, experiment.seed_list), names, scales and not lacking)


def presets_used(
    experiment: Experiment, file: Path, commits: Mapping[str, str] | None = None
) -> list[Path]:
    """The files that resolving it reads. The project's own are relative to the working folder."""
    resolve_tasks(experiment, file, presets := Presets(), commits)
    return sorted(presets.files)
