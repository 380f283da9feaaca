"""`rlrepro tune`: one arm's search, whose winner is written as a preset."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rlrepro import outputs
from rlrepro.cli.filling import Rounds
from rlrepro.cli.searching import Searches
from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.arms import tuning_of
from rlrepro.experiments.composition import OWN
from rlrepro.experiments.plan import Plan, state_folder
from rlrepro.experiments.reading import read_experiment
from rlrepro.experiments.schema import Search
from rlrepro.experiments.tuning import Tuning
from rlrepro.files import write_atomically
from rlrepro.migrations.runs import take_over
from rlrepro.planning.planner import Variants, plan_of
from rlrepro.planning.presets import check_replaceable, preset_text, value_at
from rlrepro.planning.search import on_scale
from rlrepro.planning.tuning import check_space
from rlrepro.reports import search as page
from rlrepro.reports.regenerating import regenerating_command
from rlrepro.results.loading import shared_settings
from rlrepro.store.keys import Job
from rlrepro.tracking.activity import at_work
from rlrepro.tracking.rounds import Round, announce
from rlrepro.workers.pool import open_pool

log = logging.getLogger(__name__)


def _asked(variants: Variants) -> tuple[str, Tuning]:
    plan = variants.plan
    file, search = plan.file, plan.experiment.search or Search()
    if not (names := plan.arm_names if search.space else list(plan.tunings)):
        raise InputError(
            f"{file}: there is no `search` with a `space`; add one, such as "
            "search: {space: {agent.gamma: {low: 0.9, high: 0.999}}}"
        )
    if (arm := search.arm or names[0]) not in names:
        raise InputError(f"{file}: search.arm: unknown arm {arm!r}; {suggestion(arm, names)}")
    tuning = tuning_of(plan.experiment, file, search) if search.space else plan.tunings[arm]
    if tuning.search.per_task:
        raise InputError(f"{file}: search.per_task: a preset has one winner; use search.task")
    starts = [plan.arm(arm, task).start for task in tuning.tasks]
    for source in (s.arm.name for s in starts if s and not s.plan and s.arm.name in plan.tunings):
        raise InputError(f"{file}: {arm} starts from {source}, which is tuned; use `rlrepro run`")
    check_space(variants, arm, tuning, "search.space" if search.space else f"arms.{arm}.tune")
    return arm, tuning


def _check_outputs(folder: Path, preset: Path) -> None:
    check_replaceable(preset)
    for place in (folder, preset.parent):
        if blocker := next((p for p in (place, *place.parents) if p.is_file()), None):
            raise InputError(f"{blocker} is a file; name a folder")
    outputs.recover(folder, "tune")
    outputs.refuse_foreign(folder, page.FILES, page.written_before(folder))


def _curves(searches: Searches, tuning: Tuning) -> page.Curves:
    scales = searches.scales(tuning)
    return {
        name: [
            {
                row["step"]: on_scale(row["return"], scales.get(run.id.task))
                for row in run.validations
            }
            for run in runs
        ]
        for name, runs in searches.runs.items()
    }


def _with_values_of_start(plan: Plan, arm: str, tuning: Tuning) -> Tuning:
    start, *trials = tuning.trials[""]
    whole = shared_settings(
        [plan.arm(arm, t).settings.model_dump(mode="json") for t in tuning.tasks]
    )
    values = {key: value_at(whole, key) for key in tuning.search.space}
    return replace(tuning, trials={"": [replace(start, values=values), *trials]})


def tune(
    file: Path,
    overrides: Sequence[str] = (),
    out: Path = Path(),
    workers: int | None = None,
    cluster: str | None = None,
    preset: Path | None = None,
) -> None:
    plan = plan_of(read_experiment(file, overrides), file, overrides)
    arm, asked = _asked(variants := Variants(plan))
    folder, home = out / "searches" / plan.name, state_folder(out)
    preset = preset or out / OWN / "agent" / f"{plan.name}-tuned.yaml"
    _check_outputs(folder, preset)

    def train(trials: Plan, jobs: list[Job], now: Round) -> dict[str, Path]:
        take_over(trials, out, jobs)
        return filling.fill(trials, jobs, now)

    searches = Searches(plan, out, train)
    with (
        at_work(home, searches.of_trials.name, file, out, ["tune"]),
        open_pool(plan, home, workers, cluster) as pool,
    ):
        filling = Rounds(out, pool)
        found = searches.run({arm: asked}, plan, with_start=True)[arm]
        announce(searches.of_trials, out, searches.last)
    values = found.winner().values
    winners = (variants.settings(arm, task, values) for task in found.tasks)
    recipe = shared_settings([own.model_dump(mode="json", exclude_unset=True) for own in winners])
    write_atomically(preset, preset_text(recipe, values, found.search))
    found = _with_values_of_start(plan, arm, found)
    command = regenerating_command("tune", file, overrides, out)
    page.write_search(folder, arm, found, _curves(searches, found), command)
    log.info("%s\n%s", page.winner_in_words(found), page.CAUTION)
    log.info("The preset is %s, and the plots are in %s.", preset, folder / "README.md")
