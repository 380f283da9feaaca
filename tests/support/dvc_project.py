"""A tiny project under DVC, on this checkout's code."""

import json
import re

from own_project import ROOT, terminal

FILE = "experiments/speedometer.yaml"
EXPERIMENT = """\
hypotheses:
  - {claim: Seeing helps., treatment: on, control: off}
seeds: 2
inputs: [data.txt]
base:
  env: {id: "docking:Docking-v0", n_envs: 2}
  agent: AGENT
  steps: 512
  evaluation: {episodes: 2, validation_episodes: 1}
arms:
  on: {env: {kwargs: {speedometer: true}}}
  off: {env: {kwargs: {speedometer: false}}}
"""


def new_project(folder):
    shell = terminal(folder).exporting(PYTHONPATH=str(ROOT / "src"))
    shell("python", "-m", "rlrepro", "init", "project")
    return shell.cd("project")


def make_tiny(shell, agent):
    (shell.folder / FILE).write_text(EXPERIMENT.replace("AGENT", agent))
    (shell.folder / "data.txt").write_text("1\n")
    shell("python", "-m", "rlrepro", "add", FILE)
    return shell


def stages_run(output):
    return re.findall(r"Running stage '(\w+)@", output)


def read(shell, name):
    return json.loads((shell.folder / name).read_bytes())
