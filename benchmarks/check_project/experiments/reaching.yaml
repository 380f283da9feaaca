base:
  env: {id: "reaching:Reaching-v0", n_envs: 16}
  agent:
    n_steps: 32
    batch_size: 256
    n_epochs: 4
    gamma: 0.9
    learning_rate: 5e-3
    objective: "reaching:surrogate"
    policy_kwargs: {net_arch: [32, 32]}
  steps: 6_000
  checkpoint_every: 3_000
  evaluation: {episodes: 20, validation_episodes: 0}
arms: {ppo: {}}
