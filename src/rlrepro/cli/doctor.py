"""`rlrepro doctor`: whether this machine is ready, in general and for one experiment."""

import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from packaging.utils import canonicalize_name
from requests.utils import get_netrc_auth

from rlrepro.errors import InputError
from rlrepro.experiments.documents import read_mapping
from rlrepro.experiments.messages import validated
from rlrepro.experiments.pipelines import unlisted
from rlrepro.experiments.plan import Plan, state_folder
from rlrepro.experiments.reading import read_experiment
from rlrepro.experiments.schema import Experiment, TrackingSettings
from rlrepro.experiments.settings import EnvSettings
from rlrepro.formatting import listing, on_task
from rlrepro.planning import requirements
from rlrepro.planning.planner import plan_of
from rlrepro.planning.traits import ONE_COPY
from rlrepro.store.keys import jobs_of
from rlrepro.tracking.wandb_runs import wandb_mode
from rlrepro.training.engines.table import ENGINES
from rlrepro.training.episodes import ENDLESS
from rlrepro.workers import gpus
from rlrepro.workers.devices import with_devices
from rlrepro.workers.pool import LocalPool, Pool, cores
from rlrepro.workers.supervisor import Call, Failure, call_for

PATIENCE = 30.0  # seconds for a random episode to end
MIN_FREE_BYTES = 10**9
TIMEOUT = 300.0  # seconds
PARAMS = Path("params.yaml")
WANDB_CREDENTIALS = ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE")


@dataclass(frozen=True)
class Check:
    subject: str
    status: Literal["ok", "note", "FAIL"]
    finding: str


def in_worker(pool: Pool, subject: str, call: Call) -> Check:
    [(_, result)] = pool.run([call])
    if isinstance(result, Failure):
        return Check(subject, "FAIL", result.message)
    return Check(subject, "ok", result or "")


@dataclass
class _Use:
    label: str  # of the first place that uses the environment
    env: EnvSettings
    timeout: float
    scored: bool = False  # its episodes must end
    filmed: bool = False


def _environments(plan: Plan, refused: set[str]) -> list[_Use]:
    found: dict[str, _Use] = {}
    for arm in plan.every_arm():
        name, settings = on_task(arm.name, arm.task), arm.settings
        places = {"": settings.env, ", test": settings.test_env}
        places[", validation"] = settings.validation_env
        for stage in settings.curriculum:
            options = stage.options | ({"opponent": None} if stage.self_play else {})
            changes = {"kwargs": stage.kwargs, "options": options}
            places[f", stage {stage.name}"] = settings.env.changed(changes)
        validates = settings.learns and settings.evaluation.validation_episodes > 0
        for place, env in places.items() if name not in refused else ():
            single = env.changed(ONE_COPY)
            new = _Use(f"{env.id} (arm {name}{place})", single, settings.stall_timeout)
            use = found.setdefault(single.model_dump_json(), new)
            use.filmed |= place == ", test"
            use.scored |= place == ", test" or (place == ", validation" and validates)
    return list(found.values())


def _environment(use: _Use, pool: Pool) -> Iterator[Check]:
    def ask(function: str, *arguments: object) -> object:
        [(_, answer)] = pool.run([Call(function, (use.env, *arguments), use.timeout)])
        return answer

    fault = ask("rlrepro.training.environments.determinism:why_it_does_not_repeat")
    if isinstance(fault, Failure):
        yield Check("environment", "FAIL", f"{use.label}: {fault.message}")
        return
    if fault:
        yield Check("environment", "FAIL", f"{use.label} is not deterministic: {fault}")
    else:
        yield Check("environment", "ok", f"{use.label} is deterministic")
    if use.scored:
        steps = ask(
            "rlrepro.training.environments.conformance:steps_without_an_end", ENDLESS, PATIENCE
        )
        if isinstance(steps, Failure):
            yield Check("environment", "FAIL", f"{use.label}: {steps.message}")
        elif steps:
            yield Check(
                "environment",
                "FAIL" if steps == ENDLESS else "note",
                f"{use.label}: episodes do not end within {steps:,} random steps, and there is no "
                "time limit; set env.max_episode_steps",
            )
    frames = ask("rlrepro.results.videos:describe_frames") if use.filmed else None
    if isinstance(frames, Failure):  # the scores do not need it
        yield Check("video", "note", f"{use.label} will have none: {frames.message}")
    elif frames:
        yield Check("video", "ok", f"{use.label} {frames}")


