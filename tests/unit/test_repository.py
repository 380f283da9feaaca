"""The repository stays small enough to clone in a moment."""

import subprocess

import pytest

from toy_runs import ROOT

LIMIT = 35_000_000  # bytes


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a checkout")
def test_tracked_files_take_at_most_35_mb():
    listed = subprocess.run(
        ["git", "ls-files", "-z"], cwd=ROOT, capture_output=True, check=True, text=True
    )
    names = [name for name in listed.stdout.split("\0") if (ROOT / name).is_file()]
    assert "pyproject.toml" in names
    sizes = {name: (ROOT / name).stat().st_size for name in names}
    largest = {name: sizes[name] for name in sorted(sizes, key=sizes.get, reverse=True)[:10]}
    assert sum(sizes.values()) <= LIMIT, f"see `compress` in docs/formats.md; largest: {largest}"
