"""A video of one test episode, and a small GIF of several side by side."""

import math
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import imageio.v2 as imageio
import matplotlib
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from rlrepro.errors import EnvironmentFaultError
from rlrepro.experiments.seeds import Stream
from rlrepro.experiments.settings import EnvSettings, Settings
from rlrepro.results.testing import tested_player
from rlrepro.training.environments.building import Env, make_env, reset_options
from rlrepro.training.environments.episode_rows import Row
from rlrepro.training.environments.supervision import environment_call
from rlrepro.training.episodes import play

_CHANNELS = (1, 3, 4)
_UNIT = 1.5  # colours from 0 to 1 may overshoot a little
MAX_FRAMES = 3000  # a longer episode is sped up
MAX_RATE = 60  # frames per second; a simulator with shorter steps has frames left out
MIN_WIDTH = 320  # smaller frames are enlarged, so that the caption can be read
GIF_FRAMES = 80
GIF_BYTES = 400_000
GIF_PANEL = 300
CAPTION = 24  # pixels

# Without these the bytes depend on the number of cores and on the CPU.
_EXACT = (
    "-threads 1 -x264-params cpu-independent=1 -sws_flags bicubic+accurate_rnd+bitexact "
    "-fflags +bitexact -flags:v +bitexact -preset veryfast -movflags +faststart"
)


class FrameConverter:
    """Takes bytes, or floats from 0 to 1 or to 255; grey, RGB or RGBA; channels last or first."""

    def __init__(self) -> None:
        self._white = 1.0  # once a film has shown that it is 255, a dark frame stays dark

    def __call__(self, rendered: Any) -> NDArray[np.uint8]:
        """Rows of RGB pixels."""
        frame = np.asarray(rendered)
        if frame.ndim == 3 and frame.shape[2] not in _CHANNELS and frame.shape[0] in _CHANNELS:
            frame = np.moveaxis(frame, 0, 2)
        is_picture = frame.ndim == 2 or (frame.ndim == 3 and frame.shape[2] in _CHANNELS)
        if not (is_picture and frame.size and frame.dtype.kind in "biuf"):
            found = f"an array of shape {frame.shape}" if frame.ndim else f"{rendered!r:.60}"
            raise EnvironmentFaultError(
                f"the environment's render returned {found}; with render_mode 'rgb_array', "
                "return an array of shape (height, width, 3)"
            )
        if frame.dtype.kind in "bf":
            frame = np.nan_to_num(frame.astype(np.float32))
            self._white = 255.0 if frame.max() > _UNIT else self._white
            frame = np.rint(frame * (255 / self._white))
        if frame.dtype != np.uint8:
            frame = frame.clip(0, 255).astype(np.uint8)
        frame = np.atleast_3d(frame)
        return frame.repeat(3, axis=2) if frame.shape[2] == 1 else frame[..., :3]


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """The same glyphs on every machine, whatever fonts and text shapers it has."""
    file = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    return ImageFont.truetype(file, size, layout_engine=ImageFont.Layout.BASIC)


