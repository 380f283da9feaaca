"""Notifications: the moments that deserve one, the webhook, and a tracker's failure."""

import json
import logging
import os
import re
import threading
import urllib.request
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import Literal

from rlrepro.experiments.plan import Plan
from rlrepro.experiments.schema import TrackingSettings
from rlrepro.experiments.secrets import masked
from rlrepro.tracking.curves import Row, Tail
from rlrepro.tracking.status import Status, Watched, headline, share_done

log = logging.getLogger(__name__)
PUBLISH_LATER = "No run is affected, and `rlrepro publish` completes it later."
REQUEST_TIMEOUT = 10.0  # seconds
CLOSING_WAIT = 2.0  # seconds that the end of training waits for undelivered notifications
_QUARTERS = {1: "a quarter", 2: "half", 3: "three quarters"}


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


class Milestones:
    """Each quarter of the work, and an arm's first seed to reach its threshold or leave a stage."""

    def __init__(self, plan: Plan, at_start: Sequence[Status]) -> None:
        self._plan = plan
        self._quarters = int(4 * share_done(at_start))
        self._told: set[Hashable] = set()
        self._tails: dict[tuple[Watched, str], Tail] = {}

    def of_experiment(self, statuses: Sequence[Status]) -> Iterator[Notice]:
        quarters = int(4 * share_done(statuses))
        if self._quarters < quarters < 4:
            self._quarters = quarters
            yield Notice("milestone", f"{_QUARTERS[quarters]} done: {headline(statuses)}")

    def of_run(self, run: Watched) -> Iterator[Notice]:
        threshold = self._plan.arm(run.id.arm, run.id.task).settings.evaluation.threshold
        for row in self._new_rows(run, "validation.jsonl"):
            if threshold is not None and row["return"] >= threshold and self._is_first(run.id[:2]):
                text = f"validation return {row['return']:.4g} reached the threshold {threshold:g}"
                yield Notice("milestone", f"{run}: {text} at step {row['step']:,}", run=run)
        for row in self._new_rows(run, "stages.jsonl"):
            if row["reason"] != "end" and self._is_first((run.id[:2], row["stage"])):
                how = "passed" if row["reason"] == "thresholds" else "ran out of steps in"
                text = f"{how} stage {row['stage']} at step {row['step']:,}"
                yield Notice("milestone", f"{run}: {text}", run=run)

    def _new_rows(self, run: Watched, log: str) -> list[Row]:
        tail = self._tails.setdefault((run, log), Tail(run.folder / log))
        rows, tail.rows = tail.read(), []
        return rows

    def _is_first(self, milestone: Hashable) -> bool:
        first = milestone not in self._told
        self._told.add(milestone)
        return first
