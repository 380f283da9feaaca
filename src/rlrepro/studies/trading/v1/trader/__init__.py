"""The environment `rlrepro.studies.trading.v1.trader:Setups-v1`, and all that a run uses.

This folder is part of each run's key, so it imports nothing from the rest of the study.
"""

import gymnasium

gymnasium.register("Setups-v1", f"{__name__}.env:GatesEnv")