def _captioned(frame: Image.Image, text: str) -> Image.Image:
    """The frame under a line of text, with the even sides that H.264 needs."""
    width, height = frame.width + frame.width % 2, frame.height + frame.height % 2
    page = Image.new("RGB", (width, height + CAPTION), "white")
    page.paste(frame, (0, CAPTION))
    for size in range(14, 6, -1):
        if font(size).getlength(text) <= width - 12:
            break
    ImageDraw.Draw(page).text((6, CAPTION // 2), text, "black", font(size), anchor="lm")
    return page


class _Camera:
    """Writes the frames of an episode to a video, and keeps small ones for the GIF."""

    def __init__(self, writer: Any, caption: str, stride: int, length: int) -> None:
        self._writer, self._caption, self._stride, self._length = writer, caption, stride, length
        self._step, self._convert = -1, FrameConverter()
        self._size: tuple[int, int] | None = None  # that of the first frame
        self._page: NDArray[np.uint8] | None = None
        self.stills: dict[int, Image.Image] = {}

    def __call__(self, env: Env) -> None:
        self._step += 1
        last = self._step == self._length
        if self._step % self._stride and not last:
            return
        with environment_call:
            rendered = env.render()
        frame = self._convert(rendered)
        zoom = math.ceil(MIN_WIDTH / frame.shape[1])
        width, height = self._size = self._size or (frame.shape[1] * zoom, frame.shape[0] * zoom)
        if frame.shape[:2] != (height, width):
            frame = np.asarray(Image.fromarray(frame).resize(self._size, Image.Resampling.NEAREST))
        if self._page is None:
            self._page = np.array(_captioned(Image.fromarray(frame), self._caption))
        self._page[CAPTION : CAPTION + height, :width] = frame
        self._writer.append_data(self._page)
        if last or len(self.stills) * self._length <= self._step * 2 * GIF_FRAMES:
            small = (GIF_PANEL, max(1, height * GIF_PANEL // width))
            self.stills[self._step] = Image.fromarray(frame).resize(small, Image.Resampling.BOX)


def frame_rate(settings: EnvSettings) -> float | None:
    """Steps per second, or None if the environment offers no frames."""
    with environment_call, closing(make_env(settings)) as env:
        metadata = env.metadata
    if "rgb_array" not in metadata.get("render_modes", ()):
        return None
    return metadata.get("render_fps") or 30


def describe_frames(settings: EnvSettings) -> str | None:
    """Draws one, for `doctor`."""
    if frame_rate(settings) is None:
        return None
    with environment_call, closing(make_env(settings, render=True)) as env:
        env.reset(seed=0, options=reset_options(settings, 0) or None)
        rendered = env.render()
    return "draws frames of {1} x {0} pixels".format(*FrameConverter()(rendered).shape)


def film(
    settings: Settings, seed: int, run: Path, scored: Row, caption: str, file: Path
) -> tuple[Row, dict[int, Image.Image], float] | None:
    """Play test episode `scored` again. Gives its row, stills by step, and steps per second."""
    if (rate := frame_rate(settings.test_env)) is None:
        return None
    thinning = math.ceil(rate / MAX_RATE)
    stride = max(thinning, math.ceil(scored["length"] / MAX_FRAMES))
    writer = imageio.get_writer(
        file, fps=rate / thinning, quality=6, macro_block_size=2, output_params=_EXACT.split()
    )
    with closing(writer):
        camera = _Camera(writer, caption, stride, scored["length"])
        player = tested_player(settings, run)
        [row] = play(player, settings, seed, Stream.TEST, [scored["episode"]], camera)
    return row, camera.stills, rate


def _sheet(panels: Sequence[Image.Image]) -> Image.Image:
    columns = 2 if len(panels) == 4 else len(panels)
    width, height = GIF_PANEL + 4, max(panel.height for panel in panels)
    sheet = Image.new("RGB", (columns * width - 4, height * (len(panels) // columns)), "white")
    for place, panel in enumerate(panels):
        sheet.paste(panel, (place % columns * width, place // columns * height))
    return sheet


def write_gif(file: Path, clips: dict[str, dict[int, Image.Image]], rate: float) -> None:
    """Clips by caption, on one clock. One that ends early holds its last frame."""
    length = max(max(stills) for stills in clips.values())
    count = min(GIF_FRAMES, length + 1)
    while True:
        sheets = [
            _sheet(
                [
                    _captioned(stills[max(s for s in stills if s <= step)], caption)
                    for caption, stills in clips.items()
                ]
            )
            for step in (place * length // (count - 1) for place in range(count))
        ]
        # One palette, so that only what moves is stored.
        samples = np.vstack([np.asarray(sheets[place]) for place in (0, count // 2, -1)])
        palette = Image.fromarray(samples).quantize(64, Image.Quantize.FASTOCTREE)
        first, *rest = (s.quantize(palette=palette, dither=Image.Dither.NONE) for s in sheets)
        pause = max(20, min(round(1000 * length / rate / (count - 1)), max(125, 8000 // count)))
        first.save(
            file, save_all=True, append_images=rest, loop=0, duration=[pause] * len(rest) + [1500]
        )
        if file.stat().st_size <= GIF_BYTES or count == 2:
            return
        count = max(2, count // 2)
