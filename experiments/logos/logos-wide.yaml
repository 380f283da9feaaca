question: >-
  Given palettes and gradients to choose from, does PPO trace logos better than presets that get as
  many traces?
notes: >-
  The number in an arm's name is its traces of each logo, of which the one that scores best against
  the input is kept. The rule and the defaults get one. The presets and the rule are fitted on the
  logos that PPO trains on. A gain counts if it is over 1% of the gap.
hypotheses:
  - claim: With one trace, PPO closes more of the gap than the best preset.
    metric: gap_closed
    treatment: ppo-1
    control: presets-1
    margin: 0.01
  - claim: With two traces, PPO closes more of the gap than the best two presets.
    metric: gap_closed
    treatment: ppo-2
    control: presets-2
    margin: 0.01
  - claim: With four traces, PPO closes more of the gap than the best four presets.
    metric: gap_closed
    treatment: ppo-4
    control: presets-4
    margin: 0.01
  - claim: With one trace, PPO closes more of the gap than the rule from image features.
    metric: gap_closed
    treatment: ppo-1
    control: rule
    margin: 0.01
  - claim: With four traces, PPO closes more of the gap than random search.
    metric: gap_closed
    treatment: ppo-4
    control: random-4
    margin: 0.01
targets:
  - {arm: ppo-4, metric: info.geometric_success, at_least: 0.8}
  - {arm: ppo-4, metric: info.text_success, at_least: 0.8}
  - {arm: ppo-4, metric: info.flat_success, at_least: 0.8}
  - {arm: ppo-4, metric: info.gradient_success, at_least: 0.8}
  - {arm: ppo-4, metric: info.complex_success, at_least: 0.8}
  - {arm: ppo-4, metric: info.jpeg_success, at_least: 0.8}
  - {arm: presets-4, metric: info.geometric_success, at_least: 0.8}
  - {arm: presets-4, metric: info.text_success, at_least: 0.8}
  - {arm: presets-4, metric: info.flat_success, at_least: 0.8}
  - {arm: presets-4, metric: info.gradient_success, at_least: 0.8}
  - {arm: presets-4, metric: info.complex_success, at_least: 0.8}
  - {arm: presets-4, metric: info.jpeg_success, at_least: 0.8}
inputs: [data/logos-v1, results/logos-v1/baselines.json]
base:
  episodes: 20_000
  # Every test logo and every validation logo, once.
  evaluation: {episodes: 300, every_episodes: 4000, validation_episodes: 90}
arms:
  ppo-4:
    env: {kwargs: {traces: 4}}
  ppo-2:
    env: {kwargs: {traces: 2}}
  ppo-1:
    env: {kwargs: {traces: 1}}
  presets-4:
    env: {kwargs: {traces: 4}}
    agent:
      algorithm: scripted
      policy: rlrepro.studies.logos.v1.baselines:Presets
      policy_kwargs: {file: results/logos-v1/baselines.json, traces: 4}
  presets-2:
    env: {kwargs: {traces: 2}}
    agent:
      algorithm: scripted
      policy: rlrepro.studies.logos.v1.baselines:Presets
      policy_kwargs: {file: results/logos-v1/baselines.json, traces: 2}
  presets-1:
    env: {kwargs: {traces: 1}}
    agent:
      algorithm: scripted
      policy: rlrepro.studies.logos.v1.baselines:Presets
      policy_kwargs: {file: results/logos-v1/baselines.json, traces: 1}
  rule:
    env: {kwargs: {traces: 1}}
    agent:
      algorithm: scripted
      policy: rlrepro.studies.logos.v1.baselines:Rule
      policy_kwargs: {file: results/logos-v1/baselines.json}
  random-4:
    env: {kwargs: {traces: 4}}
    agent: {algorithm: scripted, policy: "rlrepro.studies.logos.v1.baselines:RandomSearch"}
  defaults:
    env: {kwargs: {traces: 1}}
    agent: {algorithm: scripted, policy: "rlrepro.studies.logos.v1.baselines:defaults"}
