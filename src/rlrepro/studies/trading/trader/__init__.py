"""All that a training run uses: the environment, its ledger and the policy.

This folder is part of each run's key, so it imports nothing from the rest of the study.
"""

import gymnasium

gymnasium.register("Setups-v0", f"{__name__}.env:SetupsEnv")
gymnasium.register("BuyAndHold-v0", f"{__name__}.env:BuyAndHoldEnv")
