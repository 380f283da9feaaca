"""The CPU time that `rlrepro-vectorise` takes for a logo of 512 pixels, in turns with VTracer.

Imports and the first compilation are left out. The wordmarks are downloaded as for the study.
"""

import statistics
import time

from _measuring import show
from PIL import Image

from rlrepro.studies.logos.v1.artwork import STAGES, packaged
from rlrepro.studies.logos.v1.images import Raster
from rlrepro.studies.logos.v1.policy import read_policy
from rlrepro.studies.logos.v1.tracer.plain import trace
from rlrepro.studies.logos.v1.vectorising import vectorise

SIDE, EACH = 512, 5


def main() -> None:
    logos, policy = packaged({kind: {"test": EACH} for kind in STAGES}, SIDE), read_policy()
    seconds: dict[str, list[float]] = {"rlrepro-vectorise": [], "VTracer's defaults": []}
    vectorise(Image.fromarray(logos[0].image).convert("RGBA"), policy, SIDE)
    for logo in logos:
        start = time.process_time()
        vectorise(Image.fromarray(logo.image).convert("RGBA"), policy, SIDE)
        middle = time.process_time()
        trace(Raster(logo.image))
        seconds["rlrepro-vectorise"].append(middle - start)
        seconds["VTracer's defaults"].append(time.process_time() - middle)
    show(
        f"CPU seconds a logo, over {len(logos)} test logos",
        ["Tracer", "Median", "Slowest"],
        [
            [name, f"{statistics.median(all_):.2f}", f"{max(all_):.2f}"]
            for name, all_ in seconds.items()
        ],
    )


if __name__ == "__main__":
    main()
