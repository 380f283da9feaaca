"""The source of earlier releases, from the repository's history."""

import os
import runpy
import subprocess
import sys

import pytest

from toy_runs import ROOT

COMMITS = {"0.1.0": "61c6435", "0.2.0": "51dd4e4"}
SUPPORT = [str(ROOT / "tests" / name) for name in ("support", "golden")]
needs_history = pytest.mark.skipif(
    subprocess.run(["git", "cat-file", "-e", "61c6435"], cwd=ROOT, capture_output=True).returncode,
    reason="needs the repository's history",
)


def source_of_release(release, tmp_path_factory):
    folder = tmp_path_factory.getbasetemp() / f"release-{release}"
    if not folder.exists():
        runpy.run_path(str(ROOT / "tools" / "goldens.py"))["extract_source"](
            COMMITS[release], folder
        )
    return folder / "src"


def python_of(source, folder, *arguments, status=0):
    environ = os.environ | {"PYTHONPATH": os.pathsep.join([str(source), *SUPPORT])}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environ, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
