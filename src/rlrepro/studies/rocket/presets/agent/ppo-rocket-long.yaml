# @package _global_
# For a long run: twice the width, fewer passes over larger batches, and 16 of its 24 games against
# itself, in which both cars learn.
defaults: [ppo-rocket, _self_]
env: {n_envs: 40, pairs: 16}
agent:
  n_steps: 512
  batch_size: 1024
  n_epochs: 2
  learning_rate: {start: 6e-4, end: 3e-5}
  policy_kwargs: {net_arch: [256, 256]}
