"""`rlrepro export`: one archive with what a paper's author and its reviewer need."""

import json
import logging
import shlex
from collections.abc import Sequence
from pathlib import Path

import rlrepro
from rlrepro.analysis.summary import Analysis
from rlrepro.cli.report import analysed
from rlrepro.cli.run import holding
from rlrepro.experiments.arms import presets_used
from rlrepro.experiments.plan import Folders, Plan
from rlrepro.experiments.reading import key_of, name_of, read_experiment
from rlrepro.experiments.schema import Experiment
from rlrepro.files import Json
from rlrepro.formatting import count, listing
from rlrepro.migrations.results import with_its_seeds
from rlrepro.planning.matching import WITHHELD, require_settings
from rlrepro.planning.planner import plan_of
from rlrepro.planning.registering import registration_of
from rlrepro.planning.requirements import frozen, pins
from rlrepro.reports.export import harness, inspection, paper
from rlrepro.reports.export.anonymity import Identity, identity
from rlrepro.reports.export.archive import Content, check_target, write_archive
from rlrepro.reports.export.effort import Efforts, efforts
from rlrepro.reports.export.project import EXPORTED, PROSE, Project, project_of
from rlrepro.reports.export.statement import commit_dates, recorded_versions, statement
from rlrepro.reports.opening import headline
from rlrepro.results.description import (
    read_description,
    recorded_arms,
    recorded_commits,
    recorded_tunings,
)
from rlrepro.training.reads.lists import recorded_reads

log = logging.getLogger(__name__)
_REQUIREMENTS = ("requirements*.txt", "requirements/*.txt", "constraints*.txt")
_HOW_TO_CHECK = (
    "In the unpacked archive, the command rlrepro verify {} trains the runs again, and compares "
    "their weights and scores with the results."
)


def export(
    file: Path,
    overrides: Sequence[str],
    out: Path,
    target: Path,
    anonymous: bool = False,
    included: Sequence[Path] = (),
    allowed: Sequence[str] = (),
) -> None:
    check_target(target)
    experiment, folders = read_experiment(file, overrides), Folders(out, name_of(file))
    with holding(folders):
        require_settings(experiment, file, folders.results)
        experiment = with_its_seeds(experiment, read_description(folders.results))
        commits = recorded_commits(about := read_description(folders.results))
        plan = plan_of(experiment, file, overrides, commits=commits, tuned=recorded_tunings(about))
        presets = [path.stem for path in presets_used(experiment, file, commits)]
        spent = efforts(plan, out, presets, _runs(folders))
        authors = _authors(plan, spent) if anonymous else None
        prose: paper.Rewrite = authors.prose if authors else str
        project = project_of(plan, out, included)
        analysis, sections = analysed(_reworded(experiment, prose), folders)
        arguments = _arguments(project, overrides, prose)
        check = [_HOW_TO_CHECK.format(arguments), *_edited_since(plan, about)]
        history = registration_of(experiment, folders).account()
        history += commit_dates(plan, folders.results)
        paragraphs = statement(analysis, about, history, spent, check)
        listed = json.dumps({"format": 1, "files": project.withheld})
        withheld = {f"results/{plan.name}/{WITHHELD}": listed} if project.withheld else {}
        licences = () if anonymous else Path().glob("LICEN[CS]E*")
        files: dict[str, Content] = {
            **{licence.name: licence for licence in licences if licence.is_file()},
            **_requirements(),
            **project.files(prose),
            **paper.paper_files(analysis, sections, paragraphs, project.relocated),
            **withheld,
            "README.md": _readme(analysis, project, arguments, folders.results),
            "versions.txt": harness.versions(frozen(), _libraries(plan) | recorded_versions(about)),
        }
        files = {name: c for name, c in files.items() if Path(name).resolve() != target.resolve()}
        inspection.refuse_secrets(files, allowed)
        if authors:
            inspection.refuse_names(files, authors, allowed)
        write_archive(target, files := files | harness.harness_files())
    _point_out_gaps(project)
    size = target.stat().st_size / 1e6
    log.info(
        "Wrote %s: %s, %.1f MB. Its README.md is the guide.",
        target,
        count(len(files), "file"),
        size,
    )


