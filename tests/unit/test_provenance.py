"""What the store records of the circumstances of a run."""

from rlrepro.store.provenance import origin


def test_of_two_installs_of_a_library_the_imported_one_is_recorded(tmp_path, monkeypatch):
    for version in ("1.0", "2.0"):  # the last comes first on the path
        (about := tmp_path / version / f"twice-{version}.dist-info").mkdir(parents=True)
        (about / "METADATA").write_text(f"Name: twice\nVersion: {version}\n")
        monkeypatch.syspath_prepend(about.parent)
    assert origin("a commit")["libraries"]["twice"] == "2.0"
