# @package _global_
# Goals are at ±5, and every term is on from the first step.
reward:
  environment: 5
  terms:
    speed_to_ball: {weight: 0.03}
    ball_to_goal: {weight: 0.1}
    touch: {weight: 0.3}
    shot: {weight: 1}
    time: {weight: 0.015}
    alignment: {weight: 0.02}
    goal_side: {weight: 0.025}
    save: {weight: 0.5}
    boost: {weight: 0.6}
    drill: {weight: 2}  # without it, some runs never try the bump or the wall shot for long enough