def examine_plan(plan: Plan, pool: Pool) -> Iterator[Check]:
    refused = set()  # arms whose environments would only fail again, and less clearly
    for arm, job in {on_task(*job.id[:2]): job for job in jobs_of(plan)}.items():
        [(_, failure)] = pool.run([call_for(job.settings, "rlrepro.workers.calls:check", job)])
        if isinstance(failure, Failure):
            refused |= {arm} if failure.message.startswith("env: ") else set()
            yield Check("arm", "FAIL", f"{arm}: {failure.message}")
        else:
            agent = job.settings.agent
            how = [getattr(agent, key) for key in ("engine", "device") if hasattr(agent, key)]
            yield Check("arm", "ok", f"{arm}: {', '.join([agent.algorithm, *how])}")
    for use in _environments(plan, refused):
        yield from _environment(use, pool)


def _python() -> Check:
    found, version = shutil.which("python"), platform.python_version()
    if found and Path(found).parent == Path(sys.executable).parent:
        return Check("python", "ok", f"{version} at {sys.executable}")
    advice = f"DVC's stages call {found or '`python`, which is absent'}; activate this environment"
    return Check("python", "note", f"{version} at {sys.executable}, but {advice}")


def _git() -> Check:
    if found := shutil.which("git"):
        return Check("git", "ok", found)
    return Check("git", "note", "not found; `rlrepro run` works without it, and DVC does not")


def _deciding_libraries(plan: Plan | None) -> set[str]:
    """Those in the plan's keys, or without a plan those of a run on the lander."""
    if plan:
        return {name for arm in plan.every_arm() for name in arm.libraries}
    return {"box2d", "gymnasium", "numpy"}.union(*(kind.libraries for kind in ENGINES.values()))


def _libraries(plan: Plan | None = None) -> Check:
    present = requirements.installed()
    if absent := [name for name in requirements.needed() if name not in present]:
        return Check(
            "libraries", "FAIL", f"not installed: {listing(absent, 5)}; install rlrepro again"
        )
    lock = next((lock for lock in requirements.LOCKS if lock.is_file()), None)
    if lock is None:
        return Check("libraries", "note", "there is no lock in this folder to compare them with")
    pins = {canonicalize_name(pin.name): pin.specifier for pin in requirements.pins(lock)}
    compared = {name: present[name].version for name in pins if name in present}
    astray = [n for n, v in compared.items() if not pins[n].contains(v, prereleases=True)]
    if not compared:
        return Check("libraries", "note", f"{lock} pins none of the installed libraries")
    if not astray:
        return Check("libraries", "ok", f"{len(compared)} match {lock}")
    decisive = [name for name in astray if name in _deciding_libraries(plan)]
    listed = listing([f"{n} is {compared[n]}, not {pins[n]}" for n in decisive or astray], 5)
    effect = "so stored runs will not be reproduced" if decisive else "which changes no weights"
    finding = f"{listed.replace('==', '')}, {effect}; install the versions in {lock}"
    return Check("libraries", "FAIL" if decisive else "note", finding)


def _disk(out: Path) -> Check:
    home = state_folder(out)
    nearest = next(folder for folder in (home, *home.parents) if folder.exists())
    try:
        with tempfile.TemporaryFile(dir=nearest):
            free = shutil.disk_usage(nearest).free
    except OSError as error:
        return Check("disk", "FAIL", f"cannot write in {nearest}: {error.strerror}")
    finding = f"{free / 1e9:.1f} GB free for {home}"
    if free < MIN_FREE_BYTES:
        return Check("disk", "FAIL", f"{finding}; make room, for example with `rlrepro gc`")
    return Check("disk", "ok", finding)


def describe_device() -> str:
    """Runs in a worker, which sees torch as training does."""
    import torch

    torch.ones(64, 64).matmul(torch.ones(64, 64)).tanh()  # dies if the CPU lacks the pinned kernels
    kernels = torch.backends.cpu.get_cpu_capability()
    return f"torch {torch.__version__}, {cores()} cores with {kernels} kernels"


