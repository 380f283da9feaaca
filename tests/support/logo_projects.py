"""A logo study in miniature, on a user's folder of images."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from logo_samples import write_folder

PIPELINE = Path(__file__).parents[2] / "experiments" / "logos"
SMALL = [
    "seeds=1",
    "base.episodes=64",
    "base.agent={engine: sb3, n_epochs: 1, n_steps: 4}",
    "base.evaluation.episodes=8",
    "base.evaluation.every_episodes=32",
    "base.evaluation.validation_episodes=2",
    "tracking={wandb: disabled, tensorboard: false}",
]


@contextmanager
def own_project(folder):
    """Works in `folder`, with a copy of the pipeline set to own images. Gives its params.yaml."""
    pipeline = shutil.copytree(PIPELINE, folder / "experiments" / "logos")
    params = pipeline / "params.yaml"
    params.write_text(params.read_text().replace("own: false", "own: true"))
    write_folder(pipeline / "images")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("RLREPRO_HOME", str(folder / ".rlrepro"))
        yield params
