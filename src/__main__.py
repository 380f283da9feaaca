"""`python src MODULE ...` is `python -m MODULE ...` on the code of this folder.

DVC stages start this way. An editable install would make a queued experiment import the original
checkout's code, and setting PYTHONPATH in a command does not work on Windows.
"""

import runpy
import sys
from importlib.util import find_spec

if find_spec("stable_baselines3") is None:
    sys.exit(f"{sys.executable} lacks rlrepro's libraries. Activate .venv, or use `make repro`.")
del sys.argv[0]
runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
