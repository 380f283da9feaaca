"""The other program of the golden run `command`. It logs returns that follow from its arguments."""

import random
import sys
from pathlib import Path

if __name__ == "__main__":
    folder, seed, steps = sys.argv[1:]
    draw = random.Random(int(seed)).random
    rows = [f"{step / 8 + draw():.4f},8,{step}" for step in range(0, int(steps), 8)]
    Path(folder, "monitor.csv").write_text("\n".join(['#{"t_start": 0}', "r,l,t", *rows, ""]))
