# Between them, these runs fill every file that `evaluate` writes.
seeds: [3, 4]
tracking: {wandb: disabled, tensorboard: false}
scores: ["golden_stages:by_item"]
base:
  env: {id: "toy_envs:Walk-v0", n_envs: 2}
  steps: 2400
  checkpoint_every: 1200
  evaluation: {episodes: 3, every: 1200, validation_episodes: 2, threshold: 5}
tasks:
  still: {reference: {low: 0, high: 20}}
  drifting: {env: {kwargs: {drift: 0.05}}}
arms:
  ppo:
    agent: {engine: fused, n_steps: 8, batch_size: 16, n_epochs: 1, policy_kwargs: {net_arch: [8]}}
    curriculum: [{name: first, max_steps: 120}, {name: last}]
  random: {agent: {algorithm: random}}
