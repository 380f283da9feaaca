"""The one place where a tracker's failure becomes a warning."""

import logging
from collections.abc import Callable

from rlrepro.experiments.secrets import masked

log = logging.getLogger(__name__)
PUBLISH_LATER = "No run is affected, and `rlrepro publish` completes it later."


def attempt(
    tracker: str, work: Callable[[], object], advice: str = PUBLISH_LATER, quiet: bool = False
) -> bool:
    """Do `work`, and say whether it succeeded."""
    try:
        work()
    # Whatever a tracker raises, it must not cost a run. W&B exits if its service has crashed.
    except (Exception, SystemExit) as error:  # noqa: BLE001
        reason = masked(str(error)).strip().rstrip(".") or type(error).__name__
        if not quiet:
            log.warning("%s failed: %s. %s", tracker, reason, advice)
        return False
    return True
