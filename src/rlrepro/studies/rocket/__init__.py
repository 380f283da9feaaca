"""A Rocket League bot on RocketSim's physics. `game` is Rocket-v0, and `league` Rocket-v1."""
