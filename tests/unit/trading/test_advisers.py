import os

import pytest
import torch

from rlrepro.studies.trading.advisers.risk import TOLERANCE, utility
from rlrepro.studies.trading.advisers.seeding import seeded


def test_the_risk_objective_is_the_mean_less_a_share_of_the_square():
    returns = torch.tensor([3.0, -1, 2, -2])[:, None, None].expand(4, 6, 5)
    choices = [torch.eye(6)[[1, 2, 1, 0]], torch.eye(6)[[0] * 4], torch.eye(5)[[0] * 4]]
    # The sized returns are 3, -2, 2 and 0.
    assert utility(choices, returns) == pytest.approx(3 / 4 - 17 / 4 / (2 * TOLERANCE))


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
