# @package _global_
# RL Baselines3 Zoo's PPO hyperparameters for Acrobot-v1, at 1M steps.
env: {n_envs: 16}
agent:
  algorithm: ppo
  n_steps: 256
  n_epochs: 4
  gae_lambda: 0.94
normalize: {observations: true, rewards: returns}
