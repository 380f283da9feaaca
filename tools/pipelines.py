"""Write every dvc.yaml from the templates in tools/pipelines/. A test fails while they differ.

Each folder of experiments/ that has a params.yaml is a pipeline. It gets the six stages, and those
of its own template if it has one. So do the root, and the projects that `rlrepro init` makes.
"""

import textwrap
from functools import partial
from pathlib import Path

import jinja2

ROOT = Path(__file__).resolve().parents[1]
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(ROOT / "tools" / "pipelines"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
FOR_NEW_PROJECTS = Path("src/rlrepro/templates/dvc.yaml.in")
# All the code that can change a key or a plan.
PLANNING_CODE = """
    analysis descendants.py errors.py experiments files.py planning processes.py results store
    training workers
"""
# All that plays the test episodes and makes their tables.
TESTING_CODE = """
    experiments/metrics.py experiments/seeds.py planning/looks.py results training
"""
NO_LINE = "<no line>"


def _items(entries: list[str], indent: int) -> str:
    return textwrap.indent("\n".join(f"- {entry}" for entry in entries), " " * indent)


def _code(*parts: str, indent: int = 8) -> str:
    """Parts of rlrepro as dependencies."""
    return _items([f"src/rlrepro/{part}" for part in " ".join(parts).split()], indent)


def _outputs(folder: str, names: str, indent: int = 8, *, cached: bool) -> str:
    """Outputs that DVC leaves in place for their stage to replace."""
    options = ("" if cached else "\n    cache: false") + "\n    persist: true"
    return _items([f"{folder}/{name}:{options}" for name in names.split()], indent)


def pipeline(target: Path) -> str:
    """The text of `target`, a path from the root."""
    installed = target == FOR_NEW_PROJECTS
    study = "" if installed else target.parent.name
    folder = Path("experiments", study).as_posix()
    file = f"{folder}/${{item}}.yaml"
    workdir = "\n      wdir: ../.." if study else ""
    defaults = f"{folder}/params.yaml:\n    - defaults" if study else "defaults"
    text = TEMPLATES.select_template([f"{study}.yaml.j2", "stages.yaml.j2"]).render(
        installed=installed,
        filmed=True,
        rlrepro="python -m rlrepro" if installed else "python src rlrepro",
        file=file,
        planning_code=PLANNING_CODE,
        testing_code=TESTING_CODE,
        for_each_experiment=lambda name: (
            f"  {name}:\n    foreach: ${{experiments}}\n    do:{workdir}"
        ),
        defaults=_items([defaults], 8),
        code=(lambda *_: NO_LINE) if installed else _code,  # such a project has no src/
        in_git=partial(_outputs, cached=False),
        in_dvc=partial(_outputs, cached=True),
    )
    return text.replace(f"{NO_LINE}\n", "")


def targets(root: Path) -> list[Path]:
    studies = sorted(root.glob("experiments/*/params.yaml"))
    own = (params.relative_to(root).with_name("dvc.yaml") for params in studies)
    return [Path("dvc.yaml"), *own, FOR_NEW_PROJECTS]


if __name__ == "__main__":
    for target in targets(ROOT):
        (ROOT / target).write_text(pipeline(target), encoding="utf-8", newline="\n")
