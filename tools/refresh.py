"""Bring the pipelines' plans, reports and locks up to date, and name what needs runs or data.

python tools/refresh.py [NAME...]          of every pipeline, or of these pipelines or experiments
python tools/refresh.py --check [NAME...]  run and write nothing: fail if a stage is out of date

It trains nothing, and needs only what git holds. The root's pipeline is named `root`.
"""

import argparse
import logging
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from dvc.dependency import Dependency, ParamsDependency
from dvc.repo import Repo
from dvc.stage import PipelineStage as Stage

from rlrepro.experiments.plan import Folders
from rlrepro.experiments.reading import read_experiment
from rlrepro.experiments.settings import Settings
from rlrepro.files import file_digest, read_json, write_json
from rlrepro.results.description import changed_since, recorded_arms
from rlrepro.store import certificate
from rlrepro.store.keys import behaviour_versions

ROOT = Path(__file__).resolve().parents[1]
HARNESS = ROOT / "src" / "rlrepro"


def kind_of(stage: Stage) -> str:
    return "plan" if "plan@" in stage.name else stage.name.partition("@")[0]


def pipeline_of(stage: Stage) -> str:
    folder = Path(stage.path).resolve().parent
    return "root" if folder == ROOT else folder.name


def subject_of(stage: Stage) -> str:
    """Its experiment, or for a stage that a study has once, its pipeline."""
    return stage.name.partition("@")[2] or pipeline_of(stage)


def chosen(repo: Repo, names: Sequence[str]) -> list[Stage]:
    stages = [stage for stage in repo.index.stages if isinstance(stage, Stage)]
    known = {name for stage in stages for name in (pipeline_of(stage), subject_of(stage))}
    if unknown := sorted(set(names) - known):
        sys.exit(f"Nothing is called {', '.join(unknown)}. Choose from {', '.join(sorted(known))}.")
    return [s for s in stages if not names or {pipeline_of(s), subject_of(s)} & set(names)]


def fetches_data(stage: Stage) -> bool:
    """A study's plan may have commands before its own, which are left out here."""
    return isinstance(stage.cmd, list)


def command_of(stage: Stage) -> str:
    return str(stage.cmd[-1] if fetches_data(stage) else stage.cmd)


def absent(stage: Stage) -> list[str]:
    return [dep.def_path for dep in stage.deps if not dep.exists]


def _is_as_made(dep: Dependency) -> bool:
    """Whether an absent dependency is what the lock of the stage that makes it says."""
    path, outs = Path(dep.fs_path), {Path(out.fs_path): out for out in dep.repo.index.outs}
    if path in outs:
        return bool(dep.hash_info) and dep.hash_info == outs[path].hash_info
    overlap = any(path.is_relative_to(out) or out.is_relative_to(path) for out in outs)
    return overlap and bool(dep.hash_info)


def changes(stage: Stage) -> Iterator[Dependency | str]:
    """How a stage differs from its lock. What only DVC holds may be absent."""
    if stage.changed_stage():
        yield "its command"
    for dep in stage.deps:
        if dep.exists or isinstance(dep, ParamsDependency):
            if dep.workspace_status():
                yield dep
        elif not _is_as_made(dep):
            yield dep
    for out in stage.outs:
        if not out.hash_info or ((out.exists or not out.use_cache) and out.workspace_status()):
            yield str(out)


def is_stale(stage: Stage) -> bool:
    return any(changes(stage))


def record(stage: Stage) -> None:
    """Write its lock as DVC does after a stage. What is absent keeps its entry."""
    stage.save(allow_missing=True, run_cache=False)
    for out in (out for out in stage.outs if out.exists):
        out.commit()
    stage.dump(update_pipeline=False)


def _started(stage: Stage) -> subprocess.CompletedProcess[str]:
    search = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    own = {"PATH": search, "DVC_STAGE": stage.addressing, "DVC_ROOT": str(ROOT)}
    env = os.environ | own | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(
        command_of(stage), shell=True, cwd=stage.wdir, env=env, capture_output=True, text=True
    )


