# @package _global_
# PPO for LunarLander-v3 at about 400,000 steps.
env: {n_envs: 16}
agent:
  algorithm: ppo
  n_steps: 128
  batch_size: 128
  n_epochs: 10
  learning_rate: {schedule: linear, start: 2e-3, end: 0}
  gamma: 0.995
  gae_lambda: 0.95
  ent_coef: 0.005
reward: {scale: 0.05}