def _runs(folders: Folders) -> int:
    return len((folders.results / "runs.csv").read_bytes().splitlines()) - 1


def _libraries(plan: Plan) -> dict[str, str]:
    arms = plan.every_arm()
    return dict(pair for arm in arms for pair in (arm.libraries | arm.test_libraries).items())


def _authors(plan: Plan, spent: Efforts) -> Identity:
    hosts = [attempt["host"] for attempt in spent.reported.attempts]
    return identity(plan.file.parent, [*hosts, plan.experiment.tracking.entity or ""])


def _reworded(experiment: Experiment, prose: paper.Rewrite) -> Experiment:
    claims = [h.model_copy(update={"claim": prose(h.claim)}) for h in experiment.hypotheses]
    texts = {key: prose(getattr(experiment, key)) for key in ("question", "notes")}
    return experiment.model_copy(update=texts | {"hypotheses": tuple(claims)})


def _arguments(project: Project, overrides: Sequence[str], prose: paper.Rewrite) -> str:
    kept = []
    for override in overrides:
        key, equals, value = project.relocated(override).partition("=")
        path = key_of(key).split(".")
        if path[0] in EXPORTED:
            kept.append(f"{key}{equals}{prose(value) if path[-1] in PROSE else value}")
    return shlex.join([project.experiment, *kept])


def _requirements() -> dict[str, str]:
    """Only names and versions. An address, an option or a comment may hold a password."""
    return {
        file.as_posix(): "".join(
            f"# {pin.name} comes from an address, which is left out\n" if pin.url else f"{pin}\n"
            for pin in pins(file)
        )
        for pattern in _REQUIREMENTS
        for file in Path().glob(pattern)
    }


def _edited_since(plan: Plan, about: Json) -> list[str]:
    recorded = {
        p: e for p, e in recorded_arms(about).items() if "sources" not in e.get("unknown", ())
    }
    edited = {
        name
        for arm in (arm for arm in plan.every_arm() if recorded)
        for name, source in (arm.sources | arm.test_sources).items()
        if recorded[arm.name, arm.task]["sources"].get(name) != source.digest
    }
    if not edited:
        return []
    line = f"That may fail: {listing(sorted(edited))} changed after the results were made."
    log.warning("The archive is to be checked with `rlrepro verify`. %s", line)
    return [line]


def _readme(analysis: Analysis, project: Project, arguments: str, results: Path) -> str:
    rewrite, variables = project.relocated, recorded_reads(results).get("variables", {})
    return paper.render(
        "README.md.j2",
        title=rewrite(analysis.experiment.question.strip() or analysis.results.name),
        answer=rewrite(headline(analysis)),
        cautions=list(map(rewrite, analysis.cautions)),
        name=analysis.results.name,
        experiment=project.experiment,
        verify=f"rlrepro verify {arguments}",
        report=f"rlrepro report {arguments}",
        withheld=project.withheld,
        variables=[name for name, digest in variables.items() if digest],
        secrets=analysis.experiment.secrets,
        version=rlrepro.__version__,
    )


def _point_out_gaps(project: Project) -> None:
    """What may keep `verify` from working in the archive."""
    for old, new in project.moved.items():
        log.warning("%s lies outside the project, so the archive has it as %s.", old, new)
    if project.withheld:
        log.warning(
            "The archive only names %s. If `verify` needs one and you may pass it on, add "
            "--include PATH where git ignores it, or list it under `inputs:` if it lies outside.",
            listing(project.withheld, limit=10),
        )
    for name, path in project.verbatim.items():
        code = path.read_text("utf-8", "replace") if name.endswith(".py") else ""
        if project.relocated(code) != code:
            log.warning("%s names a path on this machine, which a reviewer will lack.", name)
