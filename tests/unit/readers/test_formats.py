"""Workbooks, Parquet, JSON lines and arrays give what the same table gives as text."""

import numpy as np
import pandas as pd
import pytest

from foreign_files import advised, scores, write
from rlrepro import InputError
from rlrepro.results.readers import text_files
from rlrepro.results.readers.references import reference_scores

TABLE = pd.DataFrame({"arm": list("AAB"), "seed": [0, 1, 0], "score": [1.234, 0.1 + 0.7, -3]})
WRITERS = {
    "t.xlsx": lambda table, path: table.to_excel(path, index=False, startrow=2, startcol=1),
    "t.parquet": lambda table, path: table.set_index("arm").to_parquet(path),
    "t.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "t.npz": lambda table, path: np.savez_compressed(
        path, **{name: np.array(own.tolist()) for name, own in table.items()}
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_table_reads_the_same_in_every_format_unless_it_is_cut_short(tmp_path, name):
    WRITERS[name](TABLE, file := tmp_path / name)
    assert scores(file) == {"A": pytest.approx([1.234, 0.8]), "B": [-3]}
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    assert list(map(len, scores(tmp_path).values())) == [2, 1]
    with pytest.raises(InputError, match="is cut short"):
        scores(write(file, file.read_bytes()[:-9]))


@pytest.mark.parametrize("name", WRITERS)
def test_the_limit_holds_however_well_a_file_is_packed(tmp_path, monkeypatch, name):
    WRITERS[name](TABLE.loc[[0] * 1000], file := tmp_path / name)
    monkeypatch.setattr(text_files, "MAX_BYTES", 22_000)
    assert name == "t.jsonl" or file.stat().st_size < 22_000
    with pytest.raises(InputError, match="over the limit"):
        scores(file)


def test_a_workbooks_sheets_are_accounted_for(tmp_path):
    with pd.ExcelWriter(file := tmp_path / "t.xlsx") as book:
        for name, value in (("A", 1), ("B", 2)):
            pd.DataFrame({"seed": [0], "score": [value]}).to_excel(
                book, sheet_name=name, index=False
            )
        pd.DataFrame(["Made in May"]).to_excel(book, sheet_name="Notes", index=False, header=False)
    with pytest.raises(InputError, match="the sheets A and B") as refusal:
        scores(file)
    assert scores(file, **advised(refusal.value, "--where")) == {"t": [1]}
    assert scores(file, **advised(refusal.value, "--column")) == {"A": [1], "B": [2]}
    assert scores(file, **advised(refusal.value, "--column", 1)) == {"t on A": [1], "t on B": [2]}


def test_reference_scores_come_from_a_workbooks_only_sheet_of_numbers(tmp_path):
    table = pd.DataFrame({"task": ["pong"], "low": [1], "high": [3]})
    table.to_excel(file := tmp_path / "r.xlsx", sheet_name="A", index=False)
    assert reference_scores([], ["Pong"], file, "point") == {"Pong": (1, 3)}
    with pd.ExcelWriter(file, mode="a") as book:
        table.to_excel(book, sheet_name="B", index=False)
    with pytest.raises(InputError, match="the sheets A and B; save the one"):
        reference_scores([], ["Pong"], file, None)


def test_no_sheet_of_a_workbook_of_logs_is_dropped(tmp_path):
    with pd.ExcelWriter(file := tmp_path / "t.xlsx") as book:
        for name, value in (("A", 1), ("B", 2)):
            episodes = pd.DataFrame({"r": [value], "l": [9], "t": [0.5]})
            episodes.to_excel(book, sheet_name=name, index=False)
    with pytest.raises(InputError, match="several sheets") as refusal:
        scores(file, column="sheet=arm")
    assert scores(file, **advised(refusal.value, "--where")) == {"t": [1]}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("reader", [scores, text_files.read_cells])
def test_text_in_another_encoding_gets_one_message(tmp_path, reader, encoding):
    text = "Café,B\n1,2\n" if encoding == "cp1252" else "A,B\n1,2\n"
    with pytest.raises(InputError, match="CSV UTF-8"):
        reader(write(tmp_path / "t.csv", text.encode(encoding)))


def test_nested_records_are_flattened(tmp_path):
    lines = [f'{{"step": {n}, "eval": {{"return": {2 * n}}}}}\n' for n in (1, 2)]
    assert scores(write(tmp_path / "a.jsonl", "".join(lines))) == {"a": [4]}


def test_a_dictionary_of_runs_by_tasks_is_a_suite(tmp_path):
    np.savez(tmp_path / "t.npz", A=[[1, 2], [3, 4]], B=[[5, 6]])
    assert scores(tmp_path) == {
        "A on task 0": [1, 3],
        "A on task 1": [2, 4],
        "B on task 0": [5],
        "B on task 1": [6],
    }


def test_lists_are_seeds(tmp_path):
    np.save(tmp_path / "C.npy", [4.5, 2])
    np.savez(tmp_path / "t.npz", A=[1, 2], B=[3])
    assert scores(tmp_path) == {"A": [1, 2], "B": [3], "C": [4.5, 2]}


@pytest.mark.parametrize(
    ("nth", "expected"),
    [
        (0, {"A on task 0": [1, 3], "A on task 1": [2, 4]}),
        (1, {"A": [2, 4]}),
        (2, {"A": [3, 4]}),
    ],
)
def test_a_bare_matrix_needs_its_axes_named(tmp_path, nth, expected):
    np.save(tmp_path / "A.npy", [[1, 2], [3, 4]])
    with pytest.raises(InputError) as refusal:
        scores(tmp_path)
    assert scores(tmp_path, **advised(refusal.value, "--across", nth)) == expected


@pytest.mark.parametrize("name", ["A_seed0.npy", "A.npy"])
def test_a_learning_curve_is_not_taken_for_seeds(tmp_path, name):
    np.save(tmp_path / name, curve := [*range(40), 30])
    with pytest.raises(InputError, match="one run") as refusal:
        scores(tmp_path)
    assert scores(tmp_path, **advised(refusal.value, "--last")) == {"A": [30]}
    assert scores(tmp_path, **advised(refusal.value, "--last", 1)) == {"A": [np.mean(curve)]}
    if name == "A.npy":
        assert scores(tmp_path, **advised(refusal.value, "--across")) == {"A": curve}


def test_an_array_of_another_shape_can_be_left_out(tmp_path):
    np.savez(tmp_path / "t.npz", A=[[1], [2]], weights=np.ones((2, 2, 2)))
    with pytest.raises(InputError) as refusal:
        scores(tmp_path)
    assert scores(tmp_path, **advised(refusal.value, "--column")) == {"A": [1, 2]}


def test_an_array_of_objects_is_never_loaded(tmp_path):
    np.save(tmp_path / "t.npy", np.array({"A": [1]}))
    with pytest.raises(InputError, match="never loaded"):
        scores(tmp_path)
