# @package _global_
# The bundle that is usually advised for PPO that stalls.
agent:
  algorithm: ppo
  learning_rate: {schedule: cosine, start: 3e-4, end: 1e-5, warmup: 50_000}
  ent_coef: {schedule: exponential, start: 0.02, decay: 0.9995, floor: 0.001}
  clip_range: {schedule: linear, start: 0.2, end: 0.05}
  gae_lambda: {schedule: adaptive, low: 0.90, high: 0.98}
  max_grad_norm: 0.5
  n_epochs: 4
  gamma: 0.99
normalize: {rewards: window, window: 10_000, clip_rewards: 20}
