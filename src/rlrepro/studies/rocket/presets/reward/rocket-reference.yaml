# @package _global_
# The usual schedule for a Rocket League bot: goals at ±100, and four families that fade in.
# Every term doubles in overtime. All but the goals, which must stay of equal size, also double
# for the last defender.
reward:
  environment: 0  # the two goal terms stand in for it
  terms:
    goal: {weight: 100, multipliers: {overtime: 2}}
    own_goal: {weight: 100, multipliers: {overtime: 2}}
    # Basic
    speed_to_ball:
      weight: 0.1
      ramp: &basic {start: 0, end: 200_000}
      multipliers: &doubled {overtime: 2, last_defender: 2}
    ball_to_goal: {weight: 0.5, ramp: *basic, multipliers: *doubled}
    touch: {weight: 5, ramp: *basic, multipliers: *doubled}
    shot: {weight: 10, ramp: *basic, multipliers: *doubled}
    time: {weight: 0.05, ramp: *basic, multipliers: *doubled}
    # Positioning
    alignment: {weight: 0.1, ramp: &positioning {start: 100_000, end: 400_000}, multipliers: *doubled}
    goal_side: {weight: 0.1, ramp: *positioning, multipliers: *doubled}
    save: {weight: 10, ramp: *positioning, multipliers: *doubled}
    boost: {weight: 2, ramp: *positioning, multipliers: *doubled}
    # Aerials
    aerial_touch: {weight: 10, ramp: {start: 300_000, end: 800_000}, multipliers: *doubled}
    # Mechanics
    mechanic: {weight: 5, ramp: {start: 500_000, end: 500_000}, multipliers: *doubled}
