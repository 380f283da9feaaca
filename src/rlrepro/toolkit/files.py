"""Files that are whole or absent, with the same bytes on every platform."""

from rlrepro.experiments.plan import state_folder
from rlrepro.files import file_digest, read_versioned, value_digest, write_atomically, write_json
from rlrepro.results.tables import write_table

__all__ = [
    "file_digest",
    "read_versioned",
    "state_folder",
    "value_digest",
    "write_atomically",
    "write_json",
    "write_table",
]
