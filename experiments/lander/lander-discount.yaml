question: Does a long horizon matter for landing?
hypotheses:
  - claim: A discount of 0.995 gives a higher return than 0.98.
    metric: return
    treatment: long
    control: short
    expect: higher
targets:
  - {arm: long, metric: return, at_least: 200}
seeds: {start: 500, first: 20, batch: 10, at_most: 40}
base:
  use: {agent: ppo-lander}
  env: {id: LunarLander-v3, simulator: compiled}
  steps: 400_000
  checkpoint_every: 200_000
  evaluation: {episodes: 50, every: 100_000}
arms:
  long: {agent: {gamma: 0.995}}
  short: {agent: {gamma: 0.98}}
