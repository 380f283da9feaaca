"""A boat on a canal must come to rest at its dock. Edit it, or replace it with your own."""

from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw

THRUST = 0.01  # change of speed per step
DOCK = 0.05  # half its width; the canal runs from -1 to 1
AT_REST = 0.005  # the highest speed that counts as docked


class Docking(gym.Env):
    """Actions: 0 pushes left, 1 drifts, 2 pushes right. Each step costs the distance left."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 15}

    def __init__(self, speedometer: bool = True, render_mode: str | None = None) -> None:
        """An experiment sets these arguments under `env.kwargs`."""
        self.speedometer = speedometer
        self.render_mode = render_mode
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (2,), np.float32)
        self.action_space = gym.spaces.Discrete(3)
        self.position = self.speed = 0.0
        self.fuel = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        # Draw all chance from self.np_random, and reset all state, so that episodes repeat.
        self.position = float(self.np_random.choice([-1, 1]) * self.np_random.uniform(0.4, 0.9))
        self.speed, self.fuel = 0.0, 0
        return self._observation(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self.speed += THRUST * (int(action) - 1)
        self.position += self.speed
        self.fuel += int(action != 1)
        if abs(self.position) > 1:
            self.position, self.speed = float(np.sign(self.position)), 0.0
        docked = abs(self.position) < DOCK and abs(self.speed) < AT_REST
        reward = 10.0 if docked else -abs(self.position)
        # Each number in an episode's last info becomes a metric that a hypothesis can name.
        info = {"is_success": docked, "fuel": self.fuel}
        return self._observation(), reward, docked, False, info

    def _observation(self) -> np.ndarray:
        return np.array([self.position, 10 * self.speed if self.speedometer else 0], np.float32)

    def render(self) -> Any:
        image = Image.new("RGB", (440, 100), "lightblue")
        draw = ImageDraw.Draw(image)
        draw.rectangle((220 - 200 * DOCK, 0, 220 + 200 * DOCK, 36), "saddlebrown")
        x = 220 + 200 * self.position
        draw.polygon([(x - 18, 44), (x + 18, 44), (x + 11, 60), (x - 11, 60)], "navy")
        return np.asarray(image)


gym.register("Docking-v0", f"{__name__}:Docking", max_episode_steps=100, reward_threshold=0)
