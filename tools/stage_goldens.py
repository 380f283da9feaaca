"""The goldens of what follows training: the tables, the stopping rule, the videos and a search.

Each has its file in tests/golden/stages/, which is named for its behaviour version.
"""

import json
import random
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from goldens import ROOT, Golden, digest, run_command

from rlrepro.analysis.attempts import judged
from rlrepro.experiments.documents import read_mapping
from rlrepro.experiments.plan import Folders
from rlrepro.experiments.reading import read_experiment
from rlrepro.files import file_digest, read_json
from rlrepro.planning.looks import follow_looks
from rlrepro.planning.planner import plan_of
from rlrepro.planning.registering import record_results, registration_of
from rlrepro.results.description import recorded_arms
from rlrepro.results.loading import load_results
from rlrepro.results.scoring import DIGITS, Tables, write_tables
from rlrepro.store.certificate import UNCERTIFIED
from rlrepro.store.keys import Job, jobs_of
from rlrepro.training import behaviour

ITEMS = 12
# The commands of each golden, and the files that it digests.
RUN = {
    "tables": (("train", "evaluate"), ("results/*/*.csv", "results/*/metrics.json")),
    "filming": (("train", "evaluate", "render"), ("reports/*/videos/*", "reports/*/preview/*")),
    "searching": (("tune",), ("searches/*/trials.csv", "presets/agent/*")),
}


def run_stage_goldens(file: Path, workers: int) -> dict[str, Golden]:
    own = {file.stem: getattr(behaviour, file.stem.upper())}
    if file.stem == "stopping":
        asked = read_mapping(file)
        return {
            name: {
                "stopping": _stopped(case, asked["seeds"], asked["differences"]),
                "behaviour": own,
            }
            for name, case in asked["cases"].items()
        }
    commands, patterns = RUN[file.stem]
    with TemporaryDirectory() as scratch:
        out = Path(scratch)
        run_command(ROOT / "src", out, "plan", file)
        for command in commands:
            run_command(ROOT / "src", out, command, file, "--workers", workers)
        files = sorted(made for pattern in patterns for made in out.glob(pattern))
        bits = {made.relative_to(out).as_posix(): file_digest(made) for made in files}
        if file.stem == "tables":
            bits["experiment.json"] = _layout(read_json(out / "results/tables/experiment.json"))
        plans = (read_json(out / "plans" / file.stem / f"{n}.json") for n in ("train", "test"))
        arms = [arm for plan in plans for arm in plan["arms"].values()]
    below = {part: version for arm in arms for part, version in arm["behaviour"].items()}
    return {"all": {file.stem: digest(bits), "behaviour": below | own}}


def _layout(about: dict) -> str:
    """The values are settings and libraries, which the plan holds too."""
    of_arms = {key for entry in recorded_arms(about).values() for key in entry}
    return digest([about["format"], sorted(about), sorted(of_arms - {UNCERTIFIED, "reads"})])


def _stopped(case: dict, seeds: dict, differences: list[float]) -> str:
    """The seeds that each arm is given, and the intervals by which that was decided."""
    claim, attempts = case.pop("claim", {}), case.pop("attempts", 1)
    sign = -1 if claim.get("expect") == "lower" else 1
    pairs = {(f"a{n}", f"b{n}"): sign * lead for n, lead in enumerate(differences)}
    means = {arm: mean for (a, b), lead in pairs.items() for arm, mean in ((a, lead), (b, 0))}
    written = {
        "hypotheses": [claim | {"treatment": a, "control": b} for a, b in pairs],
        "base": {"env": {"id": "CartPole-v1"}, "agent": {"algorithm": "random"}},
        "arms": {arm: {"env": {"max_episode_steps": 9 + n}} for n, arm in enumerate(means)},
    }
    found = []
    with TemporaryDirectory() as scratch:
        out, file = Path(scratch), Path(scratch, "looks.yaml")
        folders = Folders(out, file.stem)
        for attempt in range(attempts):
            own = {"seeds": seeds | {"start": attempt * seeds["at_most"]}}
            file.write_text(json.dumps(written | case | own))
            experiment = read_experiment(file, ())
            plan = plan_of(experiment, file, ())
            jobs, rows = follow_looks(plan, out, jobs_of(plan), partial(_drawn, means))
            write_tables(folders.results, plan, rows)
            record_results(experiment, folders, folders.results)
            results = load_results(folders.results)
            registration = registration_of(experiment, folders)
            found.append([job.id for job in jobs])
            for hypothesis in experiment.hypotheses:
                entry = judged(results, hypothesis, experiment, registration)
                # Few digits, since the last ones may differ between CPUs.
                found.append([entry["verdict"], [f"{end:.4g}" for end in entry["interval"] or ()]])
    return digest(found)


def _drawn(means: dict[str, float], jobs: list[Job]) -> Tables:
    rows: Tables = {name: [] for name in DIGITS}
    for job in jobs:
        draw, run = random.Random(repr(tuple(job.id))).random, job.id.columns
        level = means[job.id.arm] + 2 * (draw() + draw() - 1)
        returns = [level + draw() - 0.5 for _ in range(ITEMS)]
        sometimes = {"info.sometimes": level} if draw() < 0.95 else {}
        rows["runs"].append(run | {"status": "finished", "steps": 1, "weights": ""})
        rows["scores"].append(run | {"return": fmean(returns)} | sometimes)
        rows["test"] += [run | {"episode": n, "return": value} for n, value in enumerate(returns)]
    return rows
