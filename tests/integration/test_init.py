"""`rlrepro init`."""

import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from own_project import ROOT, terminal
from rlrepro.cli import commands
from rlrepro.cli.init import FILES, PLOT, TEMPLATES, create_project
from rlrepro.errors import InputError
from rlrepro.planning import requirements


def own_files(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file: file.read_bytes() for file in files if ".git" not in file.parts}


@pytest.fixture(autouse=True)
def _site_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path_factory.mktemp("dvc")))


def test_a_new_project_has_a_pipeline_and_reports_nothing_home(tmp_path):
    from dvc.repo import Repo

    folder = tmp_path / "a new" / "projèt"
    create_project(folder)
    assert (folder / ".git").is_dir()
    with Repo(str(folder)) as repo:
        assert repo.config["core"]["analytics"] is False
        assert repo.config["core"]["check_update"] is False
        assert "report@speedometer" in [stage.name for stage in repo.index.stages]
    if sys.platform != "win32":  # which has no hadolint
        subprocess.run(["hadolint", folder / "Dockerfile"], check=True)


@pytest.mark.parametrize(
    "file", [ROOT / "Dockerfile", TEMPLATES / "Dockerfile.in"], ids=["ours", "init"]
)
def test_a_dockerfile_needs_no_buildkit(file):
    only_in_buildkit = r"(?m)^RUN --|^(COPY|ADD) .*--(chmod|link|parents|exclude)|<<|syntax="
    assert re.search(only_in_buildkit, file.read_text(encoding="utf-8")) is None


def test_only_what_every_platform_needs_is_pinned(monkeypatch):
    needs = {
        "rlrepro": ["torch>=2.11", "gymnasium[box2d]", 'pytest; extra == "dev"'],
        "torch": ["sympy", 'cuda-toolkit[cublas]; platform_system == "Linux"'],
        "cuda-toolkit": ['nvidia-cublas; sys_platform == "linux" and extra == "cublas"'],
        "nvidia-cublas": ["nvidia-nvrtc"],
        "gymnasium": ['box2d; python_version < "3.14" and extra == "box2d"'],
        "sympy": ['backport; python_version < "3.12"', 'pexpect; os_name == "posix"'],
        **dict.fromkeys(["pytest", "nvidia-nvrtc", "box2d", "backport", "pexpect"]),
    }
    present = {name: SimpleNamespace(version="1+cu130", requires=needs[name]) for name in needs}
    monkeypatch.setattr(requirements, "installed", lambda: present)
    assert requirements.frozen() == ["box2d==1", "gymnasium==1", "sympy==1", "torch==1"]


def test_a_container_gets_the_server_of_a_key_along_with_it(tmp_path, monkeypatch, capsys):
    def told():
        commands.secrets()
        return set(capsys.readouterr().out.split())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WANDB_CONFIG_DIR", str(tmp_path))
    monkeypatch.delenv("WANDB_BASE_URL", raising=False)
    assert {"WANDB_BASE_URL", "WANDB_MODE", "RLREPRO_RUNS_PER_GPU"} <= told()
    (tmp_path / "settings").write_text("[default]\nbase_url = http://localhost:1\n")
    assert "WANDB_BASE_URL=http://localhost:1" in told()
    monkeypatch.setenv("WANDB_BASE_URL", "http://localhost:2")
    assert [line for line in told() if "BASE_URL" in line] == ["WANDB_BASE_URL"]


def test_files_that_exist_are_kept_and_named(tmp_path, caplog):
    for name in FILES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("# mine\n")
    create_project(tmp_path)
    assert {(tmp_path / name).read_text() for name in FILES} == {"# mine\n"}
    assert f"Kept {tmp_path / 'dvc.yaml'}. Take what it lacks" in caplog.text


def test_a_second_init_changes_nothing(tmp_path):
    create_project(tmp_path)
    before = own_files(tmp_path)
    create_project(tmp_path)
    assert own_files(tmp_path) == before


@pytest.mark.parametrize("ignored", [False, True])
def test_a_folder_joins_the_enclosing_repository_unless_that_ignores_it(tmp_path, ignored):
    terminal(tmp_path)("git", "init", "-q")
    (tmp_path / ".gitignore").write_text("inner/\n" if ignored else "")
    create_project(tmp_path / "inner")
    assert (tmp_path / "inner" / ".git").exists() == ignored
    assert (tmp_path / "inner" / ".dvc" / "config").exists()


def test_a_file_in_the_way_is_refused(tmp_path):
    (tmp_path / "taken").write_text("mine")
    with pytest.raises(InputError, match="name another folder"):
        create_project(tmp_path / "taken")
    assert (tmp_path / "taken").read_text() == "mine"


def test_projects_get_this_repositorys_plot_and_ignore_the_same_outputs():
    def outputs(file: Path):
        return file.read_text().partition("# Held by DVC\n")[2].split("\n\n")[0].split()

    assert (TEMPLATES / PLOT.name).read_bytes() == (ROOT / PLOT).read_bytes()
    assert "/runs/" in outputs(TEMPLATES / "gitignore.in")
    assert set(outputs(TEMPLATES / "gitignore.in")) <= set(outputs(ROOT / ".gitignore"))
