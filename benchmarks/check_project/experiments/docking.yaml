base:
  env: {id: "docking:Docking-v0", n_envs: 8}
  agent:
    n_steps: 128
    batch_size: 256
    gamma: 0.95
    learning_rate: {schedule: linear, start: 5e-3, end: 0}
    policy_kwargs: {net_arch: [32, 32]}
  steps: 20_000
  checkpoint_every: 10_000
  evaluation: {episodes: 20, validation_episodes: 0}
arms: {ppo: {}}
