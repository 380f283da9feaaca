"""A user's terminal, and rlrepro installed for it."""

import os
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).parents[2]
_PACKAGED = ("LICENSE", "README.md", "pyproject.toml")
_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}


@dataclass(frozen=True)
class Terminal:
    folder: Path
    variables: dict

    def __call__(self, program, *arguments, status=0):
        done = subprocess.run(
            [shutil.which(program, path=self.variables["PATH"]), *map(str, arguments)],
            cwd=self.folder,
            env=self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    def cd(self, folder):
        return replace(self, folder=self.folder / folder)

    def exporting(self, **variables):
        return replace(self, variables=self.variables | variables)

    def edit(self, name, old, new):
        file = self.folder / name
        assert old in file.read_text(encoding="utf-8")
        file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")

    def commit(self):
        self("git", "add", "-A")
        self("git", "commit", "-qm", "Save")


def terminal(folder):
    """In `folder`, with this Python's programs, and nothing that leads to this checkout."""
    ours = ("PYTHONPATH", "RLREPRO_HOME", "DVC_", "WANDB_", "GIT_DIR", "GIT_INDEX", "GIT_WORK")
    variables = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
    variables["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), variables["PATH"]])
    variables["DVC_SITE_CACHE_DIR"] = str(folder / "dvc-site-cache")
    return Terminal(folder, variables | _GIT | {"DVC_NO_ANALYTICS": "1"})


def copy_source(folder):
    """What a clone holds of the package, uncommitted edits included."""
    clutter = shutil.ignore_patterns("__pycache__", "*.egg-info")
    shutil.copytree(ROOT / "src", folder / "src", ignore=clutter)
    for name in _PACKAGED:
        shutil.copy(ROOT / name, folder)
    return folder


def installed(folder, route, clean=False):
    """A terminal whose new virtual environment has rlrepro from a `wheel` or from `git`.

    A `clean` one downloads every library. Otherwise it borrows those of this Python.
    """
    shell, source, home = terminal(folder), copy_source(folder / "source"), folder / "venv"
    offline = [] if clean else ["--no-index", "--no-build-isolation"]
    if route == "wheel":
        shell("python", "-m", "pip", "wheel", "--no-deps", *offline, "--wheel-dir", ".", source)
        [wanted] = folder.glob("rlrepro-*.whl")
    else:
        shell.cd(source)("git", "init", "-q")
        shell.cd(source).commit()
        wanted = f"git+{source.as_uri()}"
    shell(sys.executable, "-m", "venv", *([] if clean else ["--without-pip"]), home)
    paths = sysconfig.get_paths("venv", {"base": str(home)})
    shell = shell.exporting(PATH=os.pathsep.join([paths["scripts"], shell.variables["PATH"]]))
    if clean:
        options = ["--constraint", ROOT / "requirements" / "constraints.txt"]
    else:
        Path(paths["purelib"], "libraries.pth").write_text(sysconfig.get_path("purelib"))
        options = [*offline, "--no-deps", "--ignore-installed"]
    shell("python", "-m", "pip", "install", *options, wanted)
    source.rename(folder / "source-moved-away")
    return shell
