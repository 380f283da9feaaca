question: On logos of every kind, does a curriculum help PPO choose how to trace them?
notes: >-
  The arms "curriculum" and "mixed" are PPO on the same budget. The first meets the kinds of logo
  stage by stage, and keeps the earlier ones; the second meets all from the start. So their
  training curves are on different logos until the last stage, while validation and test logos
  are the same. Every arm gets one trace, which leaves the most for a curriculum to gain.
  A gain counts if it is over 1% of the gap.
hypotheses:
  - claim: PPO closes more of the gap with the curriculum than without it.
    metric: gap_closed
    treatment: curriculum
    control: mixed
    margin: 0.01
  - claim: With the curriculum, PPO closes more of the gap than the best preset.
    metric: gap_closed
    treatment: curriculum
    control: preset
    margin: 0.01
# The arm "mixed" is ppo-1 of logos-presets, whose seeds have been seen.
seeds: {start: 500, first: 8, batch: 8, at_most: 16}
inputs: [data/logos, results/logos/baselines.json]
base:
  env: {kwargs: {traces: 1}}
  episodes: 12_000
  # Every test logo and every validation logo, once.
  evaluation: {episodes: 280, every_episodes: 3000, validation_episodes: 70}
arms:
  curriculum:
    curriculum: # an episode is one step
      - {name: geometric, options: {stage: 1}, max_steps: 2400}
      - {name: text-and-flat, options: {stage: 2}, max_steps: 1200}
      - {name: gradient-complex-and-wordmark, options: {stage: 3}, max_steps: 2400}
      - {name: jpeg, options: {stage: 4}}
  mixed: {}
  preset:
    agent:
      algorithm: scripted
      policy: rlrepro.studies.logos.v1.baselines:Presets
      policy_kwargs: {file: results/logos/baselines.json, traces: 1}
