import bz2
import gzip
import lzma
import tarfile

import numpy as np
import pytest

from rlrepro.errors import InputError
from rlrepro.experiments.schema import Experiment
from rlrepro.reports.export.anonymity import Identity
from rlrepro.reports.export.inspection import refuse_names, refuse_secrets
from rlrepro.reports.export.project import EXPORTED

AUTHORS = Identity(frozenset({"Max Weber", "weberlab/walks"}), frozenset({"Max", "Weber", "max"}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("by MAX  WEBER <m.w+rl@uni-x.ac.uk>", "by anonymous <anonymous>"),
        ("(https://github.com/someone/repo)", "(https://anonymous.invalid)"),
        ("git@gitlab.uni-x.de:lab/walks.git", "https://anonymous.invalid"),
        ("https://uni-x.de/~weber/notes", "https://anonymous.invalid"),
        ("see /home/mw/acme/prices.csv, too", "see anonymous, too"),
        (r"in C:\Users\mw\walks", "in anonymous"),
        ("Copyright (c) 2026 Ann O'Neil, Acme", "Copyright anonymous"),
        ("Weber's idea", "anonymous's idea"),
    ],
)
def test_prose_loses_names_addresses_remotes_and_paths(text, expected):
    assert AUTHORS.prose(text) == expected


@pytest.mark.parametrize(
    "text", ["https://arxiv.org/abs/1707.06347", "ALE/Pong-v5", "a / b/c", "#!/usr/bin/env python"]
)
def test_what_names_no_one_stays(text):
    assert AUTHORS.prose(text) == text


@pytest.mark.parametrize(
    ("name", "content", "found"),
    [
        ("env.py", "x = 1\n# by max  weber", "env.py:2: max  weber"),
        ("env.py", "import max_weber", "env.py:1: max_weber"),
        ("env.py", "TO = 'ann@uni-x.de'", "env.py:1: ann@uni-x.de"),
        ("env.py", '__author__ = "Ann Lee"', "env.py:1: Ann Lee"),
        ("env.py", "# Copyright (c) 2026 Ann Lee", "env.py:1: Ann Lee"),
        ("run.sh", "cd /home/mw/walks", "run.sh:1: /home/mw/walks"),
        ("a.csv", "url\nhttps://uni-x.de/~weber/a", "a.csv:2: https://uni-x.de/~weber/a"),
        ("a.csv", "Max Weber,1".encode("utf-16"), "a.csv:1: Max Weber"),
        ("Max Weber.csv", "1", "Max Weber.csv:0: Max Weber"),
    ],
)
def test_a_full_name_or_an_address_stops_the_export_unless_it_is_allowed(name, content, found):
    with pytest.raises(InputError) as caught:
        refuse_names({name: content}, AUTHORS, ())
    assert f"  {found}\n" in str(caught.value)
    for allowed in (name, *found.split(": ")):
        refuse_names({name: content}, AUTHORS, [allowed])


@pytest.mark.parametrize(("suffix", "packer"), [("bz2", bz2), ("gz", gzip), ("xz", lzma)])
def test_a_name_is_found_inside_a_compressed_table(tmp_path, suffix, packer):
    (file := tmp_path / f"a.csv.{suffix}").write_bytes(packer.compress(b"arm,seed\nMax Weber,0\n"))
    with pytest.raises(InputError, match=rf"a\.csv\.{suffix}:2: Max Weber"):
        refuse_names({file.name: file}, AUTHORS, ())
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match=rf"cannot read .*a\.csv\.{suffix}"):
        refuse_names({file.name: file}, AUTHORS, ())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_password_is_found_however_its_text_is_saved(encoding):
    content = "\ufeff[feed]\r\npassword = made-up-1\r\n".encode(encoding)
    with pytest.raises(InputError, match=r"feed\.ini:2\n"):
        refuse_secrets({"feed.ini": content}, ())


@pytest.mark.parametrize(("name", "mode"), [("a.tar", "w"), ("a.tar.gz", "w:gz")])
def test_a_password_is_found_in_a_tar_archive_and_none_among_numbers(tmp_path, name, mode):
    np.save(numbers := tmp_path / "prices.npy", np.random.default_rng(0).normal(size=500_000))
    refuse_secrets({numbers.name: numbers}, ())
    (settings := tmp_path / "feed.ini").write_text("[feed]\npassword = made-up-1\n")
    with tarfile.open(tmp_path / name, mode) as archive:
        archive.add(settings, settings.name)
    with pytest.raises(InputError, match="hold a token or a password"):
        refuse_secrets({name: tmp_path / name}, ())


def test_a_name_is_found_inside_compressed_data(tmp_path):
    np.savez_compressed(file := tmp_path / "a.npz", who=np.array(["Max Weber"] * 9))
    with pytest.raises(InputError, match=r"a\.npz"):
        refuse_names({"a.npz": file}, AUTHORS, ())


def test_products_of_matrices_pass_and_a_single_word_is_a_warning(caplog, monkeypatch):
    monkeypatch.setattr("rlrepro.reports.export.inspection.log.handlers", [caplog.handler])
    code = 'y = self.x@self.weights + x@actor.net + x@layer.fc\n"""x@self.fc"""\nz = max(y)\n'
    refuse_names({"env.py": code}, AUTHORS, ())
    assert set(caplog.messages) == {"'max' may identify you. It stands in env.py."}


def test_every_key_of_an_experiment_is_exported_or_left_out_on_purpose():
    assert Experiment.model_fields.keys() == {*EXPORTED, "tracking", "cluster"}
