# @package _global_
# NOT RUN: the trading study's policy on a GPU, for about 200 passes over 3,500 training setups.
defaults:
  - cpu
  - _self_
env: {n_envs: 64}
agent:
  device: cuda
  batch_size: 512
  learning_rate: {schedule: cosine, start: 1e-3, warmup: 10_000}
steps: 700_000
checkpoint_every: 70_000
evaluation: {every: 10_000}
