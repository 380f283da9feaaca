"""What training and testing can do without."""

import os
import subprocess
import sys

from toy_runs import ALGORITHMS, SEARCH_PATH, write_experiment

UNUSED = ("dvc", "wandb", "plotly", "imageio", "imageio_ffmpeg", "fpdf", "uharfbuzz", "fontTools")
STAGES = """
import pathlib
from rlrepro.cli.run import run_stages
run_stages(["plan", "train", "evaluate"], pathlib.Path("toy.yaml"), workers=1)
"""


def test_training_and_testing_import_nothing_that_versions_uploads_films_or_prints(tmp_path):
    """Every process finds these modules in place of the libraries."""
    (hiding := tmp_path / "hiding" / "it-1.dist-info").mkdir(parents=True)
    for name in UNUSED:
        mark = tmp_path / f"{name}.imported"
        (hiding.parent / f"{name}.py").write_text(f"open({str(mark)!r}, 'w')\nraise ImportError")
    arms = {name: ALGORITHMS[name] for name in ("fused", "ppo")}
    write_experiment(tmp_path, arms, seeds=1, tracking={"wandb": "offline"})
    environ = os.environ | {"PYTHONPATH": f"{hiding.parent}{os.pathsep}{SEARCH_PATH}"}
    subprocess.run([sys.executable, "-c", STAGES], cwd=tmp_path, env=environ, check=True)
    assert (tmp_path / "results" / "toy" / "scores.csv").is_file()
    assert [file.stem for file in tmp_path.glob("*.imported")] == []
