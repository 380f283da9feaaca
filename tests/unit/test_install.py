"""tools/install.py, with the real pip and uv, on folders of empty wheels."""

import os
import runpy
import shutil
import subprocess
import sys
import zipfile

import pytest

from toy_runs import ROOT

script = runpy.run_path(str(ROOT / "tools" / "install.py"))


def wheel(folder, name, version):
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(file, "w") as archive:
        about = f"{name}-{version}.dist-info"
        archive.writestr(
            f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        archive.writestr(
            f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        archive.writestr(f"{about}/RECORD", "")
    return file


@pytest.fixture
def configure(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    return (tmp_path / "pip.conf").write_text


def test_pips_settings_rank_as_pip_ranks_them(configure, monkeypatch):
    configure(
        "[install]\nretries = 2\ntimeout = 7.0\n[global]\nretries = 1\ncert = global\n"
        "find-links =\n  a\n  b\n[download]\nproxy = other\n"
    )
    monkeypatch.setenv("PIP_CERT", "it's mine")
    monkeypatch.setenv("PIP_QUIET", "1")
    settings = script["pip_settings"](sys.executable)
    variables = script["uv_variables"](settings)
    names = ("UV_HTTP_RETRIES", "UV_HTTP_TIMEOUT", "SSL_CERT_FILE", "UV_FIND_LINKS")
    assert [variables[name] for name in names] == ["2", "7", "it's mine", "a,b"]
    assert "proxy" not in settings


@pytest.mark.parametrize("offered", [True, False])
def test_uv_takes_torch_from_pips_sources_and_the_cpu_build_if_they_have_one(
    configure, tmp_path, capsys, offered
):
    file = wheel(tmp_path / "index" / "torch", "torch", "9.0")
    (file.parent / "index.html").write_text(f'<a href="{file.name}">{file.name}</a>')
    wheel(tmp_path / "links", "torch", "9.0+cpu" if offered else "8.0+cpu")
    settings = {"index-url": (tmp_path / "index").as_uri(), "find-links": str(tmp_path / "links")}
    uv = [shutil.which("uv"), "pip", "install", "--target", str(tmp_path / "target")]
    assert script["cpu_options"](uv, settings, "9.0") == []
    assert ("No CPU build" in capsys.readouterr().out) != offered

    def taken(wanted):
        command, variables = [*uv, "--dry-run", wanted], script["uv_variables"](settings)
        return subprocess.run(command, env=variables, capture_output=True, text=True).stderr

    assert taken("torch==9.0").endswith("torch==9.0+cpu\n" if offered else "torch==9.0\n")
    assert taken("torch===9.0").endswith("torch==9.0\n")  # as `--cuda` asks


@pytest.mark.long
def test_pips_constraints_hold_and_pip_installs_where_uv_cannot_obey(configure, tmp_path, capfd):
    links, home = tmp_path / "links", tmp_path / "venv"
    for release in [("torch", "9.0+cpu"), ("uv", script["pinned"]("uv")), ("a", "1"), ("a", "2")]:
        wheel(links, *release)
    (tmp_path / "mine.txt").write_text("a<2")
    (tmp_path / "lock.txt").write_text("b==1")
    settings = f"[global]\nfind-links = {links}\nconstraint = {tmp_path / 'mine.txt'}\n"
    configure(f"{settings}no-index = true\n")
    assert script["install"](home, ["a"], "9.0") == 0
    said = capfd.readouterr().out
    assert "pip installs, since uv would not heed its no-index." in said
    assert "Successfully installed a-1 torch-9.0+cpu" in said

    shutil.copy(shutil.which("uv"), script["scripts_of"](home))
    configure(f"{settings}index-url = {links.as_uri()}\n")
    wanted = ["--reinstall", "-c", str(tmp_path / "lock.txt"), "a"]
    assert script["install"](home, wanted, "9.0") == 0
    assert "~ a==1" in capfd.readouterr().err


def test_every_library_has_a_lower_bound_and_none_of_a_researchers_is_pinned(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    bounds = runpy.run_path(str(ROOT / "tools" / "bounds.py"))
    assert bounds["lower_bounds"]()["torch"] == "2.11"
    assert [line for line in bounds["PROJECT"]["dependencies"] if "==" in line] == []
