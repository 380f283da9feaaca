"""The game as a Gymnasium environment: `rlrepro.studies.rocket.game:Rocket-v0`."""

import gymnasium

gymnasium.register("Rocket-v0", entry_point="rlrepro.studies.rocket.game.env:RocketEnv")
