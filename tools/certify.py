"""Certify the source against the goldens, or say which behaviour version to raise.

python tools/certify.py            replay the goldens that the edits bear on; write the certificate
python tools/certify.py --all      replay every golden, as after a library's upgrade
python tools/certify.py NAME...    only NAME.yaml of tests/golden/: record new goldens, and no more
python tools/certify.py --check    replay every golden, and write nothing
python tools/certify.py --status   replay nothing: fail if the source is not the certified one
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from goldens import GOLDEN, ROOT, Golden, extract_source, run_goldens

from rlrepro.experiments.documents import read_mapping
from rlrepro.files import read_json_object, write_json
from rlrepro.store import certificate
from rlrepro.training import behaviour
from rlrepro.training.engines.table import ENGINES
from rlrepro.training.simulators import catalogue

CORES = os.cpu_count() or 1
STAGES = GOLDEN / "stages"
TRAINED = {"weights", "logs"}
# Only the arms of this engine import it. A test holds that.
FUSED = "training/engines/fused/"


def recorded_in(file: Path) -> dict[str, Golden]:
    return dict(read_json_object(file.with_suffix(".json")).get("goldens", {}))


def bears_on(edited: str, golden: Golden) -> bool:
    if edited.startswith(FUSED):
        return "fused" in golden["behaviour"]
    jobs = certificate.jobs_of_file(edited)
    return not jobs.isdisjoint({"training", "testing", *golden["behaviour"]})


def _has_raised_version(golden: Golden) -> bool:
    now = {name.lower(): version for name, version in vars(behaviour).items()}
    now |= {name: engine.behaviour for name, engine in ENGINES.items()}
    now["simulators"] = catalogue.BEHAVIOUR
    return any(now.get(part, then) != then for part, then in golden["behaviour"].items())


def _names_in(file: Path) -> list[str]:
    written = read_mapping(file)
    return list(written.get("cases", ["all"]) if file.parent == STAGES else written["arms"])


def to_replay(file: Path, edited: Sequence[str]) -> list[str]:
    """The goldens of `file` that are new, or that an edit or a raised version can change."""
    recorded = recorded_in(file)
    return [
        name
        for name in _names_in(file)
        if name not in recorded
        or _has_raised_version(recorded[name])
        or any(bears_on(path, recorded[name]) for path in edited)
    ]


def _replayed(file: Path, names: Sequence[str], workers: int) -> dict[str, Golden]:
    if file.parent != STAGES:
        return run_goldens(ROOT / "src", file, names, workers)
    from stage_goldens import run_stage_goldens  # `--status` needs no pandas

    return run_stage_goldens(file, workers)


@cache
def _replayed_at(commit: str, file: Path, names: tuple[str, ...]) -> dict[str, Golden]:
    print(f"The stock engine's bits depend on the CPU, so commit {commit} runs here too.")
    with tempfile.TemporaryDirectory() as scratch:
        return run_goldens(extract_source(commit, Path(scratch)), file, names, CORES)


def _commit_that_recorded(golden: Golden, file: Path) -> str:
    if "commit" in golden:
        return str(golden["commit"])
    search = ["git", "log", "--format=%h", "-S", golden["logs"], "--", file.with_suffix(".json")]
    commits = subprocess.run(search, cwd=ROOT, capture_output=True, text=True).stdout.split()
    return (commits or ["HEAD"])[-1]


def _depends_on_cpu(golden: Golden) -> bool:
    return any(not ENGINES[name].any_cpu for name in ENGINES.keys() & golden["behaviour"].keys())


def changed_parts(name: str, recorded: dict[str, Golden], now: Golden, file: Path) -> list[str]:
    """The digests that differ though no version that they depend on was raised."""
    then = recorded[name]
    raised = {part for part, _ in then["behaviour"].items() ^ now["behaviour"].items()}
    parts = [part for part in now if part != "behaviour"]
    held = [] if raised - {"scoring"} else [part for part in parts if part in TRAINED or not raised]
    changed = [part for part in held if then[part] != now[part]]
    if changed and _depends_on_cpu(now):
        commit = _commit_that_recorded(then, file)
        alike = tuple(
            other
            for other, golden in recorded.items()
            if _depends_on_cpu(golden) and _commit_that_recorded(golden, file) == commit
        )
        here = _replayed_at(commit, file, alike)[name]
        return [part for part in held if here[part] != now[part]]
    return changed


def version_to_raise(changed: dict[str, list[str]], goldens: dict[str, Golden]) -> str:
    """The narrowest version that all the changed goldens depend on."""
    trained = [name for name, parts in changed.items() if TRAINED.intersection(parts)]
    if not trained:
        parts = sorted({part.upper() for parts in changed.values() for part in parts})
        names = "SCORING" if "SCORES" in parts else " and ".join(parts)
        return f"{names} in src/rlrepro/training/behaviour.py"
    shared = set.intersection(*(set(goldens[name]["behaviour"]) for name in trained))
    if "simulators" in shared:
        return "BEHAVIOUR in src/rlrepro/training/simulators/catalogue.py"
    if engines := sorted(shared & ENGINES.keys()):
        return f"the behaviour of {engines[0]!r} in src/rlrepro/training/engines/table.py"
    return f"{'COMMAND' if 'command' in shared else 'LOOP'} in src/rlrepro/training/behaviour.py"


def replay(wanted: dict[Path, list[str]], write: bool) -> None:
    """`wanted` names the goldens of each file. The files run side by side, the longest first."""
    files = sorted(wanted, key=lambda file: (file.parent == STAGES, -len(wanted[file])))
    workers = max(1, CORES // max(1, len(files)))
    with ThreadPoolExecutor(CORES) as pool:
        replayed = list(pool.map(lambda file: _replayed(file, wanted[file], workers), files))
    changed, goldens, updated = {}, {}, {}
    for file, now in zip(files, replayed, strict=True):
        recorded = recorded_in(file)
        for name, golden in now.items():
            label = f"{file.stem}/{name}"
            goldens[label] = golden
            if name in recorded and (parts := changed_parts(name, recorded, golden, file)):
                changed[label] = parts
            elif recorded.get(name, {}).get("behaviour") != golden["behaviour"]:
                print(f"{label} is new, or has a new behaviour version.")
                updated.setdefault(file, dict(recorded))[name] = golden
    if changed:
        lines = [f"  {name}: its {' and '.join(parts)} changed" for name, parts in changed.items()]
        advice = (
            f"Undo the change, or raise {version_to_raise(changed, goldens)} "
            "and give the reason in CHANGELOG.md."
        )
        sys.exit("\n".join([f"{len(changed)} of {len(goldens)} goldens changed:", *lines, advice]))
    if updated and not write:
        sys.exit("Not every golden is recorded; run `nox -s certify`.")
    for file, recorded in updated.items():
        write_json(
            file.with_suffix(".json"), {"format": 1, "goldens": dict(sorted(recorded.items()))}
        )
    print(f"{len(goldens)} goldens were replayed, and hold.")


def golden_files(names: Sequence[str] = ()) -> list[Path]:
    files = {file.stem: file for file in sorted(GOLDEN.rglob("*.yaml"))}
    if unknown := [name for name in names if name not in files]:
        sys.exit(f"There are no goldens {', '.join(unknown)}; choose from {', '.join(files)}")
    for file in files.values():
        if removed := sorted(recorded_in(file).keys() - _names_in(file)):
            sys.exit(f"{file.name} has lost the goldens {', '.join(removed)}; put them back")
    return [files[name] for name in names or files]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*")
    for flag in ("--all", "--check", "--status"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()
    source, edited = certificate.snapshot(), certificate.uncertified_files()
    if options.status:
        if edited:
            sys.exit(f"Edited and not certified: {', '.join(edited)}. Run `nox -s certify`.")
        return
    whole = options.names or options.all or options.check
    files = golden_files(options.names)
    wanted = {file: _names_in(file) if whole else to_replay(file, edited) for file in files}
    replay({file: names for file, names in wanted.items() if names}, write=not options.check)
    if edited and not (options.names or options.check):
        certificate.certify(source)
        print(f"Certified. Commit {certificate.CERTIFICATE.relative_to(ROOT)}.")


if __name__ == "__main__":
    main()
