question: Does PPO choose how to trace each logo better than fitted presets and a rule?
notes: >-
  The number in an arm's name is its traces of each logo, of which the one that scores best against
  the input is kept. The rule and the defaults get one. The presets and the rule are fitted on the
  logos that PPO trains on. A gain counts if it is over 1% of the gap. The metric few_nodes is
  the share of traces with at most 2.5 times their source's nodes, so at 0.5 the median has that
  many, and fewer_than_vtracer is the share with fewer nodes than VTracer's defaults give.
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
  - {arm: ppo-4, metric: info.ssim, at_least: 0.99}
  - {arm: ppo-4, metric: info.few_nodes, at_least: 0.5}
  - {arm: ppo-4, metric: info.fewer_than_vtracer, at_least: 0.5}
  - {arm: ppo-4, metric: info.geometric_success, at_least: 0.8}
  - {arm: ppo-4, metric: info.text_success, at_least: 0.8}
  - {arm: ppo-4, metric: info.flat_success, at_least: 0.8}
  - {arm: ppo-4, metric: info.gradient_success, at_least: 0.8}
  - {arm: ppo-4, metric: info.complex_success, at_least: 0.8}
  - {arm: ppo-4, metric: info.wordmark_success, at_least: 0.8}
  - {arm: ppo-4, metric: info.jpeg_success, at_least: 0.8}
  - {arm: presets-4, metric: info.ssim, at_least: 0.99}
  - {arm: presets-4, metric: info.few_nodes, at_least: 0.5}
  - {arm: presets-4, metric: info.fewer_than_vtracer, at_least: 0.5}
  - {arm: presets-4, metric: info.geometric_success, at_least: 0.8}
  - {arm: presets-4, metric: info.text_success, at_least: 0.8}
  - {arm: presets-4, metric: info.flat_success, at_least: 0.8}
  - {arm: presets-4, metric: info.gradient_success, at_least: 0.8}
  - {arm: presets-4, metric: info.complex_success, at_least: 0.8}
  - {arm: presets-4, metric: info.wordmark_success, at_least: 0.8}
  - {arm: presets-4, metric: info.jpeg_success, at_least: 0.8}
seeds: 10
inputs: [data/logos, results/logos/baselines.json]
base:
  episodes: 12_000
  # Every test logo and every validation logo, once.
  evaluation: {episodes: 280, every_episodes: 3000, validation_episodes: 70}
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
      policy_kwargs: {file: results/logos/baselines.json, traces: 4}
  presets-2:
    env: {kwargs: {traces: 2}}
    agent:
      algorithm: scripted
      policy: rlrepro.studies.logos.v1.baselines:Presets
      policy_kwargs: {file: results/logos/baselines.json, traces: 2}
  presets-1:
    env: {kwargs: {traces: 1}}
    agent:
      algorithm: scripted
      policy: rlrepro.studies.logos.v1.baselines:Presets
      policy_kwargs: {file: results/logos/baselines.json, traces: 1}
  rule:
    env: {kwargs: {traces: 1}}
    agent:
      algorithm: scripted
      policy: rlrepro.studies.logos.v1.baselines:Rule
      policy_kwargs: {file: results/logos/baselines.json}
  random-4:
    env: {kwargs: {traces: 4}}
    agent: {algorithm: scripted, policy: "rlrepro.studies.logos.v1.baselines:RandomSearch"}
  defaults:
    env: {kwargs: {traces: 1}}
    agent: {algorithm: scripted, policy: "rlrepro.studies.logos.v1.baselines:defaults"}