def run(stages: Sequence[Stage]) -> dict[Stage, str]:
    """Run them side by side, and record those that succeed. Gives the others' last words."""
    failed = {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for stage, done in zip(stages, pool.map(_started, stages), strict=True):
            if done.returncode:
                failed[stage] = (done.stderr.strip() or "it was killed").splitlines()[-1]
            else:
                record(stage)
            print(f"{stage.name}: {'failed' if done.returncode else 'done'}", flush=True)
    return failed


def _is_harness(change: Dependency | str) -> bool:
    if isinstance(change, str | ParamsDependency):
        return False
    path = Path(change.fs_path).resolve()
    return path.is_relative_to(HARNESS) and not path.is_relative_to(HARNESS / "studies")


def plan_stands(stage: Stage) -> bool:
    """For a plan whose data are absent: only the harness has changed, and not in what it records.

    The lock holds the versions of `behaviour.py`, and the results hold the settings and the rest.
    """
    file, results = ROOT / command_of(stage).split()[-1], Folders(ROOT, subject_of(stage)).results
    if not all(map(_is_harness, changes(stage))) or not (results / "experiment.json").is_file():
        return False
    about = read_json(results / "experiment.json")
    return not changed_since(about, read_experiment(file, ()), file) and all(
        behaviour_versions(Settings.model_validate(arm["settings"])).items()
        <= arm["behaviour"].items()
        and certificate.UNCERTIFIED not in arm
        for arm in recorded_arms(about).values()
    )


def renew_receipt(stage: Stage) -> None:
    """A receipt says what there is to publish. Of that, a new report changes only the summary."""
    folders = Folders(ROOT, subject_of(stage))
    summary = folders.report / "summary.json"
    files = (change for change in changes(stage) if not isinstance(change, ParamsDependency))
    if {Path(str(file)).resolve() for file in files} <= {summary}:
        write_json(folders.receipt, read_json(folders.receipt) | {"summary": file_digest(summary)})
        record(stage)


def refresh(stages: Sequence[Stage]) -> dict[Stage, str]:
    plans, reports, receipts = (
        [stage for stage in stages if kind_of(stage) == kind]
        for kind in ("plan", "report", "publish")
    )
    failed = run([stage for stage in plans if not absent(stage)])
    for stage in plans:
        if (absent(stage) or (stage in failed and fetches_data(stage))) and plan_stands(stage):
            print(f"{stage.name}: stands, without its data. {failed.pop(stage, '')}".strip())
            record(stage)
    failed |= run([stage for stage in reports if is_stale(stage)])
    # Where the runs are here, the trackers may be too, and get the new report.
    behind = {subject_of(s) for s in stages if kind_of(s) != "publish" and is_stale(s)}
    receipts = [stage for stage in receipts if subject_of(stage) not in behind and is_stale(stage)]
    for stage in filter(absent, receipts):
        renew_receipt(stage)
    return failed | run([stage for stage in receipts if not absent(stage)])


def _in_words(stage: Stage) -> str:
    first, *others = map(str, changes(stage))
    return f"{stage.name.partition('@')[0]} ({first}{f' and {len(others)} more' * bool(others)})"


def print_stale(stale: Sequence[Stage]) -> None:
    by_subject: dict[str, list[Stage]] = {}
    for stage in stale:
        by_subject.setdefault(subject_of(stage), []).append(stage)
    groups: dict[str, list[str]] = {}
    for subject, stages in by_subject.items():
        kinds = set(map(kind_of, stages))
        if "train" in kinds:
            heading = "These need training"
        elif any(absent(stage) for stage in stages if kind_of(stage) != "publish"):
            heading = "These need runs or data that git does not hold"
        else:
            heading = "These are out of date"
        groups.setdefault(heading, []).append(f"  {subject}: {', '.join(map(_in_words, stages))}")
    for heading, lines in groups.items():
        print(f"{heading}, for what has changed:", *lines, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*")
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    if not options.check and (edited := certificate.uncertified_files()):
        sys.exit(f"Edited and not certified: {', '.join(edited)}. Run `nox -s refresh`.")
    os.chdir(ROOT)
    logging.getLogger("dvc").setLevel(logging.ERROR)
    with Repo(str(ROOT)) as repo, repo.lock, repo.scm_context(quiet=True):
        stages = chosen(repo, options.names)
        failed = {} if options.check else refresh(stages)
        stale = list(filter(is_stale, stages))
        print_stale(stale)
    for stage, message in failed.items():
        print(f"{stage.name} failed: {message}")
    if failed or stale:
        first = "Run `make refresh`, and for what it names " if options.check else "Run "
        sys.exit(f"{first}`make repro ARGS=-P`. Then commit.")
    print("Everything is up to date.")


if __name__ == "__main__":
    main()
