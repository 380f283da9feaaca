"""What the goldens of the later stages name by import path. An edit changes them."""

import gymnasium as gym


def by_item(run):
    return {"gain": [row["return"] / 3 for row in run.test]}


class FastAndGrey(gym.Wrapper):
    """Draws floats without colour, more often than a video shows them."""

    def __init__(self, env):
        super().__init__(env)
        self.metadata = env.metadata | {"render_fps": 150}

    def render(self):
        return self.env.render()[..., 0] / 300
