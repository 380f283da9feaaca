"""The dates that git gives an experiment's hypotheses and results."""

from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from rlrepro.errors import InputError
from rlrepro.experiments.documents import parse
from rlrepro.experiments.fields import merged
from rlrepro.experiments.plan import Plan
from rlrepro.experiments.reading import pipeline_folder
from rlrepro.experiments.schema import Experiment
from rlrepro.store.provenance import git


def _as_committed(file: Path, commit: str) -> Experiment | None:
    params = pipeline_folder(file) / "params.yaml"
    text, shared = (git(f.parent, "show", f"{commit}:./{f.name}") for f in (file, params))
    try:
        defaults = (parse(shared or "{}", params) or {}).get("defaults") or {}
        return Experiment.model_validate(merged(defaults, parse(text, file))) if text else None
    except (InputError, ValidationError):  # that version stated nothing that could be judged
        return None


def commit_dates(plan: Plan, results: Path) -> list[str]:
    """When each hypothesis was first committed as it stands, and when the results were."""

    def commits(path: Path) -> list[list[str]]:
        listed = git(plan.file.parent, "log", "--reverse", "--format=%h %ct", "--", str(path))
        return [line.split() for line in (listed or "").splitlines()]

    def date(seconds: str) -> str:
        return f"{datetime.fromtimestamp(int(seconds), UTC):%Y-%m-%d at %H:%M} UTC"

    if (git(plan.file.parent, "rev-parse", "--is-shallow-repository") or "").strip() != "false":
        return []
    versions = [(at, _as_committed(plan.file, name)) for name, at in commits(plan.file.resolve())]
    lines = []
    for place, hypothesis in enumerate(plan.experiment.hypotheses, 1):
        dates = [date(at) for at, then in versions if then and hypothesis in then.hypotheses]
        lines += [f"Hypothesis {place} was first committed on {first}." for first in dates[:1]]
    firsts = commits(results.resolve())[:1]
    return lines + [f"The first results were committed on {date(at)}." for _, at in firsts]
