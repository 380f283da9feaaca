question: >-
  Does an agent trained by self-play beat the keeper, a bot that it has never met? (The bots and the
  rating scale are the study's own, and not the game's.)
notes: >-
  The return is goals scored minus goals conceded. The keeper plays as a sound beginner does. No
  training, tuning or validation game has it as the rival, and the test takes each run's last
  checkpoint. The rating scale is the study's own: it reaches from a parked car through this
  study's scripted bots, and says nothing of the game's bots or ranks. This is a second attempt, on
  unseen seeds. The first trained four seeds for 6 million steps, and won 37% of its decided games
  against the keeper. This one trains two seeds for longer, with batches twice as large.
targets:
  - {arm: full, metric: info.beat_keeper, at_least: 0.6}
  - {arm: full, metric: info.beat_aimer, at_least: 0.9}
  - {arm: full, metric: info.empty_net, at_least: 0.95}
seeds: [200, 201]
base:
  use: {agent: ppo-rocket, reward: rocket-league}
  env: {id: "rlrepro.studies.rocket.league:Rocket-v1", n_envs: 16}
  agent: {n_steps: 512, batch_size: 1024}
  steps: 14_000_000
  checkpoint_every: 350_000
  curriculum:
    - name: ball-chasing
      options:
        fixtures:
          - {start: behind_ball, seconds: 10}
          - {start: anywhere}
      until: {return: {at_least: 0.7}}
      window: 200
      max_steps: 1_000_000
    - name: positioning
      options:
        fixtures:
          - {start: anywhere, share: 3}
          - {rival: chaser, start: anywhere}
          - {rival: aimer, start: anywhere, share: 2}
          - {rival: aimer, start: kickoff}
          - &bump {rival: aimer, start: bump, seconds: 4}
          - &flick {rival: aimer, start: flick, seconds: 4}
          - &aerial_save {rival: aimer, start: aerial_save, seconds: 3}
          - &wall_shot {rival: aimer, start: wall_shot, seconds: 5}
          - &recovery {rival: aimer, start: recovery, seconds: 4}
      until: {info.win: {at_least: 0.35}, info.drills: {at_least: 0.1}}
      window: 400
      max_steps: 2_000_000
    - name: league
      self_play: true
      # By now goals are frequent, so the terms that only lead to the ball pay less.
      weights: {speed_to_ball: 0.008, ball_to_goal: 0.05, alignment: 0.01, time: 0.005, drill: 1}
      options:
        fixtures:
          - {start: anywhere, share: 2}
          - {rival: aimer, start: anywhere, share: 2}
          - {rival: aimer, start: kickoff, share: 2}
          - {rival: snapshot, start: kickoff, share: 4}
          - {rival: snapshot, start: anywhere, share: 4}
          - *bump
          - *flick
          - *aerial_save
          - *wall_shot
          - *recovery
  evaluation:
    every: 1_400_000
    validation_episodes: 32
    validation_env:
      numbered: true
      options:
        fixtures:
          - {start: anywhere, share: 2}
          - {rival: aimer, start: kickoff, overtime: 10}
          - {rival: mechanic, start: kickoff, overtime: 10}
    episodes: 960
    env:
      options:
        fixtures:
          - {rival: keeper, start: kickoff, seconds: 60, overtime: 30, first_goal: false, share: 2}
          - {rival: aimer, start: kickoff, seconds: 60, overtime: 30, first_goal: false}
          - {start: anywhere, seconds: 20, share: 4}
          - *bump
          - *flick
          - *aerial_save
          - *wall_shot
          - *recovery
arms:
  full: {}
report:
  film: margin_keeper
  sections:
    - rlrepro.studies.rocket.sections.strength:ratings
    - rlrepro.studies.rocket.sections.strength:win_rates
    - rlrepro.studies.rocket.sections.strength:bots
    - rlrepro.studies.rocket.sections.learning:stages
    - rlrepro.studies.rocket.sections.drills:drills
    - rlrepro.studies.rocket.sections.drills:ordinary_play
