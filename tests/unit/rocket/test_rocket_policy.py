"""The policy that ships, its file, and what the study keeps the keeper out of."""

import json
import subprocess

import numpy as np
import pytest

from releases import COMMITS, needs_history
from rlrepro.errors import InputError
from rlrepro.studies.rocket.league.bots import new_bot
from rlrepro.studies.rocket.playing import SHIPPED, play_game, read_policy
from rlrepro.studies.rocket.tournament import VALIDATION_BOTS
from rlrepro.toolkit.stages import read_outline
from toy_runs import ROOT


def test_the_shipped_policy_outscores_the_aimer():
    games = [play_game((read_policy(None), "aimer"), seed, 60, 0) for seed in range(6)]
    ours, theirs = map(sum, zip(*games, strict=True))
    assert ours > 2 * theirs


@pytest.mark.parametrize("name", ["drills", "stagnation", "recipe", "keeper"])
def test_only_the_test_meets_the_keeper(name):
    file = ROOT / "experiments" / f"rocket-{name}" / f"rocket-{name}.yaml"
    for settings in read_outline(file).settings:
        met = repr((settings.env, settings.curriculum, settings.validation_env, VALIDATION_BOTS))
        assert "aimer" in met
        assert "keeper" not in met.lower()
        assert name != "recipe" or "keeper" not in repr(settings.test_env).lower()


@needs_history
def test_the_veteran_is_the_policy_of_its_release():
    command = ["git", "show", f"{COMMITS['0.2.0']}:src/rlrepro/studies/rocket/policy.json"]
    shipped = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    expected = np.array(json.loads(shipped)["parameters"], np.float32)
    np.testing.assert_array_equal(new_bot("veteran").parameters, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "upgrade rlrepro"),
        ({"widths": [60, 64, 19]}, "60 inputs and 19 actions"),
        ({"widths": "wide"}, "damaged"),
        ({"parameters": [0.5]}, "do not fit"),
        ({"widths": [72, 21], "parameters": [float("nan")] * 73 * 21}, "not finite"),
        ({"activation": "elu"}, "only relu and tanh"),
    ],
)
def test_a_policy_that_cannot_play_is_refused(tmp_path, change, message):
    (tmp_path / "policy.json").write_text(json.dumps(json.loads(SHIPPED.read_bytes()) | change))
    with pytest.raises(InputError, match=message):
        read_policy(tmp_path / "policy.json")


@pytest.mark.parametrize("text", ["", "[1]", '{"format": 1, "algorithm": "ppo"}'])
def test_another_kind_of_file_is_no_policy(tmp_path, text):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(InputError, match="not an exported policy"):
        read_policy(tmp_path / "other.json")
