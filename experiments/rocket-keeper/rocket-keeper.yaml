question: >-
  After 100 million steps of self-play, does one policy beat the keeper, keep its boost and meet the
  ball in the air? (The bots and the rating scale are the study's own, and not the game's.)
notes: >-
  The targets are about the last policy of this one run, which is the one that ships. They say
  nothing of the recipe, or of another seed. No game of training, tuning or validation has the keeper
  as its rival. All test games start from kickoffs and last 60 s, with up to 30 s of sudden death, and
  the targets for boost and aerial touches are over all of them. A step is one decision of a learning
  car. In 16 of the 24 games both cars learn, so the simulator takes 60 million steps.
targets:
  - {arm: long, seed: 900, metric: info.beat_keeper, at_least: 0.75}
  - {arm: long, seed: 900, metric: info.beat_aimer, at_least: 0.95}
  - {arm: long, seed: 900, metric: info.no_boost, statistic: mean, at_most: 0.35}
  - {arm: long, seed: 900, metric: info.aerial_touches, statistic: mean, at_least: 1}
seeds: [900]
base:
  use: {agent: ppo-rocket-long, reward: rocket-long, curriculum: rocket-long}
  env:
    id: rlrepro.studies.rocket.league:Rocket-v1
    processes: 2  # write 0 if other work shares the cores; the run resumes with the same bits
  # Two thirds of the preset's, by the rule of rocket-recipe: there the rewards cost 2.9 goals a game.
  reward: {terms: {keep_boost: {weight: 0.0167}, climb: {weight: 1.33}}}
  steps: 100_000_000
  checkpoint_every: 1_000_000  # each joins the pool of rivals
  evaluation:
    every: 5_000_000
    validation_episodes: 40
    validation_env:
      options:
        fixtures:
          - {rival: veteran, start: kickoff, seconds: 60, overtime: 30, first_goal: false}
    episodes: 1200
    env:
      options:
        fixtures:
          - {rival: keeper, start: kickoff, seconds: 60, overtime: 30, first_goal: false, share: 2}
          - {rival: aimer, start: kickoff, seconds: 60, overtime: 30, first_goal: false}
arms:
  long: {}
report:
  film: margin_keeper
  sections:
    - rlrepro.studies.rocket.sections.strength:ratings
    - rlrepro.studies.rocket.sections.strength:win_rates
    - rlrepro.studies.rocket.sections.strength:bots
    - rlrepro.studies.rocket.sections.drills:ordinary_play
    - rlrepro.studies.rocket.sections.learning:reward_terms
