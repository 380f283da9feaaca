"""Results of format 1 do not state their numbers of rows."""

import json

import pandas as pd
import pytest

import rlrepro
from rlrepro.results.loading import TABLES
from scored_results import settings

RUN = {"status": "finished", "note": "", "exact": True, "steps": 200, "episodes": 5, "updates": 2}
STEPS = [{"step": 100}, {"step": 200}]
ROWS = {
    "runs": [RUN],
    "scores": [{"return": 1.5}],
    "test": [{"episode": episode, "return": 1.5} for episode in range(3)],
    "training": [{"step": 100, "episodes": 2}, {"step": 190, "episodes": 3}],
    **dict.fromkeys(("updates", "validation", "stages", "checkpoints"), STEPS),
}


@pytest.fixture
def folder(tmp_path):
    own = settings({"evaluation": {"episodes": 3}, "curriculum": [{"name": "only"}]})
    arms = {"ppo": {"settings": own}, "random": {"settings": own}}
    for name, rows in ROWS.items():
        untrained = {
            "runs": [RUN | {"steps": 0, "episodes": 0, "updates": 0}],
            "scores": rows,
            "test": rows,
        }
        by_arm = {"ppo": rows, "random": untrained.get(name, [])}
        table = [
            {"arm": arm, "seed": seed} | row
            for arm in arms
            for seed in (3, 4)
            for row in by_arm[arm]
        ]
        pd.DataFrame(table).to_csv(tmp_path / f"{name}.csv", index=False)
    about = {"format": 1, "name": "made", "seeds": [3, 4], "arms": arms}
    (tmp_path / "experiment.json").write_text(json.dumps(about))
    return tmp_path


@pytest.mark.parametrize("table", TABLES)
def test_a_table_cut_at_any_line_is_refused_by_name(folder, table):
    assert len(rlrepro.load_results(folder).scores) == 4
    file = folder / f"{table}.csv"
    lines = file.read_bytes().splitlines(keepends=True)
    for kept in range(1, len(lines)):
        file.write_bytes(b"".join(lines[:kept]))
        with pytest.raises(rlrepro.InputError, match=rf"{table}\.csv is cut short: .*arm "):
            rlrepro.load_results(folder)
