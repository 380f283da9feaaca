# @package _global_
# Tuned with `reward: rocket-league` and seed 100, against the aimer and between the tuning runs.
agent:
  algorithm: ppo
  n_epochs: 5
  gamma: 0.99
  gae_lambda: 0.9
  learning_rate: {schedule: cosine, start: 8e-4, end: 5e-5, warmup: 30_000}
  ent_coef: {schedule: linear, start: 0.01, end: 0.002}
  policy_kwargs: {net_arch: [128, 128], activation_fn: relu}
normalize: {rewards: returns}
