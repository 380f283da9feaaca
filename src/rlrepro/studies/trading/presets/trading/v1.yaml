# @package _global_
# The gates of Setups-v1. `env.kwargs` must name the market's `data`, an `instrument` and a `fold`.
env:
  id: rlrepro.studies.trading.v1.trader:Setups-v1
  n_envs: 16
  pass_seed: true
  kwargs: {period: training, window: 5, regime: true, risk: true, gate_two: true, hold: false}
agent:
  algorithm: ppo
  # A few thousand setups are soon memorised by a wider network.
  policy_kwargs: {net_arch: [16], activation_fn: tanh}
  n_steps: 256
  batch_size: 512
  n_epochs: 4
  learning_rate: {schedule: linear, start: 1.5e-3}
  # Most setups lose. With less entropy the policy skips them all before it finds the others.
  ent_coef: 0.1
  # A trade's whole profit is paid at its decision.
  gamma: 0
reward:
  terms:
    proposed: {weight: 1}
normalize: {rewards: returns}
steps: 122_880
checkpoint_every: 122_880
evaluation:
  # A period is one episode, and playing it again gives the same result.
  episodes: 1
  validation_episodes: 1
  every: 12_288
  model: best
  validation_env: {kwargs: {period: validation, window: null}}
  env: {kwargs: {period: test, window: null}}
