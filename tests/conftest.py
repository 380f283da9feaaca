import gc
import sys

from forked_commands import forked  # noqa: F401 - a fixture

# RLBot is not installed on macOS.
collect_ignore_glob = ["*test_rocket_rlbot*.py"] if sys.platform == "darwin" else []

# Collecting the tests imports every library, whose million objects are never garbage.
gc.disable()


def pytest_collection_finish():
    gc.freeze()
    gc.enable()
