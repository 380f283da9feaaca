"""`rlrepro export-policy`: one run's policy as ONNX, and its model card."""

import json
import logging
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from rlrepro.cli.program import require_extra
from rlrepro.errors import InputError
from rlrepro.experiments.documents import yaml_text
from rlrepro.experiments.pipelines import experiments_folder
from rlrepro.experiments.plan import Folders, RunId
from rlrepro.experiments.settings import EnvSettings
from rlrepro.files import read_json_object, value_digest, write_atomically
from rlrepro.planning.checks import at
from rlrepro.reports.formats import render
from rlrepro.results.loading import Results, load_results
from rlrepro.training.environments.probing import facts_of

log = logging.getLogger(__name__)
_MARK = "<!-- rlrepro export-policy {} -->\n"  # ends a card, with a digest that shows any edit


def export_policy(folder: Path, to: Path) -> None:
    if to.suffix.lower() != ".onnx" or to.is_dir():
        raise InputError(f"--to {to}: name a file such as policy.onnx")
    require_extra("onnx", "onnx", "onnxruntime")
    folders, run = _located(folder)
    results = load_results(folders.results)
    summary = read_json_object(folders.report / "summary.json")
    results = results.by_task.get(run.task, results)
    record = read_json_object(folders.run(run) / "run.json")
    algorithm = record["settings"]["agent"]["algorithm"]
    if algorithm in ("command", "random", "scripted"):
        raise InputError(f"{folder}: a {algorithm} arm has no network of rlrepro's to export")
    rows = results.runs[(results.runs["arm"] == run.arm) & (results.runs["seed"] == run.seed)]
    if not summary or list(rows["weights"]) != [record["weights"]]:
        raise InputError(
            f"{folder}: its card needs the scores and the report of this very run; "
            "finish the experiment with `rlrepro run`"
        )
    place = _place_of_card(to)
    from rlrepro.results.onnx_policy import exported  # and torch with it

    with at(f"{folder}: env."):
        own = facts_of(EnvSettings.model_validate(record["settings"]["env"])).spaces
    model, spaces = exported(folder, own)
    step = read_json_object(folder / "policy.json")["step"]
    card = _card(to.name, results, run, step, spaces, summary)
    write_atomically(to, model)
    write_atomically(place, card + _MARK.format(value_digest([to.name, card])[:16]))
    log.info("Wrote %s, which acts as rlrepro.load does, and its model card %s.", to, place)


def _located(folder: Path) -> tuple[Folders, RunId]:
    """`folder` is runs/NAME/ARM/SEED, with a task before the seed in a suite, or lies within."""
    for path in (Path(folder).absolute(), *Path(folder).absolute().parents[:2]):
        if (path / "run.json").is_file() and path.name.isdecimal():
            for experiment in path.parents[1:3]:
                if experiment.parent.name == "runs":
                    arm, *task, seed = path.relative_to(experiment).parts
                    folders = Folders(experiment.parents[1], experiment.name)
                    return folders, RunId(arm, "".join(task), int(seed))
    raise InputError(f"{folder} is no finished run; name a folder such as runs/NAME/ARM/SEED")


def _place_of_card(model: Path) -> Path:
    """Hugging Face reads README.md. Only this model's own card is replaced, and not once edited."""
    places = (model.with_name("README.md"), model.with_suffix(".md"))
    for place in places:
        if not place.exists():
            return place
        card, start, end = place.read_text("utf-8", "replace").rpartition("<!--")
        if start + end == _MARK.format(value_digest([model.name, card])[:16]):
            return place
    raise InputError(f"{places[0]} and {places[1]} are taken; give --to a folder of its own")


def arguments_of(command: str) -> list[str]:
    """Those of `rlrepro run` for the experiment whose report `command` regenerates.

    >>> arguments_of("rlrepro run a.yaml seeds=5")
    ['a.yaml', 'seeds=5']
    >>> arguments_of("dvc repro dvc.yaml:report@a")
    ['experiments/a.yaml']
    >>> arguments_of("dvc repro 'my study/dvc.yaml:report@a'")
    ['my study/a.yaml']
    """
    program, _, *arguments = shlex.split(command)
    if program != "dvc":
        return arguments
    pipeline, _, name = arguments[0].rpartition(":report@")
    return [(experiments_folder(Path(pipeline).parent) / f"{name}.yaml").as_posix()]


def _card(
    file: str,
    results: Results,
    run: RunId,
    step: int,
    spaces: Mapping[str, Any],
    summary: Mapping[str, Any],
) -> str:
    settings, scores = results.settings[run.arm], results.per_seed(run.arm)
    env, algorithm = settings["env"]["id"].rpartition(":")[2], settings["agent"]["algorithm"]
    mean = f"{scores.mean():.2f}" + ("" if pd.isna(sd := scores.std()) else f" +/- {sd:.2f}")
    task, named = "reinforcement-learning", f"Mean return over {len(scores)} seeds"
    result = {
        "task": {"type": task, "name": task},
        "dataset": {"name": env, "type": env},
        "metrics": [{"type": "mean_reward", "value": mean, "name": named, "verified": False}],
    }
    metadata = {
        "library_name": "onnx",
        "pipeline_tag": task,
        "tags": [env, task, "deep-reinforcement-learning", "onnx", "rlrepro"],
        "model-index": [{"name": f"{results.name}-{run.arm}", "results": [result]}],
    }
    chosen = ["--arm", run.arm, *(["--task", run.task] if run.task else [])]
    return render(
        "model_card.md.j2",
        metadata=yaml_text(metadata),
        title=f"{algorithm.rpartition(':')[2].upper()} on {env}",
        file=file,
        name=results.name,
        run=run,
        step=step,
        spaces=spaces,
        scores=scores,
        mean=mean,
        evaluation=settings["evaluation"],
        settings=json.dumps(
            {key: settings[key] for key in ("env", "agent", "normalize")}, indent=2
        ),
        verify=shlex.join(["rlrepro", "verify", *arguments_of(summary["command"]), *chosen]),
    )
