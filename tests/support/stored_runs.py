"""Writes the store's files as a run in training does, at the pace that a test chooses."""

import json
import time

from rlrepro.files import write_json


def append(folder, log, rows):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{log}.jsonl").open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def episodes(steps, score=float):
    return [{"step": step, "return": score(step), "length": 10} for step in steps]


def show_progress(folder, step, budget=1000, messages=(), age=0.0):
    progress = {"format": 1, "step": step, "episodes": step // 10, "progress": step / budget}
    progress |= {"rate": 100.0, "return": 12.5, "resumed_from": None, "messages": list(messages)}
    write_json(folder / "progress.json", progress | {"time": time.time() - age})


def finish(folder, steps, status="finished", note=""):
    write_json(folder / "run.json", {"format": 1, "steps": steps, "status": status, "note": note})
