"""A picture of a match: the pitch from above, and beneath it from the side, to show height."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from rlrepro.studies.rocket.league.match import Match
from rlrepro.studies.rocket.league.physics import (
    BACK_WALL,
    CEILING,
    GOAL_HALF_WIDTH,
    GOAL_HEIGHT,
    SIDE_WALL,
    STEPS_PER_SECOND,
    Body,
    Car,
)
from rlrepro.toolkit.frames import font

WIDTH, HEIGHT = 640, 630
SCALE = 0.052  # pixels per uu
ABOVE, FLOOR = 272, 620  # rows of the pitch's centre, and of the floor in the side view
GOAL_DEPTH, CORNER = 880.0, 1152.0
TEAMS = ("#0072B2", "#D55E00")
GRASS, LINE, INK, FLAME = "#E4EFE0", "#9DB39A", "#222222", "#F0C000"
# Cars and ball are drawn at about twice their size, to be seen in a small GIF.
CAR_OUTLINE = (190, 70 + 95j, -130 + 95j, -130 - 95j, 70 - 95j)
BALL_PIXELS = 8

Pixel = tuple[float, float]


def _from_above(at: complex) -> Pixel:
    """Blue attacks to the right."""
    return WIDTH / 2 + at.imag * SCALE, ABOVE - at.real * SCALE


def _from_side(y: float, z: float) -> Pixel:
    return WIDTH / 2 + y * SCALE, FLOOR - z * SCALE


@cache
def _background() -> Image.Image:
    image = Image.new("RGB", (WIDTH, HEIGHT), "white")
    pen = ImageDraw.Draw(image)
    half = [complex(SIDE_WALL, BACK_WALL - CORNER), complex(SIDE_WALL - CORNER, BACK_WALL)]
    half += [-corner.conjugate() for corner in reversed(half)]
    pen.polygon([_from_above(end * at) for end in (1, -1) for at in half], GRASS, LINE, 2)
    pen.line([_from_above(SIDE_WALL), _from_above(-SIDE_WALL)], LINE)
    pen.circle(_from_above(0j), 1000 * SCALE, outline=LINE)
    pen.rectangle([_from_side(-BACK_WALL, CEILING), _from_side(BACK_WALL, 0)], "#F3F6FA", LINE, 2)
    for end, colour in zip((-1, 1), TEAMS, strict=True):
        near, far = sorted((end * BACK_WALL, end * (BACK_WALL + GOAL_DEPTH)))
        net = [complex(GOAL_HALF_WIDTH, near), complex(-GOAL_HALF_WIDTH, far)]
        pen.rectangle([_from_above(corner) for corner in net], None, colour, 3)
        pen.rectangle([_from_side(near, GOAL_HEIGHT), _from_side(far, 0)], None, colour, 3)
    x, y = _from_side(-BACK_WALL, CEILING)
    pen.text((x, y - 4), "From the side: floor to ceiling, 2,048 uu", INK, font(12), "ld")
    return image


def _car(pen: ImageDraw.ImageDraw, car: Car, colour: str) -> None:
    if car.state.is_demoed:
        pen.text(_from_above(car.at), "demolished", colour, font(12), "mm")
        return
    size = car.heading * (1 + car.z / CEILING)
    if car.state.last_controls.boost and car.boost:
        pen.line([_from_above(car.at), _from_above(car.at - 330 * size)], FLAME, 5)
    pen.polygon([_from_above(car.at + corner * size) for corner in CAR_OUTLINE], colour, INK)
    nose = car.forward
    ends = [_from_side(car.at.imag + nose.y * r, car.z + 40 + nose.z * r) for r in (-130, 170)]
    pen.line(ends, colour, 6)
    pen.circle(_from_side(car.at.imag, car.z + 40), 4, colour)


def _ball(pen: ImageDraw.ImageDraw, ball: Body) -> None:
    x, y = _from_above(ball.at)
    pen.line([(x, y), _from_above(ball.at - ball.motion * 0.3)], "#777777", 2)
    pen.circle((x, y), BALL_PIXELS * (1 + ball.z / CEILING), "white", INK, 2)
    if ball.z > 200:
        pen.text((x, y - 18), f"{ball.z:,.0f} uu up", INK, font(12), "mb")
    pen.line([_from_side(ball.at.imag, 0), _from_side(ball.at.imag, ball.z)], LINE)
    pen.circle(_from_side(ball.at.imag, ball.z), 6, "white", INK, 2)


def clock(match: Match) -> str:
    played = f"{match.steps / STEPS_PER_SECOND:.0f} s"
    return f"{played}, overtime" if match.steps > match.full_time else played


def draw(match: Match, names: Sequence[str]) -> NDArray[np.uint8]:
    image = _background().copy()
    pen = ImageDraw.Draw(image)
    pen.text((WIDTH / 2, 16), "{} : {}".format(*match.goals), INK, font(26), "mm")
    pen.text((WIDTH / 2, 43), clock(match), INK, font(14), "mm")
    for team, seat in enumerate(match.seats):
        car, colour = match.arena.car(team), TEAMS[team]
        x, align = ((12, "lm"), (WIDTH - 12, "rm"))[team]
        pen.text((x, 16), names[team], colour, font(22), align)
        doing = f", {seat.performer.running}".replace("_", " ") if seat.performer.running else ""
        pen.text((x, 43), f"boost {car.boost:.0f}{doing}", colour, font(14), align)
        _car(pen, car, colour)
    _ball(pen, match.seats[0].view.ball)
    return np.asarray(image)
