question: On logos of every kind, does a curriculum help PPO choose how to trace them?
notes: >-
  The arms "curriculum" and "mixed" are PPO on the same budget. The first meets the kinds of logo
  stage by stage, and keeps the earlier ones; the second meets all from the start. So their
  training curves are on different logos until the last stage, while validation and test logos
  are the same. Every arm gets one trace, because with more, PPO leaves under 1% of the gap for a
  curriculum to gain. A gain counts if it is over 1% of the gap.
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
# The arm "mixed" is ppo-1 of logos-wide, whose seeds have been seen.
seeds: {start: 500, first: 8, batch: 8, at_most: 16}
inputs: [data/logos-v1, results/logos-v1/baselines.json]
base:
  env: {kwargs: {traces: 1}}
  episodes: 20_000
  # Every test logo and every validation logo, once.
  evaluation: {episodes: 300, every_episodes: 4000, validation_episodes: 90}
arms:
  curriculum:
    curriculum: # an episode is one step
      - {name: geometric, options: {stage: 1}, max_steps: 4000}
      - {name: text-and-flat, options: {stage: 2}, max_steps: 2000}
      - {name: gradient-and-complex, options: {stage: 3}, max_steps: 4000}
      - {name: jpeg, options: {stage: 4}}
  mixed: {}
  preset:
    agent:
      algorithm: scripted
      policy: rlrepro.studies.logos.v1.baselines:Presets
      policy_kwargs: {file: results/logos-v1/baselines.json, traces: 1}
