# @package _global_
# The games of `env.pairs` draw among the fixtures with `rival: self`, and the others among the rest.
curriculum:
  - name: ball-chasing
    # Paid from the start, these leave the car hopping about, with its boost unused.
    weights: {keep_boost: 0, climb: 0, time: 0.015}
    options:
      fixtures:
        - {rival: self, start: anywhere, seconds: 10}
        - {rival: self, start: lofted, seconds: 5}
        - {start: behind_ball, seconds: 10, share: 2}
        - {start: anywhere, share: 2}
        - {start: flying, seconds: 4}
    until: {info.empty_net: {at_least: 0.5}}
    window: 600
    max_steps: 3_000_000
  - name: league
    self_play: true
    # By now goals are frequent, so the terms that only lead to the ball pay less.
    weights: {speed_to_ball: 0.008, ball_to_goal: 0.05, alignment: 0.01}
    max_steps: 40_000_000
    options: &league
      fixtures:
        - {rival: self, start: kickoff, seconds: 40, share: 2}
        - {rival: self, start: anywhere, seconds: 30, share: 2}
        - {rival: self, start: lofted, seconds: 6, share: 4}
        - {rival: snapshot, start: kickoff, seconds: 40, share: 3}
        - {rival: snapshot, start: anywhere, seconds: 30, share: 3}
        - {rival: aimer, start: kickoff, seconds: 30, share: 2}
        - {rival: aimer, start: anywhere, share: 2}
        - {start: flying, seconds: 4, share: 3}
        - {start: lofted, seconds: 4, share: 3}
        - {rival: aimer, start: bump, seconds: 4}
        - {rival: aimer, start: flick, seconds: 4}
        - {rival: aimer, start: aerial_save, seconds: 3}
        - {rival: aimer, start: wall_shot, seconds: 5}
        - {rival: aimer, start: recovery, seconds: 4}
  - name: finishing
    self_play: true
    # A jump that misses the ball must no longer pay as much as one that hits it.
    weights: {speed_to_ball: 0.004, ball_to_goal: 0.04, alignment: 0.01, climb: 0.5, drill: 0.5}
    options: *league
