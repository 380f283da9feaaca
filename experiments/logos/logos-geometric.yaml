question: On simple geometric logos, does PPO choose how to trace better than simpler ways?
notes: >-
  This is stage 1 of the curriculum. PPO, random search and the presets get four traces of each
  logo, and keep the one that scores best against the input. The rule and the defaults get one, so
  no hypothesis is about them. The presets and the rule are fitted on the geometric logos that PPO
  trains on.
hypotheses:
  - claim: PPO closes more of the gap than random search with as many traces.
    metric: gap_closed
    treatment: ppo
    control: random
  - claim: PPO closes more of the gap than the best four presets.
    metric: gap_closed
    treatment: ppo
    control: presets
targets:
  - {arm: ppo, metric: success_rate, at_least: 0.8}
  - {arm: ppo, metric: gap_closed, at_least: 0.75}
seeds: 8
inputs: [data/logos, results/logos/baselines-geometric.json]
base:
  env: {options: {stage: 1}}
  episodes: 4000
  # Every geometric test logo and validation logo, once.
  evaluation: {episodes: 40, every_episodes: 1000, validation_episodes: 10}
arms:
  ppo: {}
  presets:
    agent:
      algorithm: scripted
      policy: rlrepro.studies.logos.v1.baselines:Presets
      policy_kwargs: {file: results/logos/baselines-geometric.json, traces: 4}
  random:
    agent: {algorithm: scripted, policy: "rlrepro.studies.logos.v1.baselines:RandomSearch"}
  rule:
    env: {kwargs: {traces: 1}}
    agent:
      algorithm: scripted
      policy: rlrepro.studies.logos.v1.baselines:Rule
      policy_kwargs: {file: results/logos/baselines-geometric.json}
  defaults:
    env: {kwargs: {traces: 1}}
    agent: {algorithm: scripted, policy: "rlrepro.studies.logos.v1.baselines:defaults"}
