"""Notifications, and the webhook that receives them."""

import json
import logging
import os
import re
import threading
import urllib.request
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import Literal

from rlrepro.experiments.schema import TrackingSettings
from rlrepro.tracking.failures import attempt
from rlrepro.tracking.status import Watched

log = logging.getLogger(__name__)
REQUEST_TIMEOUT = 10.0  # seconds
CLOSING_WAIT = 2.0  # seconds that the end of training waits for undelivered notifications


@dataclass(frozen=True)
class Notice:
    event: Literal["milestone", "report", "diverged", "failed", "interrupted", "completed"]
    text: str
    level: int = logging.INFO
    run: Watched | None = None


def webhook_address(tracking: TrackingSettings) -> str | None:
    """A clone or a reviewer lacks the variable, and must still be able to train."""
    name = "RLREPRO_WEBHOOK" if os.environ.get("RLREPRO_WEBHOOK") else tracking.webhook
    if not name:
        return None
    address = os.environ.get(name, "").strip()
    # urllib would quote parts of any other address in its errors.
    if re.fullmatch(r"https?://(?![^/]*@)[!-~]+", address):
        return address
    problem = "is not an address such as https://HOST/PATH" if address else "is not set"
    log.warning("The variable %s %s, so no webhook is notified.", name, problem)
    return None


class Webhook:
    """Posts notices from a thread of its own, so that no caller waits for the network."""

    def __init__(self, address: str, experiment: str) -> None:
        self._address = address
        self._experiment = experiment
        self._waiting: SimpleQueue[Notice | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._deliver, name="webhook", daemon=True)
        self._thread.start()

    def send(self, notice: Notice) -> None:
        self._waiting.put(notice)

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join(CLOSING_WAIT)
        if self._thread.is_alive():
            log.warning("The webhook has not answered, so it may miss the last notifications.")

    def _deliver(self) -> None:
        working = True
        while notice := self._waiting.get():
            post = partial(self._post, notice)
            # One warning for each outage. Every later notice is still tried.
            working = attempt("The webhook", post, "Training goes on.", quiet=not working)

    def _post(self, notice: Notice) -> None:
        body = {
            "format": 1,
            "event": notice.event,
            "experiment": self._experiment,
            "arm": notice.run and notice.run.id.arm,
            **({"task": notice.run.id.task} if notice.run and notice.run.id.task else {}),
            "seed": notice.run and notice.run.id.seed,
            "text": f"{self._experiment}: {notice.text}",
        }
        request = urllib.request.Request(
            self._address, json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        urllib.request.urlopen(request, timeout=REQUEST_TIMEOUT).close()
