"""docs/settings.md against the schema."""

import runpy
from pathlib import Path

from rlrepro.experiments.fields import Record

ROOT = Path(__file__).parents[2]
GENERATOR = runpy.run_path(str(ROOT / "tools" / "settings_reference.py"))
PAGE = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")


def records(parent=Record):
    for record in parent.__subclasses__():
        yield record
        yield from records(record)


def test_the_page_is_what_the_schema_generates():
    assert GENERATOR["reference"]() == PAGE, "run `python tools/settings_reference.py`"


def test_every_key_of_every_record_has_a_row():
    ours = [record for record in records() if record.__module__.startswith("rlrepro.experiments")]
    keys = {key for record in ours for key in record.model_fields}
    assert len(keys) > 100
    assert {key for key in keys if f"\n| `{key}` |" not in PAGE} == set()
