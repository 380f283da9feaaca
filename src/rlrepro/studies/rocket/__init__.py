"""A Rocket League bot on RocketSim's physics. `league` is the game, and `ingame` is for RLBot."""
