"""A Rocket League bot on RocketSim's physics. `game` is all that training depends on."""
