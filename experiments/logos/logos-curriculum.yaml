question: >-
  On logos of every kind, does PPO choose VTracer's settings better than simpler ways, and does a
  curriculum help it?
notes: >-
  The arms "curriculum" and "mixed" are PPO on the same budget. The first meets the kinds of logo
  stage by stage, and keeps the earlier ones; the second meets all from the start. So their
  training curves are on different logos until the last stage, while validation and test logos
  are the same. PPO, random search and the portfolio get four traces a logo; the other arms get one,
  so no hypothesis is about them. The experiment logos-wide compares PPO with them at one trace.
  This is a second attempt, on unseen seeds. The first had five seeds and 90 test logos, and left two
  hypotheses open. Those two now ask for a gain of over 5% of the gap, and 210 test logos are new.
hypotheses:
  - claim: PPO with the curriculum closes over 5% more of the gap than PPO without it.
    metric: gap_closed
    treatment: curriculum
    control: mixed
    margin: 0.05
  - claim: PPO with the curriculum closes more of the gap than random search with as many traces.
    metric: gap_closed
    treatment: curriculum
    control: random
  - claim: PPO with the curriculum closes over 5% more of the gap than four presets.
    metric: gap_closed
    treatment: curriculum
    control: portfolio
    margin: 0.05
seeds: {start: 500, first: 8, batch: 8, at_most: 16}
inputs: [data/logos, results/logos/baselines-4.json]
base:
  episodes: 12_000
  # Kinds take turns, so these are 50 and 5 logos of each of the six.
  evaluation: {episodes: 300, every_episodes: 1000, validation_episodes: 30}
arms:
  curriculum:
    curriculum: # an episode is four steps
      - {name: geometric, options: {stage: 1}, max_steps: 20_000}
      - {name: text-and-flat, options: {stage: 2}, max_steps: 4000}
      - {name: gradient-and-complex, options: {stage: 3}, max_steps: 8000}
      - {name: jpeg, options: {stage: 4}}
  mixed: {}
  defaults:
    agent: {algorithm: scripted, policy: "rlrepro.studies.logos.baselines:constant"}
  upscaled:
    agent:
      algorithm: scripted
      policy: rlrepro.studies.logos.baselines:constant
      policy_kwargs: {upscale: 2}
  fixed:
    agent:
      algorithm: scripted
      policy: rlrepro.studies.logos.baselines:Presets
      policy_kwargs: {file: results/logos/baselines-4.json, name: fixed}
  rule:
    agent:
      algorithm: scripted
      policy: rlrepro.studies.logos.baselines:Rule
      policy_kwargs: {file: results/logos/baselines-4.json}
  random:
    agent: {algorithm: scripted, policy: "rlrepro.studies.logos.baselines:random_search"}
  portfolio:
    agent:
      algorithm: scripted
      policy: rlrepro.studies.logos.baselines:Presets
      policy_kwargs: {file: results/logos/baselines-4.json, name: portfolio}
