"""Python imports this as it starts, in every process below a run, to watch what that reads."""

import importlib.machinery
import importlib.util
import sys
from pathlib import Path

_HERE = Path(__file__).parent

# This file hides any other of its name, such as Debian's.
_elsewhere = [entry for entry in sys.path if Path(entry) != _HERE]
if _hidden := importlib.machinery.PathFinder.find_spec("sitecustomize", _elsewhere):
    assert _hidden.loader
    _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))

# By its path, since this Python may have no rlrepro.
_spec = importlib.util.spec_from_file_location("_rlrepro_watcher", _HERE.parent / "watcher.py")
assert _spec and _spec.loader
_watcher = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(_watcher)
_watcher.watch_for_parent()
