# @package _global_
# PPO for LunarLander-v3 at about 400,000 steps. Tuned on validation episodes of seeds from 100 up.
env: {n_envs: 16}
agent:
  algorithm: ppo
  n_steps: 128
  batch_size: 256
  n_epochs: 12
  learning_rate: {schedule: linear, start: 2e-3, end: 0}
  gamma: 0.995
  gae_lambda: 0.97
  ent_coef: {schedule: linear, start: 0.01, end: 0.002}
  policy_kwargs: {activation_fn: relu}
reward: {scale: 0.05}
