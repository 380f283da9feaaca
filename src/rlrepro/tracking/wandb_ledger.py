"""What this state folder has sent to W&B, and under which ids.

W&B never again accepts the id of a run that was deleted. Such a run goes on as `ID-2`, then `ID-3`.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlrepro.experiments.plan import Plan
from rlrepro.files import value_digest, write_json
from rlrepro.tracking.status import read_optional
from rlrepro.tracking.wandb_runs import Mode, destination, open_run

if TYPE_CHECKING:
    from wandb import Run


class Entry:
    """One run at one destination."""

    def __init__(self, plan: Plan, home: Path, mode: Mode, description: dict[str, Any]) -> None:
        self._plan, self._home, self._mode, self._description = plan, home, mode, description
        self._file = home / "wandb" / "published" / f"{description['id']}-{mode}.json"
        self._where = destination(plan.experiment.tracking)
        if mode == "online":
            import wandb

            self._where["server"] = wandb.setup().settings.base_url
        self._note: dict[str, Any] = read_optional(self._file) or {}
        if self._note.get("where", self._where) != self._where:
            self._note = {}

    @property
    def id(self) -> str:
        generation = self._note.get("generation", 1)
        return str(self._description["id"]) + (f"-{generation}" if generation > 1 else "")

    def holds(self, content: object) -> bool:
        return self._note.get("digest") == self._digest(content)

    def mark(self, content: object) -> None:
        """Call it once all of `content` has been written, or with None before any of it is."""
        self._write(digest=None if content is None else self._digest(content))

    def open(self) -> "Run":
        """Start the run, or online continue it, under its first id that W&B has not deleted."""
        from wandb.errors import CommError, UsageError

        while True:
            # The client retries a deleted id until its time is up, but `must` fails at once.
            seen = self._mode == "online" and self._note.get("opened", False)
            description = self._description | {"id": self.id}
            try:
                run = open_run(self._plan, self._home, self._mode, description, must_exist=seen)
            except (CommError, UsageError) as error:
                gone = "does not exist" if seen else "previously created and deleted"
                if gone not in str(error):
                    raise
                self._write(
                    generation=self._note.get("generation", 1) + 1, opened=False, digest=None
                )
            else:
                self._write(opened=True)
                return run

    def _digest(self, content: object) -> str:
        return value_digest([self._description, content, self._where])

    def _write(self, **changes: Any) -> None:
        self._note |= {"format": 2, "where": self._where, **changes}
        write_json(self._file, self._note)
