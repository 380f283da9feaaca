"""The experiments that a DVC pipeline lists in `params.yaml`."""

import io
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from rlrepro.experiments.documents import read_mapping
from rlrepro.files import write_atomically

log = logging.getLogger(__name__)
EXAMPLE = Path(__file__).parents[1] / "templates" / "speedometer.yaml"


@contextmanager
def _editing(file: Path) -> Iterator[Any]:
    """Change a YAML file, keeping its comments and layout."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = yaml.load(file)
    yield document
    text = io.StringIO()
    yaml.dump(document, text)
    write_atomically(file, text.getvalue())


def _extend(place: Any, key: str, entries: Sequence[str]) -> None:
    if place.get(key) is None:
        place[key] = []
    items = place[key]
    # The comment above the next key belongs to the last item, and has to stay last.
    comments = getattr(items, "ca", None)
    below = comments.items.get(len(items) - 1) if comments else None
    moves = below and below[0] and below[0].value.startswith("\n")
    if moves:
        del items.ca.items[len(items) - 1]
    items.extend(entries)
    if moves:
        items.ca.items[len(items) - 1] = below


def experiments_folder(pipeline: Path) -> Path:
    return pipeline / "experiments" if pipeline.resolve() == Path.cwd().resolve() else pipeline


def listed(pipeline: Path, key: str = "experiments") -> list[str]:
    return [str(name) for name in read_mapping(pipeline / "params.yaml").get(key) or ()]


def declared_outputs(pipeline: Path, name: str) -> Iterator[str]:
    """What DVC expects the stages to write, where `name` is their experiment."""
    for stage in read_mapping(pipeline / "dvc.yaml")["stages"].values():
        for out in stage.get("do", stage).get("outs") or ():
            for path in out if isinstance(out, dict) else [out]:
                yield path.replace("${item}", name)


def _only_the_untried_example(pipeline: Path) -> bool:
    """Whether the pipeline is as `rlrepro init` left it, its example neither edited nor run."""
    file, lock = experiments_folder(pipeline) / EXAMPLE.name, pipeline / "dvc.lock"
    ran = lock.is_file() and f"plan@{EXAMPLE.stem}:" in lock.read_text(encoding="utf-8")
    edited = not file.is_file() or file.read_text("utf-8") != EXAMPLE.read_text("utf-8")
    return listed(pipeline) == [EXAMPLE.stem] and not ran and not edited


def enlist(pipeline: Path, name: str) -> bool:
    """List an experiment, and say whether it was new.

    It takes the place of an untried example, since `dvc pull` fails on a stage that never ran.
    """
    if name in listed(pipeline):
        return False
    replaces_example = _only_the_untried_example(pipeline)
    with _editing(pipeline / "params.yaml") as params:
        if name in (params.get("outside") or ()):
            params["outside"].remove(name)
        if replaces_example:
            params["experiments"][0] = name
            _extend(params, "outside", [EXAMPLE.stem])
        else:
            _extend(params, "experiments", [name])
    if replaces_example:
        log.info(
            "The example was never run, and has left the pipeline. "
            "`rlrepro add experiments/%s` puts it back.",
            EXAMPLE.name,
        )
    return True


def unlisted(pipeline: Path) -> list[Path]:
    """Experiment files that are neither in the pipeline nor named under `outside`."""
    known = {*listed(pipeline), *listed(pipeline, "outside"), "dvc", "params"}
    files = sorted(experiments_folder(pipeline).glob("[!.]*.y*ml"))
    return [file for file in files if file.stem not in known]
