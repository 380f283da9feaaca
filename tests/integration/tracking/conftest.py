import logging
import os

import pytest


@pytest.fixture(scope="module", autouse=True)
def plain_environment():
    """No tracker setting of the person who runs the tests reaches them."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("WANDB_", "RLREPRO_WEBHOOK", "RLREPRO_HOME", "DVC_ROOT")):
                patch.delenv(name)
        yield


@pytest.fixture
def messages(caplog, monkeypatch):
    """A function that gives the lines logged so far."""
    monkeypatch.setattr(logging.getLogger("rlrepro"), "propagate", True)
    caplog.set_level(logging.INFO, "rlrepro")
    return lambda: [r.getMessage() for r in caplog.records if r.name.startswith("rlrepro")]
