import os

import pytest
import torch

from rlrepro.studies.trading.advisers.seeding import seeded


@pytest.mark.parametrize("before", [False, True])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_only_a_gpu_turns_deterministic_mode_on_and_only_for_the_block(
    device, before, monkeypatch, request
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(os, "environ", {})
    torch.use_deterministic_algorithms(before)
    request.addfinalizer(lambda: torch.use_deterministic_algorithms(False))
    with seeded(0, device):
        assert torch.are_deterministic_algorithms_enabled() == (before or device == "cuda")
        assert ("CUBLAS_WORKSPACE_CONFIG" in os.environ) == (device == "cuda")
    assert torch.are_deterministic_algorithms_enabled() == before
