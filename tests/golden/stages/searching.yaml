# Enough trials for the sampler to go from random proposals to informed ones, and a second seed
# for the best of them.
seeds: 2
tracking: {wandb: disabled, tensorboard: false}
base:
  env: {id: "toy_envs:Walk-v0", n_envs: 2}
  agent: {engine: fused, n_steps: 16, batch_size: 16, n_epochs: 2, policy_kwargs: {net_arch: [8]}}
  steps: 64
  evaluation: {every: 32, validation_episodes: 2}
arms:
  start: {}
search:
  trials: 12
  batch: 4
  seeds: 2
  stop_early: true
  space:
    agent.learning_rate: {low: 1e-3, high: 1e-1, log: true}
    agent.n_epochs: {low: 1, high: 4}
    agent.gamma: {choices: [0.9, 0.99]}
