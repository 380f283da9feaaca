# @package _global_
# RL Baselines3 Zoo's A2C hyperparameters for the discrete lander, at 200,000 steps.
env: {n_envs: 8}
agent:
  algorithm: a2c
  gamma: 0.995
  learning_rate: {schedule: linear, start: 8.3e-4, end: 0}
  ent_coef: 1e-5
