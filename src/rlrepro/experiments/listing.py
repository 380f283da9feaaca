"""What a DVC pipeline lists: experiments in `params.yaml`, and the files that `plan` watches.

DVC cannot read a list of dependencies from an experiment file, so they are kept in `dvc.yaml`.
A changed file reruns `plan`, whose output then changes only for the experiments that use it.
"""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from rlrepro.errors import InputError
from rlrepro.experiments.documents import read_mapping
from rlrepro.files import write_atomically


def _append(file: Path, keys: Sequence[str], entries: Sequence[str]) -> None:
    """Extend a list in a YAML file, keeping its comments and layout."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = place = yaml.load(file)
    for key in keys[:-1]:
        place = place[key]
    if place.get(keys[-1]) is None:
        place[keys[-1]] = []
    for entry in entries:
        place[keys[-1]].append(entry)
    text = io.StringIO()
    yaml.dump(document, text)
    write_atomically(file, text.getvalue())


def _plan_stage(pipeline: Path) -> dict[str, Any]:
    try:
        return dict(read_mapping(pipeline / "dvc.yaml")["stages"]["plan"]["do"])
    except (KeyError, TypeError):
        raise InputError(
            f"{pipeline / 'dvc.yaml'}: there is no `plan` stage; `rlrepro init` shows one"
        ) from None


def watch(pipeline: Path, name: str, paths: Sequence[Path]) -> list[str]:
    """Make the plan stage depend on `paths`, and give those that it did not yet."""
    deps = _plan_stage(pipeline).get("deps", ())
    covered = {Path(dep.replace("${item}", name)) for dep in deps}
    missing = [path.as_posix() for path in paths if covered.isdisjoint((path, *path.parents))]
    if missing:
        _append(pipeline / "dvc.yaml", ("stages", "plan", "do", "deps"), missing)
    return missing


def experiments_folder(pipeline: Path) -> Path:
    return pipeline / "experiments" if pipeline.resolve() == Path.cwd().resolve() else pipeline


def listed(pipeline: Path, key: str = "experiments") -> list[str]:
    return [str(name) for name in read_mapping(pipeline / "params.yaml").get(key) or ()]


def enlist(pipeline: Path, name: str) -> bool:
    """List an experiment, and say whether it was new."""
    if name in listed(pipeline):
        return False
    _append(pipeline / "params.yaml", ("experiments",), [name])
    return True


def unlisted(pipeline: Path) -> list[Path]:
    """Experiment files that are neither in the pipeline nor named under `outside`."""
    known = {*listed(pipeline), *listed(pipeline, "outside"), "dvc", "params"}
    files = sorted(experiments_folder(pipeline).glob("*.y*ml"))
    return [file for file in files if file.stem not in known]
