# @package _global_
# The trading study's policy, in seconds on one core. `env.kwargs.data` names the market.
env:
  id: rlrepro.studies.trading.trader:Setups-v0
  n_envs: 32
  kwargs: {period: training, window: 32}
agent:
  algorithm: ppo
  device: cpu
  policy: rlrepro.studies.trading.trader.policy:GatedPolicy
  policy_kwargs:
    dropout: 0.2
    passes: 50
    confidence: 0.65
    # A few thousand setups are soon memorised.
    optimizer_class: torch.optim:AdamW
    optimizer_kwargs: {weight_decay: 1.0}
  n_steps: 32
  batch_size: 256
  n_epochs: 3
  learning_rate: 2e-3
  ent_coef: 0.05
  # A trade's whole profit is paid at its decision.
  gamma: 0
normalize: {rewards: returns}
steps: 20_480
checkpoint_every: 10_240
evaluation:
  # A period is one episode, and playing it again gives the same result.
  episodes: 1
  validation_episodes: 1
  every: 5_120
  model: best
  validation_env: {kwargs: {period: validation, window: null}}
  env: {kwargs: {period: test, window: null}}
