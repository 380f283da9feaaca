import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rlrepro

SAMPLE = """
import numpy as np
from rlrepro.training.engines.fused.objective import clipped_surrogate as kernel
zero, one = np.zeros(1, np.float32), np.ones(1, np.float32)
print(kernel(zero, zero, one, 9.0)[0], sum(kernel.stats.cache_hits.values()))
"""


@pytest.mark.long
def test_kernels_are_cached_until_a_file_that_they_can_call_changes(tmp_path):
    package = tmp_path / "rlrepro"
    shutil.copytree(
        Path(rlrepro.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )

    def loss_and_hits():
        variables = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", SAMPLE], env=variables).split()

    assert loss_and_hits() == [b"-1.0", b"0"]
    with (package / "training/engines/fused/adam.py").open("a") as unrelated:
        unrelated.write("# changed\n")
    assert loss_and_hits() == [b"-1.0", b"1"]
    callee = package / "training/kernels/elementary.py"
    callee.write_text(callee.read_text().replace("within = power *", "within = 2 * power *"))
    assert loss_and_hits() == [b"-2.0", b"0"]
