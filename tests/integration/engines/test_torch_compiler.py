"""`engines/models.py` keeps torch's optimisers from importing its compiler for nothing."""

import inspect
import subprocess
import sys

import pytest
import torch

import rlrepro.training.engines.models  # noqa: F401 - which wraps the methods

SAMPLE = """
import sys, torch, rlrepro.training.engines.models
optimizer = torch.optim.Adam([torch.zeros(1)])
optimizer.load_state_dict(optimizer.state_dict())
print("torch._dynamo" in sys.modules)
"""


def test_an_optimiser_is_made_saved_and_loaded_without_the_compiler():
    assert subprocess.check_output([sys.executable, "-c", SAMPLE]).split() == [b"False"]


@pytest.mark.parametrize("name", ["add_param_group", "state_dict", "load_state_dict"])
def test_what_is_skipped_is_only_the_wrapper_that_turns_the_compiler_off(name):
    skipped = getattr(torch.optim.Optimizer, name).__wrapped__
    assert skipped.__globals__["__name__"] == "torch._compile"
    assert skipped.__wrapped__ is inspect.unwrap(skipped)
