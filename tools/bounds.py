"""Install other versions of the libraries than the lock's, in .nox/CASE, and test them.

python3.11 tools/bounds.py oldest    every lower bound of pyproject.toml
python3.12 tools/bounds.py gpu       torch 2.11 with NumPy 2.5, as GPU machines have them

Further arguments are pytest's, in place of a sample of the tests. torch is the build with CUDA.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from install import ROOT, every_extra, install, scripts_of

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
REQUIRED = sum(PROJECT["optional-dependencies"].values(), PROJECT["dependencies"])
GOLDENS = ("algorithms", "simulators")  # all on the fused engine
# With the goldens and the example, these import every module and use the extras.
SAMPLE = """
    src/rlrepro
    tests/experiment/test_cluster.py::test_a_worker_with_other_code_is_refused
    tests/integration/environments/test_atari.py::test_neither_way_gets_a_caution
    tests/integration/test_export_policy.py::test_the_card_has_every_seed_and_replaces_only_itself
    tests/integration/test_init.py
    tests/unit/analysis/test_suites.py
    tests/unit/logos
    tests/unit/readers
    tests/unit/report/test_pdf.py
    tests/unit/rocket/test_rocket_ratings.py
    tests/unit/trading
    tests/unit/tuning/test_searching.py
"""
EXAMPLE = ["experiments/cartpole.yaml", "seeds=2", "base.steps=1024", "--workers=1"]


def _name(requirement: str) -> str:
    return re.sub(r"[._]", "-", re.split(r"[^\w.-]", requirement)[0].lower())


def _release(version: str) -> str:
    return re.sub(r"(\.0)+$", "", version)


def lower_bounds() -> dict[str, str]:
    found = {_name(line): re.search(r"[>=]=([\w.]+)", line.partition(";")[0]) for line in REQUIRED}
    if unbounded := [name for name, bound in found.items() if not bound]:
        sys.exit(f"pyproject.toml gives no lower bound for {', '.join(unbounded)}.")
    return {name: bound[1] for name, bound in found.items() if bound}


def require_lowest(python: Path) -> None:
    """A bound that another library overrules would not be tested."""
    listed = json.loads(subprocess.check_output([python, "-m", "pip", "list", "--format=json"]))
    have = {_name(entry["name"]): entry["version"] for entry in listed}
    for name, bound in lower_bounds().items():
        if _release(have.get(name, bound)) != _release(bound):
            sys.exit(f"{name} cannot be older than {have[name]}; make that its bound.")


def main(case: str, *tests: str) -> None:
    folder, torch = ROOT / ".nox" / case, lower_bounds()["torch"]
    python = scripts_of(folder) / "python"
    variables = os.environ | {"PYTHONPATH": str(ROOT / "src"), "PYTHONDONTWRITEBYTECODE": ""}
    variables["PATH"] = os.pathsep.join([str(python.parent), os.environ["PATH"]])

    def run(*arguments: str | Path) -> None:
        if status := subprocess.call([python, *arguments], cwd=ROOT, env=variables):
            sys.exit(status)

    def add(*wanted: str) -> None:
        if status := install(folder, list(wanted), f"{_release(torch)}.0", cuda=True):
            sys.exit(status)

    shutil.rmtree(folder, ignore_errors=True)
    if case == "oldest":
        add("--resolution=lowest-direct", "-e", every_extra())
        require_lowest(python)
    else:
        add("numpy==2.5.*", "numba", "scipy", "pandas")
        run("tools/check_gpu.py", "--fetch", folder / "wheels")
        run("tools/check_gpu.py", "--wheels", folder / "wheels")
        add("numpy==2.5.*", "-e", every_extra())
    run("-m", "rlrepro", "run", *EXAMPLE, "--out", folder / "example")
    run("tools/certify.py", "--check", *GOLDENS)
    run("-m", "pytest", *(tests or SAMPLE.split()))


if __name__ == "__main__":
    if sys.argv[1:2] not in (["oldest"], ["gpu"]):
        sys.exit(__doc__)
    main(*sys.argv[1:])
