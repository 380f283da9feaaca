# @package _global_
# RL Baselines3 Zoo's PPO hyperparameters for CartPole-v1, at 100,000 steps.
env: {n_envs: 8}
agent:
  algorithm: ppo
  n_steps: 32
  batch_size: 256
  n_epochs: 20
  gamma: 0.98
  gae_lambda: 0.8
  learning_rate: {schedule: linear, start: 1e-3, end: 0}
  clip_range: {schedule: linear, start: 0.2, end: 0}
