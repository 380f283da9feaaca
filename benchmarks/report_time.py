"""How long a report takes on 20 runs and on 200, from the start of Python, and its size in git.

The tables are made up, in the full size of real ones: 100 spans of training and updates per run.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "src"), str(ROOT / "tests" / "support")]

from synthetic_results import write_results  # noqa: E402

SHAPES = ((2, 10), (20, 1), (2, 100), (20, 10))  # arms and seeds


def measure(out: Path, arms: int, seeds: int) -> tuple[float, float, int]:
    """Seconds on the clock and of the processor, and bytes that git would hold of the report."""
    name = f"made-{arms}-{seeds}"
    levels = {f"arm{index}": 220 + 3 * index for index in range(arms)}
    write_results(out / "results" / name, levels, seeds)
    (out / f"{name}.yaml").write_text(
        f"seeds: {seeds}\nhypotheses: [{{treatment: arm1, control: arm0}}]\n"
        f"arms: {{{', '.join(f'{arm}: {{}}' for arm in levels)}}}\n"
    )
    command = [sys.executable, str(ROOT / "src"), "rlrepro", "report", f"{name}.yaml"]
    started, before = time.perf_counter(), os.times()
    subprocess.run(command, cwd=out, check=True, stdout=subprocess.DEVNULL)
    clock, used = time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])
    report = out / "reports" / name
    kept = [
        path
        for pattern in ("*.md", "*.txt", "*.json", "figures/*")
        for path in report.glob(pattern)
    ]
    return clock, used, sum(path.stat().st_size for path in kept)


def main() -> None:
    print("| Arms | Seeds | Clock (s) | Processor (s) | Ratio to the first | In git (kB) |")
    print("|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as out:
        first = 0.0
        for arms, seeds in SHAPES:
            clock, used, size = measure(Path(out), arms, seeds)
            cost = used or clock  # Windows does not count children's time
            first = first or cost
            print(
                f"| {arms} | {seeds} | {clock:.1f} | {used:.1f} | {cost / first:.1f} "
                f"| {size // 1000} |"
            )


if __name__ == "__main__":
    main()
