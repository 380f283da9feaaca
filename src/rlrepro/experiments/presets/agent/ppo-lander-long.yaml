# @package _global_
# PPO for LunarLander-v3 at about 4M steps, in calm air or in wind. It is the best of three recipes
# on the validation episodes of seeds 1000 to 1003.
env: {n_envs: 16}
agent:
  algorithm: ppo
  n_steps: 256
  batch_size: 512
  n_epochs: 4
  learning_rate: {schedule: linear, start: 2e-3, end: 0}
  gamma: 0.995
  gae_lambda: 0.97
  ent_coef: {schedule: linear, start: 0.01, end: 0}
  policy_kwargs: {activation_fn: relu}
normalize: {observations: true}
reward: {scale: 0.05}
