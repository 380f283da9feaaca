"""The raw reward terms. Their weights, ramps and multipliers are set in presets."""

from rlrepro.studies.rocket.game.physics import (
    BACK_WALL,
    GOAL_HALF_WIDTH,
    TOP_SPEED,
    Body,
    Car,
    View,
)
from rlrepro.studies.rocket.game.vectors import direction

AERIAL_HEIGHT = 200.0  # a ball above this is out of reach of a car on its wheels


def threat(ball: Body, goal: complex) -> float:
    """From 0 to 1: how fast the ball is heading for `goal`, and how nearly between the posts."""
    offset = goal - ball.at
    if ball.motion.imag * goal.imag <= 0:
        return 0.0
    miss = (ball.motion.real * offset.imag / ball.motion.imag - offset.real) / GOAL_HALF_WIDTH
    return min(abs(ball.motion) / 1500, 1.0) / (1 + miss * miss)


def is_last_defender(view: View) -> bool:
    """The car is all that stands between its goal and a ball in its half, with a rival in play."""
    depth = view.ball.at.imag * view.attack
    return view.rival is not None and view.car.at.imag * view.attack < depth < 0


def reward_terms(
    view: View, car_before: Car, ball_before: Body, goal: int, mechanic_succeeded: bool
) -> dict[str, float]:
    """The terms of one step. One that is left out is 0."""
    car, ball = view.car, view.ball
    to_ball = direction(ball.at - car.at).conjugate()
    to_goal = direction(view.goal * 1.05 - ball.at)
    terms = {
        "speed_to_ball": (car.motion * to_ball).real / TOP_SPEED,
        "ball_to_goal": (ball.motion / to_goal).real / TOP_SPEED,
        "time": -1.0,
        "alignment": ((to_goal * to_ball).real - 1) / 2,  # 0 straight behind the ball, -1 ahead
    }
    if view.rival and (ahead := (car.at - ball.at).imag * view.attack) > 0:
        terms["goal_side"] = -min(ahead / BACK_WALL * 2, 1.0)
    if car.boost > car_before.boost and not car_before.state.is_demoed:
        terms["boost"] = (car.boost - car_before.boost) / 100
    if view.touched:
        # Scaled by the change of velocity, so that resting against the ball earns nothing.
        strength = min(abs(ball.vel - ball_before.vel) / TOP_SPEED, 1.0)
        terms["touch"] = strength
        terms["shot"] = threat(ball, view.goal) - threat(ball_before, view.goal)
        terms["save"] = threat(ball_before, -view.goal) - threat(ball, -view.goal)
        if not car.grounded and ball.z > AERIAL_HEIGHT:
            terms["aerial_touch"] = strength * min(ball.z / 600, 1.0)
    if mechanic_succeeded:
        terms["mechanic"] = 1.0
    if goal:
        terms["goal" if goal > 0 else "own_goal"] = float(goal)
    return terms
