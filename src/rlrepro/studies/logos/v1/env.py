"""`Logos-v1`: an episode is one logo and up to four choices of how to trace it."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from PIL import Image, ImageDraw, ImageOps

from rlrepro import InputError
from rlrepro.studies.logos.v1.dataset import SPLITS, in_turn, read_logos
from rlrepro.studies.logos.v1.images import Pixels, draw
from rlrepro.studies.logos.v1.tracer.settings import DEFAULTS, SETTINGS
from rlrepro.studies.logos.v1.tracer.tracing import Tracer
from rlrepro.studies.logos.v1.tries import (
    LIMIT,
    MAX_NODE_RATIO,
    MAX_TRACES,
    OBSERVATION_SIZE,
    Observation,
    Try,
    kept,
    observe,
)
from rlrepro.toolkit.settings import suggestion

PANELS = ("input", "latest trace", "kept trace")
PANEL_SIDE, TITLE_HEIGHT = 256, 36


class LogoEnv(gym.Env[Observation, Any]):
    """The return is the share of the gap that the kept trace closes, but at least -1.

    Every trace was measured when the data were prepared, so a step only looks its measures up.

    Options of `reset`: `stage` (1 to 4) admits the kinds of logo up to that stage. `episode`
    goes through the split in order; without it a logo is drawn.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}

    def __init__(
        self,
        data: str = "data/logos",
        split: str = "train",
        traces: int = MAX_TRACES,
        render_mode: str | None = None,
    ) -> None:
        if split not in SPLITS:
            raise InputError(f"unknown split {split!r}; {suggestion(split, SPLITS)}")
        if traces not in range(1, MAX_TRACES + 1):
            raise InputError(f"traces is {traces!r}; give a whole number from 1 to {MAX_TRACES}")
        self._up_to = cache(partial(in_turn, read_logos(Path(data)), split))
        self._traces, self.render_mode = traces, render_mode
        self.action_space = spaces.Discrete(len(SETTINGS))
        self.observation_space = spaces.Box(-LIMIT, LIMIT, (OBSERVATION_SIZE,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        options = options or {}
        for key in options.keys() - {"stage", "episode"}:
            raise InputError(f"unknown option {key!r}; {suggestion(key, ['stage', 'episode'])}")
        logos = self._up_to(options.get("stage", 4))
        place = options["episode"] if "episode" in options else self.np_random.integers(len(logos))
        self._logo = logos[place % len(logos)]
        self._tries: list[Try] = []
        self._paid = 0.0
        return observe(self._tries, self._logo.features), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        logo, setting = self._logo, SETTINGS[int(action)]
        new = all(setting != earlier.setting for earlier in self._tries)
        self._tries.append(logo.against_input[setting])
        worth = logo.gap_closed(kept(self._tries).setting)
        reward, self._paid = worth - self._paid, worth
        # A try that is not kept earns nothing, however bad. This term tells such tries apart.
        info: dict[str, Any] = {"reward_terms": {"quality": new * logo.gap_closed(setting)}}
        done = len(self._tries) == self._traces
        if done:
            info |= self._outcome()
        return observe(self._tries, logo.features), reward, done, False, info

    def _outcome(self) -> dict[str, float]:
        logo = self._logo
        best = kept(self._tries)
        setting, similarity, nodes = logo.against_source[best.setting]
        outcome = {
            "is_success": logo.is_success(setting),
            f"{logo.kind}_success": float(logo.is_success(setting)),
            "gap_closed": round(logo.gap_closed(setting), 6),
            "ssim": similarity.ssim,
            "colour_ssim": similarity.colour_ssim,
            "outline_error": similarity.outline_error,
            "colour_error": similarity.colour_error,
            "warned": float(bool(best.similarity.faults())),
            "nodes": nodes,
            "fewer_than_vtracer": float(nodes < logo.against_source[DEFAULTS].nodes),
            "traces": len({attempt.setting for attempt in self._tries}),
            "logo": logo.number,
            "setting": SETTINGS.index(setting),
        }
        if logo.source_nodes:
            outcome["few_nodes"] = float(nodes <= MAX_NODE_RATIO * logo.source_nodes)
        return outcome

    def render(self) -> Pixels:
        from rlrepro.toolkit.frames import font  # training needs no video libraries

        tracer = Tracer(self._logo.raster())
        height, width, _ = tracer.raster.rgb.shape
        shown = [self._tries[-1], kept(self._tries)] if self._tries else []
        panels = [tracer.raster.rgb, *(draw(tracer(each.setting), width, height) for each in shown)]
        frame = Image.new("RGB", (3 * PANEL_SIDE, TITLE_HEIGHT + PANEL_SIDE), "white")
        for place, (panel, name) in enumerate(zip(panels, PANELS, strict=False)):
            small = ImageOps.contain(Image.fromarray(panel), (PANEL_SIDE, PANEL_SIDE))
            frame.paste(small, (PANEL_SIDE * place, TITLE_HEIGHT))
            ImageDraw.Draw(frame).text((PANEL_SIDE * place + 16, 2), name, "#555555", font(26))
        return np.array(frame)


gym.register("Logos-v1", entry_point=f"{__name__}:LogoEnv")
