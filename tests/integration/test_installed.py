"""rlrepro installed outside this checkout, and the tutorial followed as it is written."""

import json
import re
import shlex
from importlib.metadata import version

import pytest

from own_project import ROOT, installed

pytestmark = pytest.mark.long
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
WITH_A_PRESET = """\
seeds: 1
base:
  use: {agent: ppo-lander}
  env: {id: LunarLander-v3}
  steps: 2048
  evaluation: {episodes: 1, validation_episodes: 0}
arms:
  only: {}
"""


def files_in(package):
    names = (file.relative_to(package) for file in package.rglob("*") if file.is_file())
    return {name for name in names if "__pycache__" not in name.parts}


def assert_whole_package_is_installed(shell):
    [package] = (shell.folder / "venv").rglob("site-packages/rlrepro")
    assert str(package) in shell("python", "-c", "import rlrepro; print(rlrepro.__file__)")
    assert files_in(package) == files_in(ROOT / "src" / "rlrepro")


def follow(shell, page):
    """Save each titled block, run each command, and look for each text block in their output."""
    output = ""
    for language, title, content in BLOCK.findall(page):
        if title:
            (shell.folder / title).write_text(content, encoding="utf-8")
        elif language == "text":
            assert content.strip() in output
        else:
            assert language == "sh"
            output = ""
            for program, *arguments in map(shlex.split, content.splitlines()):
                if program == "cd":
                    shell = shell.cd(*arguments)
                else:
                    output += shell(program, *arguments)
    return shell, output


def test_the_tutorial_leads_from_a_wheel_to_a_verdict(tmp_path):
    shell = installed(tmp_path, "wheel")
    assert_whole_package_is_installed(shell)

    shell, last = follow(shell, (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8"))

    report = shell.folder / "reports" / "peak-price"
    summary = json.loads((report / "summary.json").read_bytes())
    assert [hypothesis["verdict"] for hypothesis in summary["hypotheses"]] == ["supported"]
    assert [target["met"] for target in summary["targets"]] == [True]
    assert "more cleverly than a thermostat" in (report / "index.html").read_text(encoding="utf-8")
    assert 0 < float(last.removeprefix("Two days cost ")) < 5
    assert shell("git", "status", "--short") == "?? use_agent.py\n"
    again = shell("dvc", "repro", "report@peak-price")
    assert re.findall("Running stage '(.+)'", again) == ["plan@peak-price"]  # it always runs
    pins = (shell.folder / "requirements.txt").read_text().splitlines()
    assert {f"{n}=={version(n).partition('+')[0]}" for n in ("torch", "numpy")} <= set(pins)
    assert any(pin.startswith("box2d==") for pin in pins)  # needed through Gymnasium's extra
    assert not any(pin.startswith(("pytest", "rlrepro")) for pin in pins)


def test_an_install_from_a_git_url_has_its_presets_and_templates(tmp_path):
    shell = installed(tmp_path, "git")
    assert_whole_package_is_installed(shell)
    (tmp_path / "lander.yaml").write_text(WITH_A_PRESET)
    shell("rlrepro", "plan", "lander.yaml")
    plan = json.loads((tmp_path / "plans" / "lander" / "train.json").read_bytes())
    assert plan["arms"]["only"]["settings"]["agent"]["gamma"] == 0.995


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_run_works_in_a_clean_environment_without_the_extras(tmp_path, route):
    shell = installed(tmp_path, route, clean=True)
    assert "pytest==" not in shell("python", "-m", "pip", "freeze")
    (tmp_path / "lander.yaml").write_text(WITH_A_PRESET)
    shell("rlrepro", "run", "lander.yaml")
    assert (tmp_path / "reports" / "lander" / "videos" / "only.mp4").stat().st_size > 1000
    shell("rlrepro", "init", "project")
    assert "match requirements.txt" in shell.cd("project")("rlrepro", "doctor")
