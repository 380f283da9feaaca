"""Write every dvc.yaml from the templates in tools/pipelines/. A test fails while they differ.

Each folder of experiments/ that has a params.yaml is a pipeline. It gets the six stages, and those
of its own template if it has one. So do the root, and the projects that `rlrepro init` makes.
"""

import re
import textwrap
from functools import cache, partial
from pathlib import Path

import grimp
import jinja2

from rlrepro.experiments.documents import read_mapping

ROOT = Path(__file__).resolve().parents[1]
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(ROOT / "tools" / "pipelines"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
FOR_NEW_PROJECTS = Path("src/rlrepro/templates/dvc.yaml.in")
PACKAGE = ROOT / "src" / "rlrepro"
LIBRARIES = "requirements/constraints.txt"
VERSIONS = "src/rlrepro/training/behaviour.py"
# A report watches these whole, with their templates and presets, and all that it imports besides.
REPORTING = ("__init__.py", "analysis", "cli/run.py", "experiments", "reports")
REPORT_STAGE = ("cli.report", "planning.matching", "reports.regenerating")
NO_LINE = "<no line>"


def _items(entries: list[str], indent: int) -> str:
    return textwrap.indent("\n".join(f"- {entry}" for entry in entries), " " * indent)


def _code(*parts: str, indent: int = 8) -> str:
    """Parts of rlrepro as dependencies."""
    return _items([f"src/rlrepro/{part}" for part in " ".join(parts).split()], indent)


def _planning_code() -> list[str]:
    """The whole harness. A study lists its own code."""
    code = (part for part in PACKAGE.iterdir() if part.suffix == ".py" or any(part.glob("*.py")))
    return sorted(part.name for part in code if part.name not in ("studies", "templates"))


@cache
def imports() -> grimp.ImportGraph:
    return grimp.build_graph("rlrepro", exclude_type_checking_imports=True, cache_dir=None)


def files_imported_by(*modules: str) -> set[str]:
    """With the modules' own, and those that are imported in turn, as paths within the package."""
    found = set(modules).union(*map(imports().find_upstream_modules, modules))
    paths = (Path(*module.split(".")[1:]) for module in found)
    files = (p / "__init__.py" if (PACKAGE / p).is_dir() else p.with_suffix(".py") for p in paths)
    return {file.as_posix() for file in files}


def _reporting_code(folder: Path) -> list[str]:
    """What the stage imports, with a study's sections and presets."""
    texts = " ".join(
        file.read_text("utf-8") for file in folder.glob("*.yaml") if file.stem != "dvc"
    )
    sections = re.findall(r"(rlrepro\.studies\.[\w.]*sections[\w.]*):", texts)
    files = files_imported_by(*(f"rlrepro.{module}" for module in REPORT_STAGE), *sections)
    studies = set(re.findall(r"rlrepro\.studies\.(\w+)", texts))
    presets = {f"studies/{study}/presets" for study in studies}
    return sorted({*REPORTING, *presets, *(f for f in files if not f.startswith(REPORTING))})


def _outputs(folder: str, names: str, indent: int = 8, *, cached: bool) -> str:
    """Outputs that DVC leaves in place for their stage to replace."""
    options = ("" if cached else "\n    cache: false") + "\n    persist: true"
    return _items([f"{folder}/{name}:{options}" for name in names.split()], indent)


def pipeline(target: Path) -> str:
    """The text of `target`, a path from the root."""
    installed = target == FOR_NEW_PROJECTS
    study = "" if installed else target.parent.name
    folder = Path("experiments", study).as_posix()
    params = {} if installed else read_mapping(ROOT / target.with_name("params.yaml"))
    file = f"{folder}/${{item}}.yaml"
    workdir = "\n      wdir: ../.." if study else ""
    defaults = f"{folder}/params.yaml:\n    - defaults" if study else "defaults"

    def watching(parts: list[str]) -> str:
        return NO_LINE if installed else f"{_items([LIBRARIES], 8)}\n{_code(*parts)}"

    text = TEMPLATES.select_template([f"{study}.yaml.j2", "stages.yaml.j2"]).render(
        installed=installed,
        study=study,
        filmed=True,
        compress=params.get("defaults", {}).get("compress", False),
        rlrepro="python -m rlrepro" if installed else "python src rlrepro",
        file=file,
        planning_code=watching(_planning_code()),
        reporting_code=watching(_reporting_code(ROOT / folder)),
        versions=NO_LINE if installed else _items([f"{VERSIONS}:"], 8),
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
