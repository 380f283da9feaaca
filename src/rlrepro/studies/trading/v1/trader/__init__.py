"""The environment `rlrepro.studies.trading.v1.trader:Setups-v1`, and all that a run uses."""

import gymnasium

gymnasium.register("Setups-v1", f"{__name__}.env:GatesEnv")
