# @package _global_
# The reference schedule with goals at ±5, so that they do not drown the dense terms once rewards
# are normalised. Only the defensive terms double for the last defender.
defaults: [rocket-reference, _self_]
reward:
  terms:
    goal: {weight: 5}
    own_goal: {weight: 5}
    speed_to_ball: {weight: 0.03, multipliers: {last_defender: 1}}
    ball_to_goal: {weight: 0.1, multipliers: {last_defender: 1}}
    touch: {weight: 0.3, multipliers: {last_defender: 1}}
    shot: {weight: 1, multipliers: {last_defender: 1}}
    time: {weight: 0.015, multipliers: {last_defender: 1}}
    alignment: {weight: 0.02, multipliers: {last_defender: 1}}
    goal_side: {weight: 0.01}
    save: {weight: 0.5}
    boost: {weight: 0.2, multipliers: {last_defender: 1}}
    aerial_touch: {weight: 0.3}
    mechanic: {weight: 0.1, multipliers: {last_defender: 1}}
