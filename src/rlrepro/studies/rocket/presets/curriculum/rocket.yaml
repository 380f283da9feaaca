# @package _global_
# From an empty pitch, through the scripted bots, to the run's own earlier checkpoints.
curriculum:
  - name: ball-chasing
    options:
      fixtures:
        - {start: behind_ball, seconds: 10}
        - {start: anywhere}
    until: {return: {at_least: 0.7}, length: {at_most: 130}}
    window: 200
    max_steps: 250_000
  - name: positioning
    options:
      fixtures:
        - {start: anywhere, share: 3}
        - {rival: chaser, start: anywhere, overtime: 10}
        - {rival: chaser, start: kickoff, overtime: 10}
        - {rival: aimer, start: anywhere, overtime: 10}
        - {rival: aimer, start: kickoff, overtime: 10}
    until: {return: {at_least: 0.5}, info.win: {at_least: 0.3}, length: {at_most: 250}}
    window: 500
    max_steps: 450_000
  - name: advanced-mechanics
    self_play: true
    # By now goals are frequent, so the terms that only lead to the ball pay less.
    weights: {speed_to_ball: 0.015, alignment: 0.01, time: 0.01}
    options:
      fixtures:
        - {start: anywhere, share: 3}
        - {rival: chaser, start: kickoff, overtime: 10, share: 3}
        - {rival: aimer, start: anywhere, overtime: 10}
        - {rival: aimer, start: kickoff, overtime: 10, share: 2}
        - {rival: mechanic, start: kickoff, overtime: 10}
        - {rival: snapshot, start: kickoff, overtime: 10}
