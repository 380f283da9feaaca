# @package _global_
# PPO for the logo study: episodes of four steps, and a few thousand of them.
env: {n_envs: 16}
agent:
  algorithm: ppo
  n_steps: 16
  batch_size: 64
  n_epochs: 6
  learning_rate: {schedule: linear, start: 2e-3, end: 2e-4}
  gamma: 0.5
  ent_coef: 0.0
reward:
  terms:
    quality: {weight: 0.3}
