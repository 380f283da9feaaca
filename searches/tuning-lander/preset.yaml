# @package _global_
# Written by `rlrepro tune`, which replaces it.
env:
  n_envs: 16
agent:
  algorithm: ppo
  policy_kwargs:
    activation_fn: relu
  gamma: 0.99344
  ent_coef:
    schedule: linear
    start: 0.00884
    end: 0.002
  learning_rate:
    schedule: linear
    start: 0.00311
    end: 0.0
  n_steps: 64
  batch_size: 256
  n_epochs: 12
  gae_lambda: 0.9501
reward:
  scale: 0.05
