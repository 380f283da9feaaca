from pathlib import Path

import pytest

from rlrepro.reports.regenerating import regenerating_command

ROOT = Path(__file__).parents[3]


def test_the_command_leads_to_the_file_and_the_outputs_without_an_absolute_path(
    tmp_path, monkeypatch
):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    file, overrides = tmp_path / "my files/e.yaml", ["seeds=3", "tracking.wandb=online"]
    expected = "rlrepro run '../my files/e.yaml' seeds=3"
    assert regenerating_command("run", file, overrides, tmp_path / "scratch") == expected
    assert regenerating_command("run", file, overrides, Path("week1")) == f"{expected} --out week1"


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("trading/trading-parts", "dvc repro experiments/trading/dvc.yaml:report@trading-parts"),
        ("lander-tuned", "rlrepro run experiments/lander-tuned.yaml"),
    ],
)
def test_a_study_with_stages_of_its_own_is_made_by_its_pipeline(file, command, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert regenerating_command("run", Path(f"experiments/{file}.yaml"), [], Path()) == command
