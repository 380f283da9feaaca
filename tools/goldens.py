"""Run the golden experiments with the code of any commit, as a user does, and digest their bits."""

import csv
import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

ROOT = Path(__file__).resolve().parents[1]
GOLDEN = ROOT / "tests" / "golden"
# Release 0.1.0 scored these over the steps that a run took, which is not the declared budget.
OVER_THE_BUDGET = ("auc", "steps_to_threshold")

Golden = dict[str, Any]


def extract_source(commit: str, folder: Path) -> Path:
    """The `src` folder of `commit`, written under `folder`."""
    done = subprocess.run(["git", "archive", commit, "src"], cwd=ROOT, capture_output=True)
    if done.returncode:
        sys.exit(f"commit {commit} is not in this clone; fetch the whole history")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder / "src"


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _rows(table: Path, arm: str, left_out: tuple[str, ...] = ()) -> list[dict[str, str]]:
    """Without empty cells, which depend on the columns that other arms bring."""
    with table.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["arm"] == arm]
    return [{k: cell for k, cell in row.items() if cell and k not in left_out} for row in rows]


def _bits(out: Path, name: str, arm: str) -> Golden:
    [run] = (out / "runs" / name / arm).iterdir()
    record, results = json.loads((run / "run.json").read_bytes()), out / "results" / name
    # A model.zip holds pickles, whose bytes differ between Pythons. Its weights are digested.
    logs = {file: bits for file, bits in record["files"].items() if not file.endswith(".zip")}
    [scores] = _rows(results / "scores.csv", arm)
    left_out = OVER_THE_BUDGET if record["status"] != "finished" else ()
    if scores.get("reached_threshold") == "0":
        left_out += ("steps_to_threshold",)
    return {
        "weights": record["weights"],
        "logs": digest([logs, _rows(results / "runs.csv", arm)]),
        "scores": digest([_rows(results / f"{t}.csv", arm, left_out) for t in ("test", "scores")]),
    }


def run_command(source: Path, out: Path, *words: object, tries: int = 1) -> None:
    """`rlrepro WORDS` in the folder `out`, with the code of `source`."""
    search = os.pathsep.join(map(str, (source, GOLDEN, ROOT / "tests" / "support")))
    environ = {k: v for k, v in os.environ.items() if k not in ("RLREPRO_HOME", "DVC_ROOT")}
    command = [sys.executable, "-m", "rlrepro", *map(str, words)]
    for _ in range(tries):
        done = subprocess.run(
            command, cwd=out, env=environ | {"PYTHONPATH": search}, capture_output=True
        )
        if not done.returncode:
            return
    sys.exit((done.stdout + done.stderr).decode(errors="replace"))


def run_goldens(source: Path, file: Path, names: Sequence[str], workers: int) -> dict[str, Golden]:
    """The bits of these arms of `file`, with the behaviour versions that `source` gives them."""
    written = YAML(typ="safe").load(file)
    with tempfile.TemporaryDirectory() as scratch:
        out, chosen = Path(scratch), Path(scratch, file.name)
        arms = {name: arm for name, arm in written["arms"].items() if name in names}
        chosen.write_text(json.dumps(written | {"arms": arms}))
        # Some runs fail once, so that the next command resumes them.
        run_command(source, out, "train", chosen, "--workers", workers, tries=2)
        run_command(source, out, "evaluate", chosen, "--workers", workers)
        about = json.loads((out / "results" / file.stem / "experiment.json").read_bytes())
        return {
            arm: _bits(out, file.stem, arm) | {"behaviour": entry.get("behaviour", {})}
            for arm, entry in about["arms"].items()
        }
