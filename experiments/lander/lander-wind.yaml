question: Does training in wind help when the test is in wind?
notes: >-
  Both arms are tested in Gymnasium's default wind (power 15, turbulence 1.5). The learning curves
  show each arm in its own training weather, so calm's lie higher and say nothing of the test.
hypotheses:
  - claim: Tested in wind, a lander trained in wind gets a higher return than one trained in calm air.
    metric: return
    treatment: windy
    control: calm
    expect: higher
targets:
  - {arm: windy, metric: return, at_least: 200}
seeds: {start: 500, first: 20, batch: 10, at_most: 40}
base:
  use: {agent: ppo-lander}
  env: {id: LunarLander-v3, simulator: compiled}
  steps: 400_000
  checkpoint_every: 200_000
  evaluation:
    episodes: 50
    every: 100_000
    env: {kwargs: {enable_wind: true}}
arms:
  windy: {env: {kwargs: {enable_wind: true}}}
  calm: {}
