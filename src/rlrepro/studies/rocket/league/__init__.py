"""The game as a Gymnasium environment: `rlrepro.studies.rocket.league:Rocket-v1`.

Its players see only what RLBot's packets hold, so a policy trained here can enter the game.
"""

import gymnasium

# The check for a reset before the first step would cost two calls at every step.
gymnasium.register("Rocket-v1", "rlrepro.studies.rocket.league.env:RocketEnv", order_enforce=False)
