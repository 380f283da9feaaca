question: Does a long horizon matter for landing?
hypotheses:
  - claim: A discount of 0.995 gives a higher return than 0.98.
    metric: return
    treatment: long
    control: short
    expect: higher
targets:
  - {arm: long, metric: return, at_least: 200}
seeds: 10
base:
  use: {agent: ppo-lander}
  env: {id: LunarLander-v3}
  steps: 400_000
  checkpoint_every: 50_000
  evaluation: {episodes: 100, every: 50_000}
arms:
  long: {agent: {gamma: 0.995}}
  short: {agent: {gamma: 0.98}}
