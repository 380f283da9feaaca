question: Do shaped rewards and a curriculum cure the stagnation of PPO on goals alone?
notes: >-
  The return is goals scored minus goals conceded. The arms share the environment, its actions and
  mechanics, the network, PPO's settings and the budget. Those settings were tuned with shaped
  rewards, and not on goals alone. The shaping and the curriculum are added together, so the
  experiment cannot say which of them matters. Both arms train against the bots that test them, which
  are the study's own and not the game's.
hypotheses:
  - claim: With shaping and a curriculum, the agent scores on over 25 points more of its empty nets.
    metric: info.empty_net
    treatment: full
    control: plain
    margin: 0.25
  - claim: With shaping and a curriculum, it does better against the aimer by over half a goal a game.
    metric: info.margin_aimer
    treatment: full
    control: plain
    margin: 0.5
targets:
  - {arm: full, metric: info.empty_net, at_least: 0.9}
  - {arm: full, metric: info.beat_chaser, at_least: 0.8}
  - {arm: full, metric: info.beat_aimer, at_least: 0.5001}  # over half
seeds: {start: 700, first: 7, at_most: 7}
base:
  use: {agent: ppo-rocket}
  env:
    id: rlrepro.studies.rocket.league:Rocket-v1
    n_envs: 16
    options:  # what is played without a curriculum: its last stage, but for self-play
      fixtures:
        - {start: anywhere, share: 3}
        - {rival: chaser, start: kickoff, overtime: 10, share: 3}
        - {rival: aimer, start: anywhere, overtime: 10}
        - {rival: aimer, start: kickoff, overtime: 10, share: 2}
        - {rival: mechanic, start: kickoff, overtime: 10}
  agent: {n_steps: 128, batch_size: 256}
  steps: 1_500_000
  checkpoint_every: 100_000
  evaluation:
    validation_episodes: 0
    episodes: 240
    env:
      options:
        fixtures:
          - {rival: aimer, start: kickoff, seconds: 60, overtime: 30, first_goal: false, share: 2}
          - {rival: chaser, start: kickoff, seconds: 60, overtime: 30, first_goal: false}
          - {start: anywhere, seconds: 20, share: 9}
arms:
  full:
    use: {reward: rocket-tuned, curriculum: rocket}
  plain: {}
report:
  film: margin_aimer
  sections:
    - rlrepro.studies.rocket.sections.learning:reward_terms
    - rlrepro.studies.rocket.sections.learning:stages
