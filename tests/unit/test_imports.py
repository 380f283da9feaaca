"""Import paths lead to their files, and nothing is imported on the way."""

import sys

import pytest

from rlrepro.experiments.imports import source_of
from rlrepro.planning.dependencies import Tracer


@pytest.mark.parametrize("path", ["lab.wind.gusts:blow", "lab.wind.gusts.blow"])
def test_a_module_is_found_through_folders_without_an_init_file(tmp_path, monkeypatch, path):
    file = tmp_path / "lab" / "wind" / "gusts.py"
    file.parent.mkdir(parents=True)
    file.write_text("raise SystemExit\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert source_of(path) == ("lab.wind.gusts", file)
    assert source_of("lab.wind:x") == ("lab.wind", file.parent)
    assert "lab" not in sys.modules


def test_a_module_with_a_hyphen_in_its_name_is_traced(tmp_path, monkeypatch):
    (tmp_path / "my-env.py").write_text("import gusts\n")
    (tmp_path / "gusts.py").write_text("")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert set(Tracer().trace(["my-env:make"]).modules) == {"my-env.py", "gusts.py"}
