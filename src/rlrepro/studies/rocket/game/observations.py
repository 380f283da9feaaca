"""What the policy sees: the game in its car's frame, mirrored to make left and right alike."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rlrepro.studies.rocket.game.driving import meeting_point
from rlrepro.studies.rocket.game.physics import BACK_WALL, SIDE_WALL, TOP_SPEED, View
from rlrepro.studies.rocket.game.vectors import direction

SIZE = 60
LIMIT = 10.0  # no feature can pass it, given the size of the arena and the top speeds
_NO_RIVAL = (0j,) * 5


def observe(view: View, flags: Sequence[bool]) -> tuple[NDArray[np.float32], bool]:
    """The features, and whether they are mirrored, in which case the action must be too.

    They are mirrored when the ball is to the car's left. `flags` says which mechanics are on offer,
    whether one is running, and whether it is overtime.
    """
    car, ball, rival, attack = view.car, view.ball, view.rival, view.attack
    frame = car.heading.conjugate()
    gap = (ball.at - car.at) * frame
    meeting = meeting_point(car, ball)
    approach = (meeting - car.at) * frame
    bearing = direction(approach)
    shot = direction(view.goal - meeting) * frame
    upfield = -1j * attack  # turns the pitch so that the goal to score in is straight ahead
    place, ball_place = car.at * upfield, ball.at * upfield
    distance = abs(gap)
    planar = [  # (ahead, right) pairs, which a mirror conjugates
        bearing * 2,
        gap / 2000,
        gap / max(distance, 400.0) * 2,  # fine detail near the ball
        shot,
        bearing / shot * 2,  # how far round the ball the car still has to go
        direction(meeting + view.goal) * frame / bearing,  # the same for a shot at its own goal
        (ball.motion - car.motion) * frame / 1500,
        ball.motion * upfield / 1500,
        car.motion * frame / 1200,
        car.heading * upfield,
        complex(place.real / BACK_WALL, place.imag / SIDE_WALL) * 1.5,
        complex(ball_place.real / BACK_WALL, ball_place.imag / SIDE_WALL) * 1.5,
        complex(car.upright - 1, car.state.rot_mat.right.z),
        complex(car.state.rot_mat.forward.z, car.state.ang_vel.z / 2.5),
    ]
    if rival:
        to_rival, chase = (rival.at - car.at) * frame, (ball.at - rival.at) * upfield
        planar += (
            to_rival / max(abs(to_rival), 1000.0),
            chase / max(abs(chase), 1500.0),
            rival.motion * upfield / TOP_SPEED,
            rival.heading * upfield / 2,
            complex((abs(chase) - distance) / 2500),  # who is nearer the ball
        )
    else:
        planar += _NO_RIVAL
    mirrored = approach.imag < 0
    features = np.empty(SIZE, np.float32)
    features[:38].view(np.complex64)[:] = planar
    if mirrored:
        features[1:38:2] *= -1
    features[38:] = (
        500 / (distance + 250),
        min(abs(bearing.imag) * 6, 2.0),
        min(abs(approach) / 1000, 3.0),
        (ball.z - 93) / 400,
        ball.rise / 800,
        (car.z - 17) / 400,
        car.rise / 800,
        car.boost / 50 - 1,
        car.boost > 0,
        not car.grounded,
        not car.grounded and car.state.has_flip_or_jump(),
        car.state.last_controls.jump,
        car.state.handbrake_val,
        car.state.is_demoed,
        rival is not None,
        *flags,
    )
    return features, mirrored
