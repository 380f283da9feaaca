"""The checks. They run in the current environment, which `make install` builds from the lock."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import nox

nox.options.default_venv_backend = "none"

# Tests run side by side on all cores, so each keeps to one thread.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
OWN_CODE = {"PYTHONPATH": "src"}


@nox.session
def ruff(session: nox.Session) -> None:
    """Lint, and check the formatting."""
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")


@nox.session
def mypy(session: nox.Session) -> None:
    """Check the types of src."""
    session.run("mypy")


@nox.session(name="import-linter")
def import_linter(session: nox.Session) -> None:
    """Check that imports point one way."""
    session.run("lint-imports", "--no-cache", "--no-logo", env=OWN_CODE)


@nox.session
def hadolint(session: nox.Session) -> None:
    """Lint the Dockerfile."""
    if sys.platform == "win32":
        session.skip("hadolint has no wheel for Windows")
    session.run("hadolint", "Dockerfile")


@nox.session
def certified(session: nox.Session) -> None:
    """Refuse source that has not been certified against the goldens."""
    session.run("python", "tools/certify.py", "--status", env=OWN_CODE)


@nox.session(default=False)
def certify(session: nox.Session) -> None:
    """Replay the goldens that an edit bears on and certify it, or say which version to raise."""
    session.run("python", "tools/certify.py", *session.posargs, env=OWN_CODE)


@nox.session
def pytest(session: nox.Session) -> None:
    """Run the tests that are marked neither long nor slow."""
    _in_parallel(session, "not long and not slow")


@nox.session(default=False)
def long(session: nox.Session) -> None:
    """Run the tests that are marked long: whole studies, installs and DVC pipelines."""
    _in_parallel(session, "long and not slow")


def _in_parallel(session: nox.Session, marks: str) -> None:
    session.run("python", "src", "rlrepro.studies.rocket", "meshes")
    # By file, so that a module's trained runs are made once.
    parallel = ["--numprocesses", "logical", "--dist", "loadfile"]
    # Tests start many processes, and each would otherwise compile rlrepro's source anew.
    env = {**ONE_THREAD, "PYTHONDONTWRITEBYTECODE": None}
    with tempfile.TemporaryDirectory(dir=_memory_folder(), ignore_cleanup_errors=True) as scratch:
        files = f"--basetemp={scratch}"
        session.run("pytest", "-m", marks, *parallel, files, *session.posargs, env=env)


def _memory_folder() -> Path | None:
    """Tests force tens of thousands of files to the disk, at up to 10 ms each."""
    folder = Path("/dev/shm")
    if not folder.is_dir() or os.statvfs(folder).f_flag & os.ST_NOEXEC:
        return None
    return folder if shutil.disk_usage(folder).free > 8e9 else None


@nox.session(default=False)
def generate(session: nox.Session) -> None:
    """Rewrite docs/settings.md, docs/commands.md and every dvc.yaml, and freeze new defaults."""
    for script in ("settings_reference", "commands_reference", "pipelines", "frozen_defaults"):
        session.run("python", f"tools/{script}.py", env=OWN_CODE)


@nox.session(default=False)
def slow(session: nox.Session) -> None:
    """Run the tests that are marked slow."""
    session.run("pytest", "-m", "slow", *session.posargs, env=ONE_THREAD)


@nox.session(default=False)
def faults(session: nox.Session) -> None:
    """Kill every stage at seeded moments, over 200 times, and compare with unbroken runs."""
    session.run(
        "pytest",
        "-m",
        "slow",
        *(f"tests/experiment/test_{name}.py" for name in ("faults", "sequences")),
        *session.posargs,
    )


@nox.session(default=False)
def bench(session: nox.Session) -> None:
    """Run the scripts in benchmarks/: all, or those named, as in `nox -s bench -- speed`."""
    folder = Path("benchmarks")
    named = [folder / f"{name}.py" for name in session.posargs]
    for script in named or sorted(folder.glob("[!_]*.py")):
        session.run("python", str(script))


@nox.session(default=False)
def wheels(session: nox.Session) -> None:
    """Check that the lock has wheels for Linux, macOS and Windows. Asks the package index."""
    session.run("python", "tools/wheels.py")


@nox.session(default=False)
@nox.parametrize(
    ("interpreter", "case"),
    [nox.param("python3.11", "oldest", id="oldest"), nox.param("python3.12", "gpu", id="gpu")],
)
def bounds(session: nox.Session, interpreter: str, case: str) -> None:
    """Test the oldest libraries that are allowed, and torch 2.11 with NumPy 2.5. Downloads them."""
    session.run(interpreter, "tools/bounds.py", case, *session.posargs, env=ONE_THREAD)


@nox.session(default=False)
def zoo(session: nox.Session) -> None:
    """Import every entry of RL Baselines3 Zoo for our five algorithms. Asks the package index."""
    session.run("python", "tools/zoo_entries.py")


@nox.session(default=False)
def container(session: nox.Session) -> None:
    """Build the Dockerfile, train in the image, and compare the weights with the host's."""
    session.run("python", "tools/container.py", *session.posargs)


@nox.session(default=False)
def fresh(session: nox.Session) -> None:
    """Fail if a committed result is older than its code or settings. Needs no trained runs."""
    session.run("python", "tools/refresh.py", "--check", *session.posargs, env=OWN_CODE)


@nox.session(default=False)
def refresh(session: nox.Session) -> None:
    """Certify, then update the locks and reports of all pipelines, or of those named."""
    session.run("python", "tools/certify.py", env=OWN_CODE)
    session.run("python", "tools/pipelines.py", env=OWN_CODE)
    session.run("python", "tools/refresh.py", *session.posargs, env=OWN_CODE)
