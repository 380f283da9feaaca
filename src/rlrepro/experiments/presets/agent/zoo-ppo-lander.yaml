# @package _global_
# RL Baselines3 Zoo's PPO hyperparameters for both landers, tuned for 1M steps.
env: {n_envs: 16}
agent:
  algorithm: ppo
  n_steps: 1024
  batch_size: 64
  n_epochs: 4
  gamma: 0.999
  gae_lambda: 0.98
  ent_coef: 0.01
