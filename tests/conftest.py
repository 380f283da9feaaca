import sys

import pytest

from forked_commands import forked  # noqa: F401 - a fixture

# RLBot is not installed on macOS.
collect_ignore_glob = ["*test_rocket_rlbot*.py"] if sys.platform == "darwin" else []


@pytest.fixture(autouse=True)
def deterministic_mode_off_afterwards():
    """An engine that is asked for a GPU turns torch's mode on for the whole process."""
    yield
    torch = sys.modules.get("torch")
    if torch and torch.are_deterministic_algorithms_enabled():
        torch.use_deterministic_algorithms(False)
