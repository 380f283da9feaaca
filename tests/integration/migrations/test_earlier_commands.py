"""Commands that release 0.2.0 ran. It needs the git history."""

import pytest

from own_project import ROOT, terminal
from releases import needs_history, source_of_release
from rlrepro.files import read_json, read_rows

TOKEN = "Zq7planted0token"
TRAINER = """\
import os, sys
print(os.environ["LAB_TOKEN"])
open(sys.argv[1] + "/monitor.csv", "w").write('#{"t_start": 0}\\nr,l,t\\n1,10,1\\n2,10,2\\n')
"""
EXPERIMENT = f"""\
seeds: 2
tracking: {{wandb: disabled}}
base: {{env: {{id: CartPole-v1}}, steps: 20}}
arms:
  own:
    agent:
      algorithm: command
      command: [python, trainer.py, "{{folder}}"]
      variables: {{MODE: quick, LAB_TOKEN: {TOKEN}}}
"""


@pytest.mark.long
@needs_history
def test_its_results_open_and_its_runs_are_kept_once_the_token_has_moved(
    tmp_path, tmp_path_factory
):
    released = source_of_release("0.2.0", tmp_path_factory)
    (tmp_path / "trainer.py").write_text(TRAINER)
    (tmp_path / "e.yaml").write_text(EXPERIMENT)
    rlrepro = ("python", "-m", "rlrepro")
    terminal(tmp_path).exporting(PYTHONPATH=str(released))(*rlrepro, "run", "e.yaml", "--workers=1")

    def holding(*folders):
        files = (file for name in folders for file in (tmp_path / name).rglob("*.*"))
        return {file.name for file in files if TOKEN.encode() in file.read_bytes()}

    assert holding("runs", "results") == {"experiment.json", "output.txt", "run.json"}
    shell = terminal(tmp_path).exporting(PYTHONPATH=str(ROOT / "src"))
    assert "`secrets: [LAB_TOKEN]`" in shell(*rlrepro, "run", "e.yaml", status=2)
    shell.edit("e.yaml", f", LAB_TOKEN: {TOKEN}}}\n", "}\nsecrets: [LAB_TOKEN]\n")
    shell = shell.exporting(LAB_TOKEN="its successor")
    shell(*rlrepro, "report", "e.yaml")
    assert not holding("reports")
    assert "experiment.json:" in shell(*rlrepro, "export", "e.yaml", "--to=e.zip", status=2)
    assert "2 runs already stored, 0 to train" in shell(*rlrepro, "run", "e.yaml", "--workers=1")
    assert not holding("plans", "runs", "results", "reports", "receipts")


RESTARTING = """\
import sys
rows = "10,1\\n20,1\\n30,1\\n10,7\\n20,7\\n"
open(sys.argv[1] + "/progress.csv", "w").write("time/total_timesteps,rollout/ep_rew_mean\\n" + rows)
"""


@pytest.mark.long
@needs_history
def test_the_log_of_a_program_that_restarted_is_read_again(tmp_path, tmp_path_factory):
    (tmp_path / "trainer.py").write_text(RESTARTING)
    (tmp_path / "e.yaml").write_text(EXPERIMENT.replace(f", LAB_TOKEN: {TOKEN}", ""))
    train = ("python", "-m", "rlrepro", "train", "e.yaml", "seeds=1", "--workers=1")
    run = tmp_path / "runs/e/own/0"
    released = source_of_release("0.2.0", tmp_path_factory)
    terminal(tmp_path).exporting(PYTHONPATH=str(released))(*train)
    assert read_json(run / "run.json")["steps"] == 30
    output = terminal(tmp_path).exporting(PYTHONPATH=str(ROOT / "src"))(*train)
    assert "1 runs already stored, 0 to train" in output
    assert [(r["step"], r["return"]) for r in read_rows(run / "episodes.jsonl")] == [
        (10, 7),
        (20, 7),
    ]
