"""The files that hold the tables of `results/`, plain or compressed."""

import bz2
from pathlib import Path
from typing import Any

from rlrepro.files import read_json, write_atomically, write_json

RESULTS_FORMAT = 2  # of `experiment.json` and the tables that it describes
LONG = ("test", "items", "joined_items", "training", "updates")  # `compress` applies to these
JOINED = ("joined", "joined_items")  # their rows are about all of a suite's tasks, and name none
OPTIONAL = ("items", *JOINED)  # written only if they have rows


def table_file(folder: Path, table: str, about: dict[str, Any]) -> Path:
    """Where the results in `folder`, whose `experiment.json` is `about`, have a table."""
    return folder / (f"{table}.csv.bz2" if table in about.get("compressed", ()) else f"{table}.csv")


def compress(folder: Path) -> None:
    """Replace the long tables of `folder` by compressed ones with the same content.

    bzip2 stores no time or name, and its bytes do not vary with the library as gzip's and xz's do.
    """
    about = read_json(folder / "experiment.json")
    plain = {table: folder / f"{table}.csv" for table in LONG if table in about["rows"]}
    about["compressed"] = list(plain)
    for table, file in plain.items():
        write_atomically(table_file(folder, table, about), bz2.compress(file.read_bytes()))
    write_json(folder / "experiment.json", about)
    for file in plain.values():
        file.unlink()


def table_bytes(path: Path) -> bytes:
    content = path.read_bytes()
    return bz2.decompress(content) if path.suffix == ".bz2" else content
