"""Results that the studies' first environments gave, as the releases committed them."""

import io
import subprocess
import tarfile

import pytest

import rlrepro
from releases import COMMITS, needs_history
from rlrepro.cli.verify import plan_to_verify
from toy_runs import ROOT


@needs_history
@pytest.mark.parametrize(
    ("release", "name", "environment"),
    [
        ("0.1.0", "trading-simulated", "Setups-v0"),
        ("0.2.0", "logos-geometric", "Logos-v0"),
        ("0.2.0", "rocket", "Rocket-v0"),
    ],
)
def test_they_load_and_verify_names_the_release_that_they_need(
    tmp_path, release, name, environment
):
    command = ["git", "archive", COMMITS[release], f"results/{name}"]
    packed = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(tmp_path, filter="data")
    assert rlrepro.load_results(tmp_path / "results" / name).scores["return"].notna().all()
    with pytest.raises(rlrepro.InputError, match=rf"with {environment},.*install rlrepro 0\.2\.0"):
        plan_to_verify(tmp_path / f"{name}.yaml", (), tmp_path)
