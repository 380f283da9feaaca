"""Each arm's settings on each task: `base`, the task, the arm, then the arm on that task."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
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
from rlrepro.experiments.reading import assigned, depth_in
from rlrepro.experiments.revisions import commit_of, folder_at
from rlrepro.experiments.schema import MAX_RUNS, Experiment
from rlrepro.experiments.settings import EnvSettings, Settings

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


def _word(value: Any, place: int) -> str:
    word = str(value).lower() if isinstance(value, bool) else str(value).replace("+", "")
    try:
        return safe_name(f"x{word}")[1:] if len(word) <= 20 else str(place)
    except ValueError:
        return str(place)


def _expanded(experiment: Experiment, file: Path) -> dict[str, tuple[str, dict[str, Any]]]:
    """Arms by name, each with the name that it was written under. A grid gives one per point."""
    arms: dict[str, tuple[str, dict[str, Any]]] = {}
    for written, content in experiment.arms.items():
        arm, where = dict(content or {}), f"{file}: arms.{written}"
        axes = dict(_axes(arm.pop("grid"), "", f"{where}.grid")) if "grid" in arm else {}
        count = len(arms) + math.prod(map(len, axes.values()))
        runs = count * max(1, len(experiment.tasks)) * len(experiment.seed_list)
        if count > MAX_ARMS or runs > MAX_RUNS:
            raise InputError(
                f"{where}: the limits are {MAX_ARMS} arms and {MAX_RUNS:,} runs; "
                "use fewer arms, tasks or seeds"
            )
        for point in itertools.product(*map(enumerate, axes.values())):
            name, settings = "-".join([written, *(_word(v, i) for i, v in point)]), arm
            try:
                safe_name(name)
                for path, (_, value) in zip(axes, point, strict=True):
                    settings = assigned(settings, path, value)
            except ValueError as error:
                raise InputError(f"{where}.grid: {error}") from None
            if twin := next((other for other in arms if other.lower() == name.lower()), None):
                raise InputError(f"{where}: {name!r} and {twin!r} would share a folder; rename one")
            arms[name] = (written, settings)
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


def _resolved(layers: Sequence[Layer], file: Path) -> Settings:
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
        if "revision" in layer:
            raise InputError(f"{file}: {where}.revision: write it directly under an arm")
        if "agent" in settings:
            settings["agent"] = _inherited(settings["agent"], layer.get("agent"))
        settings = overlaid(settings, layer, f"{file}: {where}")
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
    for name, (written, content) in _expanded(experiment, file).items():
        if isinstance(revision := content.get("revision"), str):
            named[name] = revision
        elif revision is not None:
            raise InputError(f"{file}: arms.{written}.revision: write one name, in quotes")
    return named


def _commits(experiment: Experiment, file: Path, known: Mapping[str, str]) -> dict[str, str]:
    commits = {}
    for arm, name in revisions_of(experiment, file).items():
        try:
            commits[arm] = commit_of(known.get(name, name))
        except InputError as error:
            raise InputError(f"{file}: arms.{arm}.revision: {error}") from None
    return commits


def resolve_tasks(
    experiment: Experiment,
    file: Path,
    presets: Presets | None = None,
    commits: Mapping[str, str] | None = None,
) -> dict[str, dict[str, Settings]]:
    """Settings by task and arm. Without `tasks` there is one task, whose name is empty.

    `commits` says what revisions stood for when results were made, since a branch moves on.
    """
    presets, commit_by_arm = presets or Presets(), _commits(experiment, file, commits or {})
    tasks: dict[str, dict[str, Settings]] = {task: {} for task in experiment.tasks or [""]}
    if len({task.lower() for task in tasks}) < len(tasks):
        raise InputError(f"{file}: tasks: two names differ only in case; rename one")
    for name, (written, content) in _expanded(experiment, file).items():
        arm, where = dict(content), f"arms.{written}"
        arm.pop("revision", None)
        commit = commit_by_arm.get(name)
        own = Presets(folder_at(commit) / OWN) if commit else presets
        by_task = _changes_by_task(arm.pop("tasks", None), experiment, f"{file}: {where}.tasks")
        for task, arms in tasks.items():
            parts = [("base", experiment.base), (where, arm)]
            if task:
                parts.insert(1, (f"tasks.{task}", experiment.tasks[task].model_extra or {}))
            if by_task.get(task):
                parts.append((f"{where}.tasks.{task}", by_task[task]))
            arms[name] = _resolved(_layers(parts, file, own), file)
            if commit:
                arms[name] = arms[name].model_copy(update={"revision": commit})
                presets.files |= own.files
    return tasks


def presets_used(
    experiment: Experiment, file: Path, commits: Mapping[str, str] | None = None
) -> list[Path]:
    """The files that resolving it reads. The project's own are relative to the working folder."""
    resolve_tasks(experiment, file, presets := Presets(), commits)
    return sorted(presets.files)