def _gpus() -> Iterator[Check]:
    found = gpus.survey()
    for gpu in found.usable:
        yield Check("GPU", "ok", f"GPU {gpu.entry} ({gpu.name}) runs torch's kernels")
    for fault in found.faults:  # arms on the CPU can do without
        yield Check("GPU", "note", fault)
    if found == gpus.Survey():
        yield Check("GPU", "ok", "none is visible, and none is needed")


def describe_encoder() -> str:
    """Runs in a worker, and really encodes."""
    import imageio.v2 as imageio
    import imageio_ffmpeg
    import numpy as np

    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "test.mp4")
        imageio.mimwrite(file, [np.zeros((32, 32, 3), np.uint8)] * 3, codec="libx264")
        if imageio_ffmpeg.count_frames_and_secs(str(file))[0] != 3:
            raise InputError("ffmpeg loses frames")
    return f"ffmpeg {imageio_ffmpeg.get_ffmpeg_version()} writes H.264"


def _wandb(tracking: TrackingSettings) -> Check:
    try:
        mode = wandb_mode(tracking)
    except InputError as error:
        return Check("W&B", "FAIL", str(error))
    shown = f"{mode} (set by WANDB_MODE)" if os.environ.get("WANDB_MODE") else mode
    if mode != "online":
        return Check("W&B", "ok", f"{shown}: nothing is uploaded")
    # `wandb login` keeps its key in netrc. Asking W&B's own client would reach the network.
    server = os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")
    if any(map(os.environ.get, WANDB_CREDENTIALS)) or get_netrc_auth(server):
        return Check("W&B", "ok", f"{shown}: a key is set, and was not tried")
    return Check("W&B", "FAIL", f"{shown}, with no key; run `wandb login` or set WANDB_API_KEY")


def _default_tracking() -> TrackingSettings:
    """What the working folder's `params.yaml` gives every experiment."""
    defaults = read_mapping(PARAMS).get("defaults") if PARAMS.is_file() else None
    tracking = defaults.get("tracking") if isinstance(defaults, dict) else None
    return validated(TrackingSettings, tracking, f"{PARAMS}: defaults.tracking")


def _pipeline() -> Iterator[Check]:
    if PARAMS.is_file() and Path("dvc.yaml").is_file():
        for file in unlisted(Path()):
            yield Check("pipeline", "note", f"it leaves out {file}; run `rlrepro add {file}`")


def _data(entry: str) -> Check:
    path = Path(entry)
    if not path.exists():
        return Check("data", "FAIL", f"{entry} is absent; fetch it, for example with `dvc pull`")
    files = [file for file in (path, *path.rglob("*")) if file.is_file()]
    if unreadable := [file.as_posix() for file in files if not os.access(file, os.R_OK)]:
        return Check("data", "FAIL", f"cannot read {listing(unreadable, 5)}")
    size = sum(file.stat().st_size for file in files)
    if not size:
        return Check("data", "FAIL", f"{entry} is empty; fetch it, for example with `dvc pull`")
    return Check("data", "ok", f"{entry}: {size:,} bytes in {len(files)} file(s)")


def examine(file: Path | None, overrides: Sequence[str], out: Path) -> Iterator[Check]:
    experiment: Experiment | None = read_experiment(file, overrides) if file else None
    data = [_data(entry) for entry in experiment.inputs] if experiment else []
    has_data = all(check.status == "ok" for check in data)
    plan = plan_of(experiment, file, overrides) if experiment and file and has_data else None
    yield from (_python(), _git(), _libraries(plan), _disk(out))
    with closing(LocalPool(1)) as pool:
        yield in_worker(pool, "device", Call(f"{__name__}:describe_device", (), TIMEOUT))
        yield from _gpus()
        yield in_worker(pool, "video", Call(f"{__name__}:describe_encoder", (), TIMEOUT))
        yield _wandb(experiment.tracking if experiment else _default_tracking())
        yield from (*_pipeline(), *data)
        if plan:
            yield from examine_plan(with_devices(plan, out), pool)
