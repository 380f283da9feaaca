"""Certify the training source against the golden runs, or say which behaviour version to raise.

python tools/certify.py            replay every golden, and write the certificate
python tools/certify.py NAME...    only tests/golden/NAME.yaml: record new goldens, and no more
python tools/certify.py --check    replay, and write nothing
python tools/certify.py --status   replay nothing: fail if the source is not the certified one
"""

import argparse
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from goldens import GOLDEN, ROOT, Golden, extract_source, run_goldens

from rlrepro.files import read_json_object, write_json
from rlrepro.store.certificate import CERTIFICATE, source_digests, uncertified_files
from rlrepro.training.engines.table import ENGINES

PARTS = ("weights", "logs", "scores")


@cache
def _replayed_at(commit: str, file: Path) -> dict[str, Golden]:
    print(f"The stock engine's bits depend on the CPU, so commit {commit} runs here too.")
    with tempfile.TemporaryDirectory() as scratch:
        return run_goldens(extract_source(commit, Path(scratch)), file)


def _commit_that_recorded(golden: Golden, file: Path) -> str:
    search = ["git", "log", "--format=%h", "-S", golden["logs"], "--", file.with_suffix(".json")]
    commits = subprocess.run(search, cwd=ROOT, capture_output=True, text=True).stdout.split()
    return str(golden.get("commit") or (commits or ["HEAD"])[-1])


def changed_parts(name: str, recorded: Golden, now: Golden, file: Path) -> list[str]:
    """The digests that differ though no version that they depend on was raised."""
    raised = {part for part, _ in recorded["behaviour"].items() ^ now["behaviour"].items()}
    held = [] if raised - {"scoring"} else PARTS[:2] if raised else PARTS
    changed = [part for part in held if recorded[part] != now[part]]
    if changed and any(not ENGINES[e].any_cpu for e in ENGINES.keys() & now["behaviour"].keys()):
        here = _replayed_at(_commit_that_recorded(recorded, file), file)[name]
        return [part for part in held if here[part] != now[part]]
    return changed


def version_to_raise(changed: dict[str, list[str]], goldens: dict[str, Golden]) -> str:
    """The narrowest version that all the changed goldens depend on."""
    trained = [name for name, parts in changed.items() if parts != ["scores"]]
    if not trained:
        return "SCORING in src/rlrepro/training/behaviour.py"
    shared = set.intersection(*(set(goldens[name]["behaviour"]) for name in trained))
    if "simulators" in shared:
        return "BEHAVIOUR in src/rlrepro/training/simulators/catalogue.py"
    if engines := sorted(shared & ENGINES.keys()):
        return f"the behaviour of {engines[0]!r} in src/rlrepro/training/engines/table.py"
    return "LOOP in src/rlrepro/training/behaviour.py"


def replay(files: list[Path], write: bool) -> None:
    changed, goldens, updated = {}, {}, {}
    for file in files:
        recorded = read_json_object(file.with_suffix(".json")).get("goldens", {})
        now = run_goldens(ROOT / "src", file)
        if removed := sorted(recorded.keys() - now.keys()):
            sys.exit(f"{file.name} has lost the goldens {', '.join(removed)}; put them back")
        for name, golden in now.items():
            label = f"{file.stem}/{name}"
            goldens[label] = golden
            if name in recorded and (parts := changed_parts(name, recorded[name], golden, file)):
                changed[label] = parts
            elif recorded.get(name, {}).get("behaviour") != golden["behaviour"]:
                print(f"{label} is new, or has a new behaviour version.")
                recorded[name], updated[file] = golden, recorded
    if changed:
        lines = [f"  {name}: its {' and '.join(parts)} changed" for name, parts in changed.items()]
        advice = (
            f"Undo the change, or raise {version_to_raise(changed, goldens)} "
            "and give the reason in docs/reproducibility.md."
        )
        sys.exit("\n".join([f"{len(changed)} of {len(goldens)} goldens changed:", *lines, advice]))
    if updated and not write:
        sys.exit("Not every golden is recorded; run `nox -s certify`.")
    for file, recorded in updated.items():
        write_json(
            file.with_suffix(".json"), {"format": 1, "goldens": dict(sorted(recorded.items()))}
        )
    print(f"{len(goldens)} goldens hold.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--status", action="store_true")
    options = parser.parse_args()
    if options.status:
        if edited := uncertified_files():
            sys.exit(f"Edited and not certified: {', '.join(edited)}. Run `nox -s certify`.")
        return
    before = source_digests()
    named = [GOLDEN / f"{name}.yaml" for name in options.names]
    replay(named or sorted(GOLDEN.glob("*.yaml")), write=not options.check)
    if not (named or options.check):
        write_json(CERTIFICATE, {"format": 1, "files": before})
        print(f"Certified. Commit {CERTIFICATE.relative_to(ROOT)}.")


if __name__ == "__main__":
    main()
