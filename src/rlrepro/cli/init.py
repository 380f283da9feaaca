"""A new project, from the templates."""

import logging
import shlex
import shutil
import subprocess
from pathlib import Path

from rlrepro.errors import InputError, RunError
from rlrepro.planning.requirements import frozen
from rlrepro.store.provenance import git

log = logging.getLogger(__name__)
TEMPLATES = Path(__file__).parents[1] / "templates"
# Stored under other names, so that git, DVC and packaging do not act on the templates themselves.
FILES = {
    ".dockerignore": "dockerignore.in",
    ".dvcignore": "dvcignore.in",
    ".gitattributes": "gitattributes.in",
    ".github/workflows/check.yml": "check.yml.in",
    ".gitignore": "gitignore.in",
    "Dockerfile": "Dockerfile.in",
    "README.md": "README.md.in",
    "docking.py": "docking.py",
    "dvc.yaml": "dvc.yaml.in",
    "experiments/speedometer.yaml": "speedometer.yaml",
    "noxfile.py": "noxfile.py.in",
    "params.yaml": "params.yaml.in",
    "requirements.txt": "requirements.txt.in",
}
PLOT = Path(".dvc/plots/by_arm.json")


def _write_new(file: Path, template: Path) -> None:
    text = template.read_text(encoding="utf-8")
    if file.name == "requirements.txt":
        text += "".join(f"{line}\n" for line in frozen())
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("xb") as new:
            new.write(text.encode())
        log.info("Created %s", file)
    except FileExistsError:
        if file.is_file() and file.read_bytes() == text.encode():
            log.info("Kept %s", file)
        else:
            log.warning("Kept %s. Take what it lacks from %s", file, template)


def _start_git(folder: Path) -> None:
    """A folder that an enclosing repository tracks stays part of that repository."""
    inside = git(folder, "rev-parse", "--show-toplevel") is not None
    if inside and git(folder, "check-ignore", "dvc.yaml") is None:
        return
    done = subprocess.run(["git", "init", "--quiet"], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RunError(f"{folder}: git init failed: {done.stderr.strip()}")


def _start_dvc(folder: Path) -> None:
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    if (folder / ".dvc").exists():
        return
    try:
        repo = Repo.init(str(folder), subdir=not (folder / ".git").exists())
    except DvcException as error:
        raise RunError(f"{folder}: dvc init failed: {error}") from error
    with repo, repo.config.edit() as config:
        config["core"].update(analytics=False, check_update=False)


def create_project(folder: Path) -> None:
    if shutil.which("git") is None:
        raise RunError("git is not installed, and DVC needs it; `rlrepro run` works without both")
    try:
        (folder / "experiments").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}; name another folder") from None
    for name, template in FILES.items():
        _write_new(folder / name, TEMPLATES / template)
    _start_git(folder)
    _start_dvc(folder)
    _write_new(folder / PLOT, TEMPLATES / PLOT.name)
    enter = "" if folder.resolve() == Path.cwd() else f"  cd {shlex.quote(str(folder))}\n"
    log.info('\nNext:\n%s  git add -A\n  git commit -m "Start"\n  dvc repro', enter)
