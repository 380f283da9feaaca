"""The render stage: film the median test episode of each arm's median seed."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rlrepro import outputs
from rlrepro.cli.evaluate import finished_runs
from rlrepro.experiments.plan import Folders, Plan, RunId
from rlrepro.files import read_json_object, write_json
from rlrepro.formatting import count, on_task
from rlrepro.planning.matching import require_settings
from rlrepro.results.table_files import table_file
from rlrepro.results.tables import read_table
from rlrepro.results.testing import FinishedRun
from rlrepro.results.videos import write_gif
from rlrepro.training.environments.episode_rows import Row
from rlrepro.workers.pool import Pool
from rlrepro.workers.supervisor import Failure, call_for

log = logging.getLogger(__name__)
GIF_ARMS = 4
NO_FRAMES = "The environment does not render to rgb_array."
INDEX, GIF = "preview/videos.json", "preview/episodes.gif"


def _median(rows: Sequence[dict[str, str]]) -> dict[str, str]:
    """The lower of two middle rows, so that a video never flatters."""
    return sorted(rows, key=lambda row: float(row["return"]))[(len(rows) - 1) // 2]


def _chosen(plan: Plan, results: Path) -> list[Row]:
    about = read_json_object(results / "experiment.json")
    scores, test = (_by_arm(read_table(table_file(results, t, about))) for t in ("scores", "test"))
    wanted = f"info.{(plan.experiment.report.film or '').removeprefix('info.')}"
    chosen = []
    for arm in (arm for arms in plan.tasks.values() for arm in arms.values()):  # task by task
        if arm.settings.has_own_score:
            continue
        run = RunId.of_row(_median(scores[arm.name, arm.task]))
        played = [row for row in test[arm.name, arm.task] if int(row["seed"]) == run.seed]
        episode = _median([row for row in played if row.get(wanted)] or played)
        numbers = {key: int(episode[key]) for key in ("episode", "length")}
        file = f"videos/{run.path.parent.as_posix()}.mp4"
        chosen.append(run.columns | numbers | {"return": float(episode["return"]), "file": file})
    return chosen


def _by_arm(rows: Sequence[dict[str, str]]) -> dict[tuple[str, str], list[dict[str, str]]]:
    groups: dict[tuple[str, str], list[dict[str, str]]] = {}
    for row in rows:
        groups.setdefault(RunId.of_row(row)[:2], []).append(row)
    return groups


def _name(video: Row) -> str:
    return on_task(video["arm"], video.get("task"))


def _caption(video: Row) -> str:
    style = ".1f" if abs(video["return"]) >= 10 else ".3g"
    return f"{_name(video)}, seed {video['seed']}: return {video['return']:{style}}"


def written_before(report: Path) -> list[str]:
    index = read_json_object(report / INDEX)
    files = [video["file"] for video in index.get("videos", ())]
    return [INDEX, *files, *filter(None, [index.get("gif")])] if "videos" in index else []


def render(plan: Plan, out: Path, pool: Pool) -> bool:
    """Whether filming again would give the same, which it may not after a fault."""
    folders = Folders(out, plan.name)
    runs = {run.id: run for run in finished_runs(plan, out)}
    require_settings(plan.experiment, plan.file, folders.results)
    chosen = _chosen(plan, folders.results)
    with outputs.replacing(folders.report, "render", written_before(folders.report)) as new:
        for folder in {Path("preview"), *(Path(video["file"]).parent for video in chosen)}:
            (new / folder).mkdir(parents=True, exist_ok=True)
        index = _film(chosen, runs, new, pool)
        is_final = index["note"] in ("", NO_FRAMES)
        if unloaded := {arm.name: 0 for arm in plan.every_arm() if arm.settings.has_own_score}:
            names = ", ".join(unloaded)
            index["note"] = f"{index['note']} Without agent.load, {names} cannot be filmed.".strip()
        write_json(new / INDEX, index)
    log.info("%s: %s. %s", plan.name, count(len(index["videos"]), "video"), index["note"])
    return is_final


def _film(chosen: list[Row], runs: dict[RunId, FinishedRun], report: Path, pool: Pool) -> Row:
    calls = []
    for video in chosen:
        run, file = runs[RunId.of_row(video)], (report / video["file"]).resolve()
        args = (run.settings, run.id.seed, run.folder, video, _caption(video), file)
        calls.append(call_for(run.settings, "rlrepro.results.videos:film", *args))
    faults: dict[int, str] = {}
    clips: dict[int, Any] = {}
    for place, filmed in pool.run(calls):
        if fault := _fault(chosen[place], filmed):
            faults[place] = fault
            (report / chosen[place]["file"]).unlink(missing_ok=True)
        else:  # only the GIF's frames are kept, however many videos there are
            clips = dict(sorted({**clips, place: filmed}.items())[:GIF_ARMS])
    if clips:
        stills = {_caption(chosen[place]): filmed[1] for place, filmed in clips.items()}
        write_gif(report / GIF, stills, clips[max(clips)][2])
    videos = [video for place, video in enumerate(chosen) if place not in faults]
    note = " ".join(dict.fromkeys(faults[place] for place in sorted(faults)))
    return {"format": 1, "videos": videos, "gif": GIF if clips else None, "note": note}


def _fault(video: Row, filmed: Any) -> str:
    if filmed is None:
        return NO_FRAMES
    if isinstance(filmed, Failure):
        log.warning("Filming arm %s failed: %s", _name(video), filmed.message)
        # Only our own advice goes into the report. Other messages may hold this machine's paths.
        why = f": {filmed.message}" if filmed.bad_input else ""
        return f"Filming {_name(video)} failed{why}."
    if not math.isclose(filmed[0]["return"], video["return"], rel_tol=1e-6):
        reason = f"Played again, the episode of {_name(video)} gave another return."
        log.warning("%s The environment is not deterministic.", reason)
        return reason
    return ""
